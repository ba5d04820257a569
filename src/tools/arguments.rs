//! From the JSON that a model wrote to a tool's typed arguments.

use std::collections::HashSet;

use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, MapAccess, SeqAccess, Visitor},
};
use serde_json::Value;

use crate::{
    Error, Result,
    model::{Schema, Shape},
};

/// Reads arguments that are still text. None at all is the same as `{}`.
pub(crate) fn parse(text: &str) -> Result<Value> {
    match text.trim() {
        "" => Ok(Value::Object(Default::default())),
        text => serde_json::from_str::<Unrepeated>(text)
            .and_then(|Unrepeated| serde_json::from_str(text))
            .map_err(|error| Error::invalid(format!("the arguments are not valid JSON: {error}"))),
    }
}

/// Any JSON in which no object names a key twice. Keeping only the last `where` could widen a delete.
struct Unrepeated;

impl<'de> Deserialize<'de> for Unrepeated {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self)
    }
}

macro_rules! accept {
    ($($method:ident($($kind:ty)?)),*) => {$(
        fn $method<E>(self $(, _: $kind)?) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de> Visitor<'de> for Unrepeated {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("JSON")
    }

    accept!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Self, A::Error> {
        let mut keys = HashSet::<String>::new();
        while let Some((key, Self)) = fields.next_entry()? {
            if let Some(key) = keys.replace(key) {
                return Err(serde::de::Error::custom(format!("{key} is given twice")));
            }
        }
        Ok(self)
    }
}

pub(super) fn read<T: DeserializeOwned>(
    tool: &str,
    mut arguments: Value,
    schema: impl FnOnce() -> Schema,
) -> Result<T> {
    if arguments.is_object()
        && let Ok(typed) = T::deserialize(&arguments)
    {
        return Ok(typed);
    }
    conform(&mut arguments, &schema());
    if !arguments.is_object() {
        return Err(Error::invalid(format!("the arguments of {tool} must be a JSON object")));
    }
    serde_path_to_error::deserialize(arguments).map_err(|error| {
        let place = Some(error.path().to_string())
            .filter(|path| path != ".")
            .map(|path| format!(" at {path}"));
        let reason = error.inner().to_string().replace(" field `", " argument `");
        Error::invalid(format!("bad arguments for {tool}{}: {reason}", place.unwrap_or_default()))
    })
}

/// Mends types where only one thing can be meant: `"5"` for 5, `"*.jpg"` for a list of one, `null`
/// for absent. Names are never mended, since a wrong guess at one could widen a delete.
pub(crate) fn conform(value: &mut Value, schema: &Schema) {
    if let Value::String(text) = value {
        let parsed = || parse(text).ok().filter(|_| !text.trim().is_empty());
        let mended = match &schema.shape {
            Shape::String => None,
            Shape::Enum(words) => words
                .iter()
                .find(|word| word.eq_ignore_ascii_case(text.trim()))
                .map(|word| word.as_str().into()),
            Shape::Boolean => text.trim().to_ascii_lowercase().parse().ok().map(Value::Bool),
            Shape::Integer | Shape::Number => parsed().filter(Value::is_number),
            Shape::Object(_) => parsed().filter(Value::is_object),
            Shape::Array(_) => parsed().filter(Value::is_array),
        };
        if let Some(mended) = mended {
            *value = mended;
        }
    }
    match (&schema.shape, &mut *value) {
        (Shape::String, Value::Number(_) | Value::Bool(_)) => *value = value.to_string().into(),
        (Shape::Integer, Value::Number(number)) if number.is_f64() => {
            if let Some(whole) = number.as_f64().filter(|number| number.fract() == 0.0) {
                *value = (whole as i64).into();
            }
        }
        (Shape::Array(item), Value::Array(items)) => {
            items.iter_mut().for_each(|value| conform(value, item))
        }
        (Shape::Array(item), _) => {
            conform(value, item);
            *value = Value::Array(vec![value.take()]);
        }
        (Shape::Object(_), Value::Null) => *value = Value::Object(Default::default()),
        (Shape::Object(fields), Value::Object(given)) => {
            for field in fields {
                match given.get_mut(&field.name) {
                    Some(Value::Null) => drop(given.shift_remove(&field.name)),
                    Some(value) => conform(value, &field.schema),
                    None => {}
                }
            }
        }
        _ => {}
    }
}
