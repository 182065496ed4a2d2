//! Parses the durations in feed keys and flags.

use std::time::Duration;

pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = if text == "0" {
        Some(Duration::ZERO)
    } else {
        let length = |span: jiff::Span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok();
        text.parse().ok().and_then(length).and_then(|signed| signed.try_into().ok())
    };
    parsed.ok_or("give a length of time with its unit, such as 5s, 2m or 7d")
}
