//! How a tool is described to a model.

use std::ptr;

use serde_json::{Map, Value};

/// A tool that a model may call.
#[derive(Clone, Debug, PartialEq)]
pub struct ToolSpec {
    /// Its name.
    pub name: String,
    /// What it does.
    pub description: String,
    /// Its arguments, as an object.
    pub parameters: Schema,
    /// Whether it changes nothing.
    pub read_only: bool,
}

/// What model servers allow of a tool's name.
pub(crate) const LONGEST_NAME: usize = 64;

/// `name`, changed only as far as model servers need.
pub(crate) fn valid_name(name: &str) -> String {
    let allowed = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    if name.is_empty() {
        "_".into()
    } else {
        name.chars().take(LONGEST_NAME).map(allowed).collect()
    }
}

/// The part of JSON Schema that every server accepts, with nothing left to look up by reference.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Schema {
    /// What values it allows.
    pub shape: Shape,
    /// What the value means. May be empty.
    pub description: String,
}

/// The type of a [`Schema`].
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Shape {
    /// Any text.
    #[default]
    String,
    /// One of these words.
    Enum(Vec<String>),
    /// A whole number.
    Integer,
    /// Any number.
    Number,
    /// True or false.
    Boolean,
    /// A list.
    Array(Box<Schema>),
    /// Named fields, in the order they were declared.
    Object(Vec<Field>),
}

/// One field of an object.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Its type and meaning.
    pub schema: Schema,
    /// Whether it must be given.
    pub required: bool,
}

impl Schema {
    /// Reduces a full JSON Schema, as schemars or an MCP server writes it.
    pub fn from_json(schema: &Value) -> Self {
        Self::reduce(schema, &[schema])
    }

    /// The fields, if this is an object.
    pub fn fields(&self) -> &[Field] {
        match &self.shape {
            Shape::Object(fields) => fields,
            _ => &[],
        }
    }

    /// `within` holds the root, and each definition that was followed on the way to `node`.
    fn reduce(node: &Value, within: &[&Value]) -> Self {
        /// Definitions that refer to each other multiply at every level.
        const DEEPEST: usize = 5;

        let description = node["description"].as_str().unwrap_or_default().replace('\n', " ");
        let inner = |node| Self::reduce(node, within);
        let list = |key| node[key].as_array().into_iter().flatten();
        let referred =
            node["$ref"].as_str().and_then(|to| within[0].pointer(to.strip_prefix('#')?));
        let choices = || list("anyOf").chain(list("oneOf")).chain(list("allOf"));
        let words = list("enum").chain(choices().flat_map(|choice| {
            choice["enum"].as_array().into_iter().flatten().chain([&choice["const"]])
        }));
        let words: Vec<_> = words.filter_map(Value::as_str).map(str::to_owned).collect();
        if !words.is_empty() {
            return Self { shape: Shape::Enum(words), description };
        }
        let kind = list("type")
            .chain([&node["type"]])
            .filter_map(Value::as_str)
            .find(|kind| *kind != "null");
        let reduced = match referred {
            Some(to)
                if within.len() > DEEPEST || within.iter().any(|above| ptr::eq(*above, to)) =>
            {
                Some(Self { shape: Shape::Object(Vec::new()), ..Self::default() })
            }
            Some(to) => Some(Self::reduce(to, &[within, &[to]].concat())),
            // Beside fields of its own, the choices only say which of those are required.
            None if node.get("properties").is_some() => None,
            None => choices().find(|choice| choice["type"] != "null").map(inner),
        };
        if let Some(reduced) = reduced {
            return if description.is_empty() { reduced } else { Self { description, ..reduced } };
        }
        let shape = match kind.or(node.get("properties").map(|_| "object")) {
            Some("integer") => Shape::Integer,
            Some("number") => Shape::Number,
            Some("boolean") => Shape::Boolean,
            Some("array") => Shape::Array(inner(&node["items"]).into()),
            Some("object") => {
                let fields =
                    node["properties"].as_object().into_iter().flatten().map(|(name, schema)| {
                        Field {
                            name: name.clone(),
                            schema: inner(schema),
                            required: list("required").any(|required| required == name),
                        }
                    });
                Shape::Object(fields.collect())
            }
            _ => Shape::String,
        };
        Self { shape, description }
    }

    /// The schema as JSON.
    pub fn to_json(&self) -> Map<String, Value> {
        let mut json = Map::new();
        let mut set = |key: &str, value: Value| drop(json.insert(key.into(), value));
        set("type", self.shape.type_name().into());
        if !self.description.is_empty() {
            set("description", self.description.as_str().into());
        }
        match &self.shape {
            Shape::Enum(words) => set("enum", words.as_slice().into()),
            Shape::Array(items) => set("items", items.to_json().into()),
            Shape::Object(fields) => {
                set(
                    "properties",
                    fields.iter().map(|f| (f.name.as_str(), f.schema.to_json())).collect(),
                );
                if fields.iter().any(|field| field.required) {
                    set(
                        "required",
                        fields.iter().filter(|f| f.required).map(|f| f.name.as_str()).collect(),
                    );
                }
            }
            Shape::String | Shape::Integer | Shape::Number | Shape::Boolean => {}
        }
        json
    }
}

/// Up to this many tokens, the tools in full would leave little room for the conversation.
pub(crate) const SMALL_CONTEXT: usize = 8192;

/// `tools`, with each argument that several share, such as `where`, described only for the first.
///
/// Its fields and their types stay, since some servers allow a model only what the schema lists.
/// For a `small` context it becomes JSON in a string instead, which tools accept as well.
pub(crate) fn describe_shared_once(tools: &[ToolSpec], small: bool) -> Vec<ToolSpec> {
    let mut shortened = tools.to_vec();
    for (index, tool) in shortened.iter_mut().enumerate() {
        let Shape::Object(fields) = &mut tool.parameters.shape else { continue };
        for field in fields {
            let first =
                tools[..index].iter().find(|earlier| earlier.parameters.fields().contains(field));
            if let (Some(first), Shape::Object(inner)) = (first, &mut field.schema.shape) {
                for Field { schema, .. } in inner {
                    schema.description.clear();
                    if let Shape::Enum(_) = schema.shape {
                        schema.shape = Shape::String;
                    }
                }
                field.schema.description = format!("As in {}", first.name);
                if small {
                    field.schema.shape = Shape::String;
                    field.schema.description += ", as a JSON object";
                }
            }
        }
    }
    shortened
}

impl Shape {
    /// The type as a person would write it: `boolean`, `[string]`, `largest|smallest`.
    pub fn label(&self) -> String {
        match self {
            Self::Enum(words) => words.join("|"),
            Self::Array(item) => format!("[{}]", item.shape.label()),
            other => other.type_name().into(),
        }
    }

    /// The JSON Schema `type`.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::String | Self::Enum(_) => "string",
            Self::Integer => "integer",
            Self::Number => "number",
            Self::Boolean => "boolean",
            Self::Array(_) => "array",
            Self::Object(_) => "object",
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_schema_that_refers_to_itself_stays_small() {
        let fields: Map<_, _> =
            (0..40).map(|n| (n.to_string(), json!({"$ref": "#/$defs/filter"}))).collect();
        let schema = json!({"$ref": "#/$defs/filter", "$defs": {"filter": {"properties": fields}}});
        let reduced = Schema::from_json(&schema);
        assert_eq!(reduced.fields().len(), 40);
        assert_eq!(reduced.fields()[0].schema.shape, Shape::Object(Vec::new()));
    }

    #[test]
    fn a_choice_of_required_fields_keeps_the_fields() {
        let schema = json!({
            "properties": {"id": {"type": "integer"}, "url": {"type": "string"}},
            "oneOf": [{"required": ["id"]}, {"required": ["url"]}],
        });
        assert_eq!(Schema::from_json(&schema).fields().len(), 2);
    }
}
