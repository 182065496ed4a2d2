//! Dates and times in a vendor's format: their zones, centuries and missing fields.

use crate::harness::{Outcome, Sandbox, on_each_engine};
use crate::parquet;

/// The feed's zone differs from every zone in the values.
fn write_feed(s: &Sandbox, columns: &str) {
    s.write("feed.toml", format!("timezone = '+09:00'\n[tables.t]\nfrom = '/r'\n[tables.t.columns]\n{columns}"));
}

/// Runs a command on one value, which goes to a column with these options.
fn run(s: &Sandbox, command: &str, options: &str, value: &str) -> Outcome {
    write_feed(s, &format!("v = {{ path = '@v', {options} }}"));
    s.write("a.xml", format!("<r v='{value}'/>")).run(&format!("{command} a.xml --feed feed.toml"))
}

/// Each case is a format (or none), a value, and what is stored. All are loaded as columns of one row.
fn load_all(s: &Sandbox, type_name: &str, cases: &[[&str; 3]]) {
    let mut columns = String::new();
    let mut attributes = String::new();
    for (index, [format, value, _]) in cases.iter().enumerate() {
        let format = if format.is_empty() { String::new() } else { format!(", format = '{format}'") };
        columns += &format!("c{index} = {{ path = '@c{index}', type = '{type_name}'{format} }}\n");
        attributes += &format!(" c{index}='{value}'");
    }
    write_feed(s, &columns);
    s.write("a.xml", format!("<r{attributes}/>")).run("load a.xml --feed feed.toml").succeeds();
    for (index, [format, value, stored]) in cases.iter().enumerate() {
        assert_eq!(s.rows(&format!("select c{index} from t")), [*stored], "{value} by {format}");
    }
}

#[test]
fn zone_that_a_value_states_is_used_however_the_format_spells_it() {
    const UTC: &str = "2026-03-01 23:00:00";
    let cases = [
        ["", "2026-03-01T23:00Z", UTC],
        ["", "2026-03-02 00:00+01:00", UTC],
        ["", "2026-03-02T08:00", UTC],
        ["%Y-%m-%dT%H:%MZ", "2026-03-01T23:00Z", UTC],
        ["%Y%m%dT%H%M%S%.fZ", "20260301T230000.000Z", UTC],
        ["%F %T UTC", "2026-03-01 23:00:00 UTC", UTC],
        ["%a, %d %b %Y %T GMT", "Sun, 01 Mar 2026 23:00:00 GMT", UTC],
        ["%F %R GMT+1", "2026-03-02 00:00 GMT+1", UTC],
        ["%FT%T+00:00", "2026-03-01T23:00:00+00:00", UTC],
        ["%F %R GMT%z", "2026-03-02 01:00 GMT+0200", UTC],
        ["%FT%R%z", "2026-03-01T23:00Z", UTC],
        ["%FT%R%:z", "2026-03-01T23:00Z", UTC],
        ["%FT%R%z", "2026-03-02T04:30+0530", UTC],
        ["%FT%R%z", "2026-03-02T04:30+05:30", UTC],
        ["%F %T %Z", "2026-03-01 18:00:00 EST", UTC],
        ["%F %T %Z", "2026-03-01 20:00:00 -0300", UTC],
        ["%a %b %e %T %Z %Y", "Sun Mar  1 16:00:00 pdt 2026", UTC],
        ["%F %R %z (%Z)", "2026-03-02 00:00 +0100 (CET)", UTC],
        ["%F Zeit %R", "2026-03-02 Zeit 08:00", UTC],
        ["%s", "1772406000", UTC],
        ["%Y%m", "202603", "2026-02-28 15:00:00"],
    ];
    on_each_engine(|s| load_all(s, "timestamp", &cases));
}

#[test]
fn date_is_the_day_as_sent_and_a_month_is_its_first_day() {
    let cases = [
        ["", "2026-03-01T23:00-05:00", "2026-03-01"],
        ["", "2026-03-01 23:00", "2026-03-01"],
        ["%FT%RZ", "2026-03-01T23:00Z", "2026-03-01"],
        ["%F %R %Z", "2026-03-01 23:00 PST", "2026-03-01"],
        ["%Y%m", "202603", "2026-03-01"],
        ["%b %y", "Mar 26", "2026-03-01"],
        ["%Y", "2026", "2026-01-01"],
        ["%C%y-%m-%d", "1926-03-01", "1926-03-01"],
        ["%D", "04/09/99", "1999-04-09"],
    ];
    on_each_engine(|s| load_all(s, "date", &cases));
}

#[test]
fn value_that_would_have_to_be_guessed_is_a_problem() {
    let s = &Sandbox::sqlite();
    for (format, value, reason) in [
        ("%F %R %Z", "2026-07-01 10:00 CEST", "no zone \"CEST\""),
        ("%F %R %Z", "2026-07-01 10:00", "does not match"),
        ("%Y%m", "20263", "all its digits"),
        ("%d%m%y", "11126", "all its digits"),
    ] {
        run(s, "check", &format!("type = 'timestamp', format = '{format}'"), value).exits(1).says(reason);
    }
}

#[test]
fn two_digit_year_far_ahead_is_a_problem_in_every_command() {
    let s = &Sandbox::sqlite();
    let limit = jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC).year() + 20;
    for command in ["check", "convert --force --out out", "load"] {
        for format in ["%m/%d/%y", "%D"] {
            let options = format!("type = 'date', format = '{format}'");
            run(s, command, &options, &format!("04/09/{}", (limit + 1) % 100)).exits(1).says("first_year");
            run(s, command, &options, &format!("04/09/{}", limit % 100)).succeeds();
        }
    }
}

#[test]
fn first_year_chooses_the_century() {
    on_each_engine(|s| {
        let options = "type = 'date', format = '%a %d-%m-%y', first_year = 1930";
        for value in ["Fri 09-04-65", "Wed 01-01-30", "Mon 31-12-29"] {
            run(s, "load", options, value).succeeds();
        }
        assert_eq!(s.rows("select v from t order by v"), ["1930-01-01", "1965-04-09", "2029-12-31"]);
        run(s, "convert --out out", options, "Fri 09-04-65").succeeds();
        assert_eq!(parquet::rows(s, "out/t")[0]["v"], "1965-04-09");
    });
}

#[test]
fn first_year_needs_a_two_digit_year_and_room_for_a_century() {
    let s = &Sandbox::sqlite();
    for options in ["first_year = 1930", "format = '%F', first_year = 1930", "format = '%D', first_year = 9990"] {
        run(s, "check", &format!("type = 'date', {options}"), "").exits(2).says("feed.toml:5").says("first_year");
    }
}

#[test]
fn format_that_can_never_match_is_refused_with_the_feed_file() {
    let s = &Sandbox::sqlite();
    for format in [
        "%H:%M",
        "%d.%m",
        "%Y %d",
        "%Y-%m %H:%M",
        "%F %M",
        "%c",
        "%F %X",
        "%F %!",
        "%F %",
        "dd.MM.yyyy",
        "31.12.%Y",
        "%Y-%m-15",
        "",
    ] {
        let options = format!("type = 'timestamp', format = ['%F', '{format}']");
        run(s, "check", &options, "2026-03-01").exits(2).says("feed.toml:5").says("can never match");
    }
}
