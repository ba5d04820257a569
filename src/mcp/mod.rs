//! The Model Context Protocol in both directions: the toolkit as a server, and outside servers as tools.

mod call;
mod outside;
mod server;

pub(crate) use self::{
    outside::{ServerConfig, connect},
    server::serve,
};
