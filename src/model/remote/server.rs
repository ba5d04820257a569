//! The connection to one OpenAI-compatible server.

use std::time::{Duration, Instant};

use async_openai::{
    Client, config::OpenAIConfig, error::OpenAIError, middleware::HttpRequestFactory,
};
use futures_util::StreamExt;
use reqwest::{
    Response, StatusCode,
    header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue},
};
use serde::Deserialize;

use super::{
    RemoteOptions,
    body::Body,
    stream::{Assembly, Chunk},
    trouble::{Refusal, Trouble},
};
use crate::{Error, Result, model::http};

/// Ends a server that streams for ever. No model writes this much in one reply.
const LONGEST_REPLY: usize = 32 << 20;

pub(super) struct Server {
    client: Client<OpenAIConfig>,
    sender: Sender,
    url: String,
    patience: Duration,
}

/// Takes the place of async-openai's own, which loses the status of errors and retries without end.
#[derive(Clone)]
struct Sender {
    http: reqwest::Client,
    authorization: Option<HeaderValue>,
    /// Such as Azure's `api-version`. async-openai would put the path after it.
    query: Option<String>,
}

impl Sender {
    async fn send(&self, mut request: reqwest::Request) -> Result<Response, Trouble> {
        request.headers_mut().remove(AUTHORIZATION);
        if let Some(key) = &self.authorization {
            request.headers_mut().insert(AUTHORIZATION, key.clone());
        }
        request.url_mut().set_query(self.query.as_deref());
        let response = self.http.execute(request).await?;
        if response.status().is_success() {
            Ok(response)
        } else {
            Err(Trouble::Refused(Refusal::read(response).await))
        }
    }
}

impl Server {
    pub fn new(options: &RemoteOptions) -> Result<Self> {
        let authorization = options.api_key.as_ref().map(|key| {
            let mut value = HeaderValue::from_str(&format!("Bearer {key}"))
                .map_err(|_| Error::invalid("the API key holds characters that no key does"))?;
            value.set_sensitive(true);
            Ok::<_, Error>(value)
        });
        // A redirect would take file contents to a server other than the one that was announced.
        let http = http::client(&options.base_url, options.timeout, false)?;
        let mut parts = options.base_url.splitn(2, '?');
        let url = parts.next().unwrap_or_default().trim_end_matches('/');
        let query = parts.next().map(str::to_owned);
        // reqwest makes a header of a password in the address, and async-openai then overwrites it.
        let password = || http.get(url).build().ok()?.headers_mut().remove(AUTHORIZATION);
        let authorization = authorization.transpose()?.or_else(password);
        let sender = Sender { http, authorization, query };
        // Every field is set, because the defaults come from the environment.
        let config = OpenAIConfig::new()
            .with_api_base(url)
            .with_api_key("")
            .with_org_id("")
            .with_project_id("");
        let own = sender.clone();
        let service = tower::service_fn(move |request: HttpRequestFactory| {
            let sender = own.clone();
            async move {
                let response = sender.send(request.build().await?).await?;
                let kind = response
                    .headers()
                    .get(CONTENT_TYPE)
                    .and_then(|kind| kind.to_str().ok())
                    .unwrap_or_default();
                if kind.starts_with("application/json") || kind.starts_with("text/html") {
                    return Err(Trouble::Whole(response.bytes().await?.into()).into());
                }
                Ok::<_, OpenAIError>(response)
            }
        });
        Ok(Self {
            client: Client::build(sender.http.clone(), config).with_http_service(service),
            sender,
            url: url.into(),
            patience: options.timeout,
        })
    }

    /// Sends one request, and calls `watch` whenever more of the reply has come.
    pub async fn complete(
        &self,
        body: &Body<'_>,
        mut watch: impl FnMut(&Assembly),
    ) -> Result<Assembly, Trouble> {
        let mut chunks = match self
            .client
            .chat()
            .create_stream_byot::<_, Chunk>(body)
            .await
            .map_err(Trouble::from)
        {
            Err(Trouble::Whole(bytes)) if bytes.trim_ascii().is_empty() => {
                return Ok(Assembly::default());
            }
            Err(Trouble::Whole(bytes)) => {
                let whole = serde_json::from_slice(&bytes).map_err(|error| {
                    OpenAIError::JSONDeserialize(error, String::from_utf8_lossy(&bytes).into())
                });
                futures_util::stream::iter([whole]).boxed()
            }
            chunks => chunks?,
        };
        let (mut assembly, mut last_heard) = (Assembly::default(), Instant::now());
        while let Some(chunk) = chunks.next().await {
            let mut chunk = match chunk {
                // A keep-alive.
                Err(OpenAIError::JSONDeserialize(_, text)) if text.trim().is_empty() => continue,
                // The client keeps only the words of such an error, which do not say that time ran out.
                Err(OpenAIError::StreamError(_))
                    if last_heard.elapsed() > self.patience / 10 * 9 =>
                {
                    return Err(Trouble::Silent);
                }
                chunk => chunk?,
            };
            last_heard = Instant::now();
            if let Some(error) = chunk.error.take() {
                return Err(Trouble::Refused(Refusal::new(StatusCode::OK, &error)));
            }
            assembly.add(chunk);
            if assembly.len() > LONGEST_REPLY {
                return Err(Trouble::Garbled("its reply does not end".into()));
            }
            watch(&assembly);
        }
        Ok(assembly)
    }

    /// The names of the server's models.
    pub async fn models(&self) -> Result<Vec<String>, Trouble> {
        #[derive(Deserialize)]
        struct List {
            data: Option<Vec<Listed>>,
        }
        #[derive(Deserialize)]
        struct Listed {
            id: String,
        }
        let response =
            self.sender.send(self.sender.http.get(format!("{}/models", self.url)).build()?).await?;
        let list: List = response
            .json()
            .await
            .map_err(|_| Trouble::Garbled("it does not list its models".into()))?;
        Ok(list.data.into_iter().flatten().map(|model| model.id).collect())
    }
}
