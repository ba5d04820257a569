//! Tests through the built program, each in a scratch home with a cleared environment.

mod agent;
mod commands;
mod config;
mod contents;
mod crashes;
mod mcp;
mod mock;
mod recipes;
mod reference;
mod repl;
mod sandbox;
mod servers;
mod stored;
mod volumes;
