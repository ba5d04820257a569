//! The HTTP client behind model servers and downloads.

use std::time::Duration;

use reqwest::redirect::Policy;

use crate::{Error, ErrorKind, Result};

/// A client for `url`, which gives up on a server that stays silent for `patience`.
/// If it follows `redirects`, they may lead from HTTP to HTTPS.
pub(super) fn client(url: &str, patience: Duration, redirects: bool) -> Result<reqwest::Client> {
    // Fails only if the program has chosen a provider already, which is as good.
    #[allow(
        deprecated,
        reason = "ring lacks post-quantum key exchange, but builds wherever a C compiler is"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("fileagent/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(patience.min(Duration::from_secs(15)))
        .redirect(if redirects { Policy::default() } else { Policy::none() })
        .read_timeout(patience);
    if url.starts_with("http://") && !redirects {
        // Reading the system's certificates takes longer than a whole request to a local server.
        builder = builder.tls_certs_only([]);
    }
    if is_loopback(url) {
        // A proxy would carry file contents off the machine after we said that they stay on it.
        builder = builder.no_proxy();
    }
    builder.build().map_err(|error| {
        Error::new(ErrorKind::Io, format!("cannot set up HTTP: {}", cause(&error)))
    })
}

/// Whether `url` names this machine.
pub(crate) fn is_loopback(url: &str) -> bool {
    let Ok(url) = reqwest::Url::parse(url) else { return false };
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse().is_ok_and(|address: std::net::IpAddr| address.is_loopback())
}

/// The innermost cause, which is the one that says what happened.
pub(super) fn cause(error: &(dyn std::error::Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), cause)
}
