//! Ctrl-C and its kin end the process at once, leaving no partial file and no child. So does a
//! mapped file that can no longer be read.

use crate::console::{self, FAILURE};
use signal_hook::consts::{SIGBUS, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::{emulate_default_handler, exit};

/// If the system refuses, the signals keep their usual effect.
pub(crate) fn install() {
    let Ok(signals) = Signals::new([0; 0]) else { return };
    let handle = signals.handle();
    if std::thread::Builder::new().spawn(move || watch(signals)).is_err() {
        return;
    }
    // Rust's own handler would run first, and restore the default action.
    set_action(SIGBUS, libc::SIG_DFL);
    // As `nohup` arranges.
    let ignores_hangup = set_action(SIGHUP, libc::SIG_IGN) == libc::SIG_IGN;
    let hangup = (!ignores_hangup).then_some(SIGHUP);
    for signal in [SIGINT, SIGQUIT, SIGTERM, SIGBUS, SIGXFSZ].into_iter().chain(hangup) {
        let _ = handle.add_signal(signal);
    }
}

fn watch(mut signals: Signals) {
    // Once SIGXFSZ is caught, a write past the limit on file size is an ordinary error.
    let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) else { return };
    foldwork_cleanup::abandon();
    // The thread that touched the missing page retries until the process ends.
    if signal == SIGBUS {
        console::remark("error: a file was shortened while it was in use, or its disk failed");
        exit(FAILURE.into());
    }
    let _ = emulate_default_handler(signal);
}

/// Gives the former action.
#[allow(unsafe_code)]
fn set_action(signal: i32, action: libc::sighandler_t) -> libc::sighandler_t {
    // SAFETY: the action is to ignore or the default, and neither runs any code.
    unsafe { libc::signal(signal, action) }
}
