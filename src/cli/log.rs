//! The log on stderr: warnings, a service's line for each file, and with `--verbose` the SQL.

use std::fmt::Debug;

use serde_json::{Map, Value};
use tracing::field::{Field, Visit};
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

use super::terminal;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LogStyle {
    Plain,
    /// For a service: each line starts with its time.
    Timed,
    JsonLines,
}

#[derive(Default)]
struct LogFields(Map<String, Value>);

impl Visit for LogFields {
    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.record_str(field, &format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name().to_owned(), value.into());
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.0.insert(field.name().to_owned(), value.into());
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.0.insert(field.name().to_owned(), value.into());
    }
}

impl<S: Subscriber> Layer<S> for LogStyle {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let level = *event.metadata().level();
        let time = format!("{:.3}", jiff::Timestamp::now());
        let mut fields = LogFields::default();
        event.record(&mut fields);
        if *self == Self::JsonLines {
            fields.0.insert("time".to_owned(), time.into());
            fields.0.insert("level".to_owned(), level.as_str().to_lowercase().into());
            return terminal::print_stderr(&terminal::json_line(&fields.0));
        }
        let message = fields.0.get("message").and_then(Value::as_str).unwrap_or_default();
        let time = if *self == Self::Timed { time + " " } else { String::new() };
        match level {
            Level::ERROR => terminal::print_stderr(&format!("{time}error: {message}")),
            Level::WARN => terminal::print_stderr(&format!("{time}warning: {message}")),
            Level::INFO => terminal::print_stderr(&format!("{time}{message}")),
            _ => message.lines().for_each(terminal::print_stderr),
        }
    }
}

/// Installs the logger. Other crates' events are dropped, since sqlx would log a URL's options, including the password.
pub fn start(style: LogStyle, verbose: bool) {
    let this_crate = Targets::new().with_target("xmlstage", if verbose { Level::DEBUG } else { Level::INFO });
    // This fails only if a program that embeds the library has set a subscriber of its own.
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(this_crate).with(style));
}
