//! Where a server is, and how to ask it.

use std::time::Duration;

use crate::{Error, Result, model::Protocol};

/// How to reach a [`RemoteModel`](super::RemoteModel). Start from [`RemoteOptions::new`].
#[derive(Clone)]
#[non_exhaustive]
pub struct RemoteOptions {
    /// Such as `http://localhost:11434/v1`. A query in it goes with every request.
    pub base_url: String,
    /// With none, the server's only model is used.
    pub model: Option<String>,
    /// Sent as a bearer token.
    pub api_key: Option<String>,
    /// How the model calls tools.
    pub protocol: Protocol,
    /// Left out for a server that refuses it.
    pub temperature: f64,
    /// How much conversation to send. Less is sent once the server shows that it takes less.
    pub context_tokens: usize,
    /// How long the server may stay silent.
    pub timeout: Duration,
}

impl RemoteOptions {
    /// The defaults for the server at `base_url`.
    pub fn new(base_url: &str) -> Result<Self> {
        let url = reqwest::Url::parse(base_url).ok();
        let mut url =
            url.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
                Error::invalid("the base URL is not valid; write it like http://localhost:8080/v1")
            })?;
        let path =
            url.path().trim_end_matches('/').trim_end_matches("/chat/completions").to_owned();
        url.set_path(&path);
        url.set_fragment(None);
        Ok(Self {
            base_url: url.into(),
            model: None,
            api_key: None,
            protocol: Protocol::Tools,
            temperature: 0.0,
            context_tokens: 32_000,
            timeout: Duration::from_secs(300),
        })
    }

    /// The address without any password in it.
    pub(super) fn shown_url(&self) -> String {
        let Ok(mut url) = reqwest::Url::parse(&self.base_url) else { return String::new() };
        let _ = (url.set_username(""), url.set_password(None));
        url.set_query(None);
        url.as_str().trim_end_matches('/').into()
    }
}
