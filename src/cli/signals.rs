//! Handles SIGTERM and Ctrl-C. Every step is crash-safe, so exiting is enough to roll back.

use std::sync::Arc;
use std::time::Duration;

use super::render;
use crate::command::service::Shutdown;
use crate::location::TemporaryFolder;

/// How long a service may take to finish its current load.
const GRACE_PERIOD: Duration = Duration::from_secs(2);
const INTERRUPTED: i32 = 130;

/// Installs the signal handler. A service exits with status 0, since a signal is its normal way to stop.
pub fn handle(service: Option<Arc<Shutdown>>, as_json: bool) {
    on_signal(move || match &service {
        Some(shutdown) => {
            shutdown.request(GRACE_PERIOD);
            tracing::info!("stopped");
            exit(0);
        }
        None => {
            render::failure("interrupted; what was not committed is rolled back", as_json);
            exit(INTERRUPTED);
        }
    });
}

fn exit(status: i32) -> ! {
    TemporaryFolder::remove_all();
    std::process::exit(status)
}

/// SIGHUP keeps its inherited disposition, so that `nohup` works. If the handler cannot be installed, a signal still
/// ends the process, but with no message.
#[cfg(unix)]
fn on_signal(handler: impl Fn() + Send + 'static) {
    use signal_hook::consts::{SIGINT, SIGTERM};

    if let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM]) {
        let _ = std::thread::Builder::new().spawn(move || signals.forever().for_each(|_| handler()));
    }
}

#[cfg(not(unix))]
fn on_signal(handler: impl Fn() + Send + 'static) {
    let _ = ctrlc::set_handler(handler);
}
