//! The one place where the blocking library meets async code.
//!
//! File work blocks by nature, so the whole API blocks. HTTP, MCP and signals are async, and run on
//! a runtime that starts only when one of them is first used.

use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_multi_thread()
        .worker_threads(1)
        .enable_all()
        .build()
        .expect("the system can start a thread")
});

/// Runs `future` to its end on this thread.
///
/// Unlike tokio's own `block_on`, this does not panic when the caller is inside another runtime, or
/// inside this function, as a destructor that a future runs may be.
pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    let _context = RUNTIME.enter();
    pollster::block_on(tokio::task::unconstrained(future))
}
