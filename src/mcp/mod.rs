//! The Model Context Protocol in both directions: the toolkit as a server, and outside servers as tools.

mod call;
mod connection;
mod outside;
mod server;

pub(crate) use self::{connection::ServerConfig, outside::connect, server::serve};
