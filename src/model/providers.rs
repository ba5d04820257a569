//! Servers that `--provider` knows by name.

/// A server's address, and where its key is customarily kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Provider {
    /// What `--provider` calls it.
    pub name: &'static str,
    /// Its OpenAI-compatible base URL.
    pub url: &'static str,
    /// The environment variable that holds its key, if it needs one.
    pub key_variable: Option<&'static str>,
}

/// The known servers.
pub const PROVIDERS: &[Provider] = &[
    hosted("openai", "https://api.openai.com/v1", "OPENAI_API_KEY"),
    local("ollama", "http://localhost:11434/v1"),
    local("lmstudio", "http://localhost:1234/v1"),
    local("llamacpp", "http://localhost:8080/v1"),
    local("vllm", "http://localhost:8000/v1"),
    hosted("deepseek", "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY"),
    hosted("openrouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    hosted("gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    hosted("anthropic", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
    hosted("modelscope", "https://api-inference.modelscope.cn/v1", "MODELSCOPE_API_KEY"),
];

impl Provider {
    /// The provider called `name`.
    pub fn named(name: &str) -> Option<&'static Self> {
        PROVIDERS.iter().find(|provider| provider.name == name)
    }
}

const fn hosted(name: &'static str, url: &'static str, key_variable: &'static str) -> Provider {
    Provider { name, url, key_variable: Some(key_variable) }
}

const fn local(name: &'static str, url: &'static str) -> Provider {
    Provider { name, url, key_variable: None }
}
