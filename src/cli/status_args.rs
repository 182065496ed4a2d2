//! The flags of `status`.

use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser};
use jiff::Timestamp;
use jiff::civil::DateTime;

use crate::command::StatusQuery;
use crate::load::Status;
use crate::shape::feed::parse_duration;
use crate::value::time;

const STORED_STATUSES: [Status; 6] =
    [Status::Loaded, Status::Failed, Status::Skipped, Status::Undone, Status::Staged, Status::Staging];

#[derive(Debug, Args)]
pub struct StatusArgs {
    /// Show only this feed
    #[arg(long)]
    name: Option<String>,
    /// Show only the loads with this status (repeatable)
    #[arg(long = "status", value_name = "STATUS", value_delimiter = ',', value_parser = status_parser())]
    statuses: Vec<Status>,
    /// Show only the loads that started within a time, such as 24h, or since a date or time in UTC
    #[arg(long, value_name = "TIME", value_parser = parse_since)]
    since: Option<i64>,
    /// How many loads to show
    #[arg(long, default_value_t = 20, value_name = "N")]
    limit: u32,
    /// Exit with status 1 if a feed's last load has failed, a load is unmerged, or rejects are open
    #[arg(long, conflicts_with_all = ["statuses", "since"])]
    check: bool,
    /// Also fail the check if a feed has loaded nothing for this long, such as 26h
    #[arg(long, value_name = "TIME", requires = "check", value_parser = parse_duration)]
    max_age: Option<Duration>,
}

/// The flags of `status`, which the library parses without a command.
#[derive(Debug, Parser)]
#[command(name = "xmlstage", about = None, long_about = None, no_binary_name = true, disable_help_flag = true)]
pub struct LibraryStatusFlags {
    #[command(flatten)]
    pub flags: StatusArgs,
}

impl From<StatusArgs> for StatusQuery {
    fn from(StatusArgs { name, statuses, since, limit, check, max_age }: StatusArgs) -> Self {
        Self { name, statuses, since, limit: limit as usize, checks: check, max_age }
    }
}

fn status_parser() -> impl TypedValueParser<Value = Status> {
    PossibleValuesParser::new(STORED_STATUSES.map(Status::name))
        .try_map(|name| STORED_STATUSES.into_iter().find(|status| status.name() == name).ok_or("no such status"))
}

/// Returns microseconds since 1970. No load is older than that.
fn parse_since(text: &str) -> Result<i64, &'static str> {
    let ago = |length: Duration| time::now().saturating_sub(length.as_micros().try_into().unwrap_or(i64::MAX));
    let instant = text.parse::<Timestamp>().ok().map(Timestamp::as_microsecond);
    let since = parse_duration(text).ok().map(ago).or(instant).or(text.parse::<DateTime>().ok().map(time::micros_of));
    since.map(|since| since.max(0)).ok_or("give a length of time such as 24h or 7d, or a date such as 2026-03-01")
}
