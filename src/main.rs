//! The `fileagent` program.

fn main() -> std::process::ExitCode {
    fileagent::cli::main()
}
