//! What converting has in common between the formats that models come in.

use std::{
    fmt::Display,
    io::{self, Write},
    path::Path,
};

use candle_core::{DType, Tensor};

use crate::{Error, ErrorKind, Result, model::local::engine::PackWriter};

pub fn check_family(family: &str) -> Result<()> {
    if ["llama", "qwen2", "qwen3", "bert"].contains(&family) {
        return Ok(());
    }
    Err(unsupported(format!("{family} models cannot run in process, only Llama and Qwen ones")))
}

/// The error for a sound model that only a server can run.
pub fn unsupported(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Unsupported, message.into())
        .hint("serve it with llama.cpp or Ollama, and give --base-url")
}

/// The error for a file that is not what a model's file should be.
pub fn invalid<E: Display>(path: &Path) -> impl Fn(E) -> Error {
    move |cause| {
        let cause = cause.to_string();
        let cause = cause.lines().next().unwrap_or_default();
        Error::new(ErrorKind::Unsupported, format!("cannot read {}: {cause}", path.display()))
    }
}

/// Quantises a matrix, or keeps a vector as it is.
pub fn write_tensor(
    pack: &mut PackWriter<impl Write>,
    name: &str,
    tensor: candle_core::Result<Tensor>,
    source: &Path,
) -> io::Result<()> {
    let tensor = tensor.map_err(invalid(source))?;
    let numbers = tensor.to_dtype(DType::F32).and_then(|all| all.flatten_all()?.to_vec1());
    let numbers = numbers.map_err(invalid(source))?;
    match *tensor.dims() {
        [_, columns] if !numbers.is_empty() => pack.matrix(name, &numbers, columns),
        _ => pack.vector(name, &numbers),
    }
}
