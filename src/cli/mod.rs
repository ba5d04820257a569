//! The `fileagent` program: the only code that prints, prompts or reads the environment.

/// Runs the program.
pub fn main() -> std::process::ExitCode {
    std::process::ExitCode::FAILURE
}
