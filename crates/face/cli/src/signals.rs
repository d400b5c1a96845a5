//! Ctrl-C and its kin end the process at once, leaving no partial file and no child.

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

/// If the system refuses, the signals keep their usual effect.
pub(crate) fn install() {
    let hangup = (!is_ignored(SIGHUP)).then_some(SIGHUP);
    let Ok(mut signals) = Signals::new([SIGINT, SIGTERM, SIGXFSZ].into_iter().chain(hangup)) else {
        return;
    };
    let _ = std::thread::Builder::new().spawn(move || {
        // Once SIGXFSZ is caught, a write past the limit on file size is an ordinary error.
        if let Some(signal) = signals.forever().find(|&signal| signal != SIGXFSZ) {
            foldwork_cleanup::abandon();
            let _ = emulate_default_handler(signal);
        }
    });
}

/// As `nohup` arranges.
fn is_ignored(signal: i32) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
}
