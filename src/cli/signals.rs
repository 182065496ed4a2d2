//! SIGTERM and Ctrl-C. Every step is safe to die in, so leaving is all that a rollback takes.

use std::sync::Arc;
use std::time::Duration;

use super::render;
use crate::command::service::Shutdown;

/// How long a service may take to finish the load that it is on.
const PATIENCE: Duration = Duration::from_secs(2);
const INTERRUPTED: i32 = 130;

/// For a service, being stopped is the normal end.
pub fn handle(service: Option<Arc<Shutdown>>, as_json: bool) {
    on_signal(move || match &service {
        Some(shutdown) => {
            shutdown.request(PATIENCE);
            tracing::info!("stopped");
            std::process::exit(0);
        }
        None => {
            render::failure("interrupted; what was not committed is rolled back", as_json);
            std::process::exit(INTERRUPTED);
        }
    });
}

/// SIGHUP is left as it was inherited, so that `nohup` works. Without a handler a signal still ends the process, only
/// without a word.
#[cfg(unix)]
fn on_signal(leave: impl Fn() + Send + 'static) {
    use signal_hook::consts::{SIGINT, SIGTERM};

    if let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM]) {
        let _ = std::thread::Builder::new().spawn(move || signals.forever().for_each(|_| leave()));
    }
}

#[cfg(not(unix))]
fn on_signal(leave: impl Fn() + Send + 'static) {
    let _ = ctrlc::set_handler(leave);
}
