//! A running program that a test can listen to, hold still and signal.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Output, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use tempfile::NamedTempFile;

use crate::harness::{Engine, Outcome, Sandbox};

/// Only there to turn a hang into a failure.
const PATIENCE: Duration = Duration::from_secs(90);

/// Killed when dropped.
pub struct Process {
    child: Child,
    arguments: String,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Process {
    pub fn start(s: &Sandbox, arguments: &str) -> Self {
        Self::of(s.command(arguments), arguments)
    }

    pub fn of(mut command: Command, arguments: &str) -> Self {
        let [stdout, stderr] = [(); 2].map(|()| NamedTempFile::new().unwrap());
        command.stdin(Stdio::null()).stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        Self { child: command.spawn().unwrap(), arguments: arguments.to_owned(), stdout, stderr }
    }

    /// Its standard error so far.
    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stderr).unwrap()).into_owned()
    }

    /// Fails if the program ends before `condition` holds.
    #[track_caller]
    pub fn until(&mut self, what: &str, condition: impl Fn(&Self) -> bool) {
        let started = Instant::now();
        loop {
            let ended = self.child.try_wait().unwrap();
            if condition(self) {
                return;
            }
            assert!(ended.is_none(), "the program ended with {ended:?} before {what}\n{}", self.last_lines());
            assert!(started.elapsed() < PATIENCE, "gave up waiting until {what}\n{}", self.last_lines());
            thread::sleep(Duration::from_millis(10));
        }
    }

    #[track_caller]
    pub fn until_it_says(&mut self, text: &str) {
        self.until(&format!("it says {text:?}"), |process| process.log().contains(text));
    }

    /// Sends a signal such as `TERM`, and waits for the end.
    #[track_caller]
    pub fn stop(self, signal: &str) -> Outcome {
        self.signal(signal);
        self.wait()
    }

    #[track_caller]
    pub fn signal(&self, signal: &str) {
        let kill = format!("kill -s {signal} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Sends SIGSTOP and waits for it to take effect. Until one thread has handled the signal, the others run on.
    #[track_caller]
    pub fn suspend(&mut self) {
        self.signal("STOP");
        self.until("it is suspended", |process| {
            let state = Command::new("ps").args(["-o", "stat=", "-p", &process.child.id().to_string()]).output();
            state.unwrap().stdout.trim_ascii().starts_with(b"T")
        });
    }

    #[track_caller]
    pub fn wait(mut self) -> Outcome {
        let started = Instant::now();
        while self.child.try_wait().unwrap().is_none() {
            assert!(started.elapsed() < PATIENCE, "the program does not end\n{}", self.last_lines());
            thread::sleep(Duration::from_millis(10));
        }
        let [stdout, stderr] = [&self.stdout, &self.stderr].map(|file| fs::read(file).unwrap());
        Outcome::new(&self.arguments, Output { status: self.child.wait().unwrap(), stdout, stderr })
    }

    /// Sends SIGKILL as soon as `condition` holds. It spins, since the moment may last only microseconds.
    #[track_caller]
    pub fn kill_when(mut self, condition: impl Fn() -> bool) {
        let started = Instant::now();
        while !condition() && self.child.try_wait().unwrap().is_none() {
            assert!(started.elapsed() < PATIENCE, "the moment to kill never came\n{}", self.last_lines());
            thread::yield_now();
        }
    }

    fn last_lines(&self) -> String {
        let log = self.log();
        let lines: Vec<&str> = log.lines().collect();
        format!("$ xmlstage {}\n{}", self.arguments, lines[lines.len().saturating_sub(30)..].join("\n"))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Whether a line of `--verbose` opens a step: a statement that writes, or a bulk write.
pub fn opens_step(line: &str) -> bool {
    let verbs = ["BEGIN", "COMMIT", "CREATE", "ALTER", "DROP", "INSERT", "UPDATE", "DELETE", "TRUNCATE"];
    verbs.iter().any(|verb| line.starts_with(verb)) || (line.starts_with("-- ") && line.contains(" rows to "))
}

/// Sends SIGKILL when the program announces the step with this index. It may get a little further before it dies.
pub fn kill_at_step(s: &Sandbox, arguments: &str, index: usize) {
    let mut command = s.command(&format!("{arguments} --verbose"));
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut steps =
        BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap).filter(|line| opens_step(line));
    let step = steps.nth(index);
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(step.is_some(), "`{arguments}` ended before step {index}");
}

/// Starts the program and returns once it is stuck on `table`, which stays locked until [`release`].
/// SQLite locks all tables at once, so there it is stuck at its first write.
#[track_caller]
pub fn start_held(s: &Sandbox, arguments: &str, table: &str) -> Process {
    let quoted = format!("\"{table}\"");
    match s.engine {
        Engine::Sqlite => s.sql("begin immediate"),
        Engine::Postgres => s.sql("begin").sql(&format!("lock table {quoted} in exclusive mode")),
        Engine::Mysql => s.sql(&format!("lock tables {quoted} read")),
    };
    let mut process = Process::start(s, &format!("{arguments} --verbose"));
    let (insert, bulk_write) = (format!("INSERT INTO {quoted}"), format!(" rows to {table}"));
    let is_stuck = |line: &str| match s.engine {
        Engine::Sqlite => opens_step(line),
        _ => line.starts_with(&insert) || line.ends_with(&bulk_write),
    };
    process.until("it meets the lock", |process| process.log().lines().any(is_stuck));
    process
}

pub fn release(s: &Sandbox) {
    s.sql(if s.engine == Engine::Mysql { "unlock tables" } else { "rollback" });
}
