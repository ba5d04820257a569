//! What can go wrong with a request, sorted by what to do about it.

use std::time::Duration;

use async_openai::error::OpenAIError;
use reqwest::{Response, StatusCode};
use serde_json::Value;

use crate::{model::http::cause, units::clip};

#[derive(Debug, thiserror::Error)]
pub(super) enum Trouble {
    #[error("{0}")]
    Refused(Refusal),
    #[error("cannot connect: {0}")]
    Unreachable(String),
    #[error("it stayed silent for too long (model.timeout)")]
    Silent,
    #[error("the reply broke off: {0}")]
    Broken(String),
    /// No use trying again.
    #[error("{0}")]
    Garbled(String),
    /// No trouble at all, but the only way to hand a reply that was not streamed past the client.
    #[error("a reply that was not streamed")]
    Whole(Vec<u8>),
}

impl From<reqwest::Error> for Trouble {
    fn from(error: reqwest::Error) -> Self {
        if error.is_connect() {
            Self::Unreachable(cause(&error))
        } else if error.is_timeout() {
            Self::Silent
        } else {
            Self::Broken(cause(&error))
        }
    }
}

impl From<Trouble> for OpenAIError {
    fn from(trouble: Trouble) -> Self {
        Self::Boxed(Box::new(trouble))
    }
}

impl From<OpenAIError> for Trouble {
    fn from(error: OpenAIError) -> Self {
        match error {
            OpenAIError::Boxed(inner) => {
                inner.downcast().map_or_else(|other| Self::Garbled(other.to_string()), |ours| *ours)
            }
            OpenAIError::Reqwest(error) => error.into(),
            OpenAIError::StreamError(error) => Self::Broken(error.to_string()),
            OpenAIError::JSONDeserialize(_, text) => Self::Garbled(format!(
                "it sent something that is not a reply: {}",
                clip(&text, 200)
            )),
            other => Self::Garbled(other.to_string()),
        }
    }
}

/// A server's own account of why it did not answer.
#[derive(Debug)]
pub(super) struct Refusal {
    pub status: StatusCode,
    pub retry_after: Option<Duration>,
    message: String,
    /// The error's `code` and `type`.
    codes: String,
    parameter: String,
}

impl Refusal {
    pub async fn read(response: Response) -> Self {
        let status = response.status();
        let retry_after =
            response.headers().get("retry-after").and_then(|value| wait(value.to_str().ok()?));
        let body = response.text().await.unwrap_or_default();
        Self {
            retry_after,
            ..Self::new(status, &serde_json::from_str(&body).unwrap_or(Value::String(body)))
        }
    }

    /// The error may be the body, be under `error`, or be either of those in an array.
    pub fn new(status: StatusCode, body: &Value) -> Self {
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").filter(|error| !error.is_null()).unwrap_or(body);
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let message = text(error.get("message").or(error.get("detail")).unwrap_or(error));
        let inner_status = error["code"]
            .as_u64()
            .and_then(|code| StatusCode::from_u16(code.try_into().ok()?).ok());
        Self {
            status: inner_status.filter(|_| status.is_success()).unwrap_or(status),
            retry_after: None,
            message: clip(&message.split_whitespace().collect::<Vec<_>>().join(" "), 600),
            codes: format!("{} {}", error["code"], error["type"]),
            parameter: error["param"].as_str().unwrap_or_default().into(),
        }
    }

    pub fn is_overflow(&self) -> bool {
        let signs = [
            "context_length_exceeded",
            "exceed_context_size",
            "maximum context length",
            "prompt is too long",
            "exceeds the maximum number of tokens",
            "context length of only",
        ];
        self.status == StatusCode::PAYLOAD_TOO_LARGE || signs.iter().any(|sign| self.says(sign))
    }

    pub fn may_pass(&self) -> bool {
        (matches!(self.status.as_u16(), 408 | 429) || self.status.is_server_error())
            && !self.says("insufficient_quota")
    }

    /// Whether it is a complaint about `parameter`.
    pub fn names(&self, parameter: &str) -> bool {
        let mut words = self.message.split(|c: char| !c.is_alphanumeric() && c != '_');
        matches!(self.status.as_u16(), 400 | 422)
            && (self.parameter == parameter || words.any(|word| word == parameter))
    }

    pub fn hint(&self) -> Option<&'static str> {
        match self.status.as_u16() {
            301..=308 => {
                Some("redirects are not followed, so give the final address as the base URL")
            }
            401 | 403 => Some("check the key; --api-key-env names the variable that holds it"),
            404 => Some("check the model's name, and the base URL, which usually ends in /v1"),
            _ if self.says("tool") && (self.says("support") || self.says("requires --")) => {
                Some("--protocol react works without function calling")
            }
            _ => None,
        }
    }

    fn says(&self, sign: &str) -> bool {
        self.codes.contains(sign) || self.message.to_lowercase().contains(sign)
    }
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.status.is_success() {
            true => f.write_str(&self.message),
            false if self.message.is_empty() => self.status.fmt(f),
            false => write!(f, "{}: {}", self.status, self.message),
        }
    }
}

/// `Retry-After` is a number of seconds or a date.
fn wait(value: &str) -> Option<Duration> {
    let until = || {
        jiff::fmt::rfc2822::parse(value)
            .ok()
            .map(|date| date.timestamp().duration_since(jiff::Timestamp::now()).as_secs_f64())
    };
    Duration::try_from_secs_f64(value.trim().parse().ok().or_else(until)?.max(0.0)).ok()
}
