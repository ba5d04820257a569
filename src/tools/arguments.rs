//! From the JSON that a model wrote to a tool's typed arguments.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{
    Error, Result,
    model::{Schema, Shape},
};

/// Reads arguments that are still text. None at all is the same as `{}`.
pub(crate) fn parse(text: &str) -> Result<Value> {
    match text.trim() {
        "" => Ok(Value::Object(Default::default())),
        text => serde_json::from_str(text)
            .map_err(|error| Error::invalid(format!("the arguments are not valid JSON: {error}"))),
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
        let parsed = || serde_json::from_str::<Value>(text).ok();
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
