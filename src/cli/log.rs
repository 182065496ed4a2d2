//! Warnings, and with `--verbose` the SQL, on stderr.

use std::fmt::Debug;

use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use super::render;

struct Stderr;

impl<S: Subscriber> Layer<S> for Stderr {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        event.record(&mut |_: &Field, message: &dyn Debug| match *event.metadata().level() {
            Level::WARN => render::note(&format!("warning: {message:?}")),
            _ => format!("{message:?}").lines().for_each(render::note),
        });
    }
}

/// Other crates are kept quiet: sqlx would repeat a URL's options, password and all.
pub fn start(verbose: bool) {
    let only_ours = Targets::new().with_target("xmlstage", if verbose { Level::DEBUG } else { Level::INFO });
    // This fails only if a program that embeds the library has set a subscriber of its own.
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(only_ours).with(Stderr));
}
