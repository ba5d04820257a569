//! What a tool is, what it is given and what it gives back.

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;

use super::Toolkit;
use crate::{
    Job, Result, Transaction,
    changes::{Draft, Report},
    model::{Schema, ToolSpec},
    query::{Access, Purpose, Query, Where},
    workspace::{LastLink, Workspace},
};

/// Something that a model can call. Add one with [`Toolkit::add`].
pub trait Tool: Send + Sync + 'static {
    /// What it is called with. The schema shown to the model, descriptions included, derives from
    /// this type; give it `#[serde(deny_unknown_fields)]`.
    type Arguments: DeserializeOwned + JsonSchema;

    /// Letters, digits and underscores.
    const NAME: &'static str;
    /// Tells the model when to use it.
    const DESCRIPTION: &'static str;
    /// What it can do to the world.
    const EFFECT: Effect;

    /// Runs one call. An error goes back to the model, so it should say what to try.
    fn run(&self, context: &Context<'_>, arguments: Self::Arguments) -> Result<Output>;
}

/// What a tool can do. Only tools that read are offered in read-only mode, or run side by side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Changes nothing.
    Reads,
    /// Makes new things, and never replaces or removes any.
    Adds,
    /// May replace or remove things.
    Changes,
}

/// A tool's reply.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Output {
    /// What the model and the person read. It leads with the answer.
    pub text: String,
    /// The same for programs, as a JSON object.
    pub data: serde_json::Map<String, Value>,
    /// Lines of `text`, by index, that a terminal may draw a bar beside, and how full each is.
    pub(crate) bars: Vec<(usize, f64)>,
}

impl Output {
    /// A reply of text alone.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Adds the fields of `data`, which must serialise as an object, to the reply's data.
    #[must_use]
    pub fn with_data(mut self, data: impl Serialize) -> Self {
        if let Ok(Value::Object(fields)) = serde_json::to_value(data) {
            self.data.extend(fields);
        }
        self
    }
}

impl From<Report> for Output {
    fn from(Report { text, count, applied }: Report) -> Self {
        #[derive(Serialize)]
        struct Data {
            count: usize,
            applied: bool,
        }
        Self::new(text).with_data(Data { count, applied })
    }
}

/// What a running tool has at hand. The model sees none of it.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub(crate) toolkit: &'a Toolkit,
    pub(crate) transaction: &'a Transaction<'a>,
    pub(crate) job: &'a Job,
}

impl<'a> Context<'a> {
    /// The folder being managed, for reading.
    pub fn workspace(&self) -> &'a Workspace {
        self.toolkit.workspace()
    }

    /// For reporting progress, and for noticing that the person cancelled or time ran out.
    pub fn job(&self) -> &'a Job {
        self.job
    }

    /// Whether changes are only to be previewed. A tool that changes anything other than through
    /// [`call`](Self::call) must heed this itself.
    pub fn is_dry_run(&self) -> bool {
        self.transaction.dry_run
    }

    /// Calls another tool as part of the same request. This is how a tool changes files: the
    /// change is checked, approved and journaled like any other.
    pub fn call(&self, tool: &str, arguments: Value) -> Result<Output> {
        self.toolkit.call(self.transaction, tool, arguments, self.job)
    }

    pub(crate) fn access(&self) -> Access<'a> {
        self.toolkit.access(self.job)
    }

    pub(crate) fn zone(&self) -> &'a TimeZone {
        self.access().zone
    }

    /// The most characters that a reply may have.
    pub(crate) fn max_output(&self) -> usize {
        self.toolkit.settings.max_output
    }

    /// What matches under `path`. With neither given, that is every file under the root.
    pub(crate) fn question(
        &self,
        path: Option<String>,
        filter: Option<Where>,
    ) -> Result<Query<'a>> {
        let base = self.workspace().existing(path.as_deref().unwrap_or("."), LastLink::Follow)?;
        Query::new(self.access(), base, &filter.unwrap_or_default(), Purpose::Question)
    }

    pub(crate) fn draft(&self) -> Draft<'a> {
        Draft::new(self.access())
    }

    /// Checks a draft, has it approved and applies it.
    pub(crate) fn apply(&self, draft: Draft<'_>) -> Result<Output> {
        self.transaction.carry_out(&self.toolkit.store, draft, false).map(Output::from)
    }

    pub(crate) fn preview(&self, draft: Draft<'_>) -> Result<Output> {
        self.transaction.carry_out(&self.toolkit.store, draft, true).map(Output::from)
    }
}

/// A tool of any type, or one that is known only at run time.
pub(crate) trait AnyTool: Send + Sync {
    fn name(&self) -> &str;
    fn effect(&self) -> Effect;
    fn spec(&self) -> ToolSpec;
    fn call(&self, context: &Context<'_>, arguments: Value) -> Result<Output>;

    /// Whether it may run beside others, which it must not if it could ask the person.
    fn is_concurrent(&self) -> bool {
        self.effect() == Effect::Reads
    }
}

impl<T: Tool> AnyTool for T {
    fn name(&self) -> &str {
        T::NAME
    }

    fn effect(&self) -> Effect {
        T::EFFECT
    }

    fn spec(&self) -> ToolSpec {
        ToolSpec {
            name: T::NAME.into(),
            description: T::DESCRIPTION.into(),
            parameters: Schema {
                description: String::new(),
                ..Schema::from_json(schemars::schema_for!(T::Arguments).as_value())
            },
            read_only: T::EFFECT == Effect::Reads,
        }
    }

    fn call(&self, context: &Context<'_>, arguments: Value) -> Result<Output> {
        self.run(context, super::arguments::read(T::NAME, arguments, || self.spec().parameters)?)
    }
}
