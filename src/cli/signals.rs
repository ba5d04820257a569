//! Ctrl-C and its kin stop the work in hand, which then rolls itself back.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use rustix::termios::{OptionalActions, tcgetattr, tcgetpgrp, tcsetattr};
use tokio::signal::unix::{SignalKind, signal};

use super::{failure::Exit, screen::Screen};
use crate::runtime;

/// Whether the program is only waiting for input, so that there is nothing to wind down.
static IDLE: AtomicBool = AtomicBool::new(false);
static TERMINATED: AtomicBool = AtomicBool::new(false);

pub(super) fn install(screen: &Arc<Screen>) {
    // The line editor may have the terminal in raw mode when the program has to end.
    let modes = Arc::new(tcgetattr(std::io::stdin()).ok());
    runtime::block_on(async {
        for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
            // Without a handler the signal kills the program, and the next start rolls back.
            let Ok(mut arrivals) = signal(kind) else { continue };
            let (screen, modes) = (screen.clone(), modes.clone());
            tokio::spawn(async move {
                while arrivals.recv().await.is_some() {
                    TERMINATED.fetch_or(kind != SignalKind::interrupt(), Relaxed);
                    // A second one means now. The journal makes that safe too.
                    if IDLE.load(Relaxed) || screen.cancel.is_cancelled() {
                        screen.clear_progress();
                        if let Some(modes) = &*modes
                            && tcgetpgrp(std::io::stdin()) == Ok(rustix::process::getpgrp())
                        {
                            let _ = tcsetattr(std::io::stdin(), OptionalActions::Now, modes);
                        }
                        std::process::exit(Exit::Interrupted as i32);
                    }
                    screen.cancel.cancel();
                }
            });
        }
    });
}

/// Runs a read that nothing can cancel. A signal meanwhile ends the program at once.
pub(super) fn while_idle<T>(read: impl FnOnce() -> T) -> T {
    IDLE.store(true, Relaxed);
    let result = read();
    IDLE.store(false, Relaxed);
    result
}

/// Whether a signal asked for the program to end, and not only its current work.
pub(super) fn terminated() -> bool {
    TERMINATED.load(Relaxed)
}
