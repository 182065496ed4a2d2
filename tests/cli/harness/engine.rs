//! The engines that take part in this run of the tests.

use std::io::Write;
use std::sync::LazyLock;

use url::Url;

/// Says what the tests cannot do on this machine. With `XMLSTAGE_TEST_ALL` set, as it is in CI, that is a failure.
#[track_caller]
pub fn leave_out(what: &str) {
    assert!(
        std::env::var_os("XMLSTAGE_TEST_ALL").is_none(),
        "XMLSTAGE_TEST_ALL is set, but the tests would leave out {what}"
    );
    // The test runner captures `eprintln!`, but not a write to the stream itself.
    let _ = writeln!(std::io::stderr(), "\nnote: these tests leave out {what}\n");
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Engine {
    Sqlite,
    Postgres,
    Mysql,
}

impl Engine {
    pub fn available() -> &'static [Self] {
        static AVAILABLE: LazyLock<Vec<Engine>> = LazyLock::new(|| {
            let (servers, absent): (Vec<_>, Vec<_>) =
                [Engine::Postgres, Engine::Mysql].into_iter().partition(|engine| engine.admin_url().is_some());
            if !absent.is_empty() {
                let absent: Vec<_> =
                    absent.iter().map(|engine| format!("{} (set {})", engine.name(), engine.variable())).collect();
                leave_out(&absent.join(" and "));
            }
            [vec![Engine::Sqlite], servers].concat()
        });
        &AVAILABLE
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Sqlite => "SQLite",
            Self::Postgres => "PostgreSQL",
            Self::Mysql => "MySQL",
        }
    }

    pub(super) fn admin_url(self) -> Option<Url> {
        let url = std::env::var(self.variable()).ok().filter(|url| !url.is_empty())?;
        Some(url.parse().unwrap_or_else(|cause| panic!("{} holds no URL: {cause}", self.variable())))
    }

    fn variable(self) -> &'static str {
        match self {
            Self::Sqlite => unreachable!("SQLite needs no server"),
            Self::Postgres => "XMLSTAGE_TEST_POSTGRES",
            Self::Mysql => "XMLSTAGE_TEST_MYSQL",
        }
    }
}
