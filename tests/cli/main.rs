//! Tests through the built program, each in a scratch home with a cleared environment.

mod contents;
mod mock;
mod sandbox;
