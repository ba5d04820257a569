//! The `fileagent` program.

fn main() {}
