//! Passes the library's warnings to the logger `xmlstage`.

use std::fmt;
use std::sync::Once;

use pyo3::prelude::*;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

pub fn start() {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let warnings = Targets::new().with_target("xmlstage", Level::WARN);
        // This fails only if the command line has run in this process, and its subscriber prints the warnings.
        let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(warnings).with(Logger));
    });
}

struct Logger;

impl<S: Subscriber> Layer<S> for Logger {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut message = String::new();
        event.record(&mut |field: &Field, value: &dyn fmt::Debug| {
            if field.name() == "message" {
                message = format!("{value:?}");
            }
        });
        Python::try_attach(|py| {
            let logged = py.import("xmlstage._log").and_then(|log| log.call_method1("warn", (message,)));
            if let Err(error) = logged {
                error.write_unraisable(py, None);
            }
        });
    }
}
