//! Measures speed and memory, and fails if a target is missed. The targets are for PostgreSQL on two cores.
//!
//! `cargo bench --bench speed -- --help` lists the options. It needs GNU time, xmllint and the engine's client.

mod bucket;
mod database;
mod dump;
mod finance;
mod jobs;
mod keys;
mod orders;
mod parquet;
mod star;
mod threads;

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Instant;

use clap::{Parser, ValueEnum};

use database::{Database, Engine, output};
use jobs::Job;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const MOST_MEGABYTES: f64 = 100.0;
/// Parquet needs buffers for its row groups, and many small objects need threads that download them.
const MOST_MEGABYTES_WITH_BUFFERS: f64 = 150.0;

#[derive(Parser)]
struct Options {
    /// A server's admin URL is taken from XMLSTAGE_TEST_POSTGRES or XMLSTAGE_TEST_MYSQL
    #[arg(long, default_value = "postgres")]
    engine: Engine,
    /// Orders in the feed, at about 900 bytes each
    #[arg(long, default_value_t = 100_000)]
    orders: u64,
    /// Each figure is the median of this many runs
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// The jobs to run [default: all]
    #[arg(long, value_delimiter = ',')]
    only: Vec<Job>,
    /// The build to measure
    #[arg(long, env = "XMLSTAGE_BIN", default_value = env!("CARGO_BIN_EXE_xmlstage"))]
    program: PathBuf,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy)]
struct Run {
    seconds: f64,
    megabytes: f64,
}

struct Bench<'a> {
    options: &'a Options,
    folder: &'a Path,
    /// What the program's environment gains.
    variables: Vec<(&'static str, String)>,
    misses: u32,
}

impl Bench<'_> {
    fn database(&self) -> Result<Database> {
        Database::create(self.options.engine)
    }

    /// Runs xmlstage to its end. `arguments` are split at spaces.
    fn run(&self, db: &Database, arguments: &str) -> Result<Run> {
        let peak = tempfile::NamedTempFile::new()?;
        let mut command = Command::new("time");
        command.args(["-f%M", "-o"]).arg(peak.path()).arg(&self.options.program).args(arguments.split(' '));
        command.envs(self.variables.iter().cloned());
        let seconds = seconds(command.env("XMLSTAGE_DB", &db.url).current_dir(self.folder))?;
        Ok(Run { seconds, megabytes: fs::read_to_string(peak)?.trim().parse::<f64>()? / 1024.0 })
    }

    /// Takes turns at the baseline, in seconds, and at the work, and prints how their medians compare.
    fn compare(
        &mut self,
        label: &str,
        most: Option<f64>,
        baseline: impl Fn(&Self) -> Result<f64>,
        work: impl Fn(&Self) -> Result<Run>,
    ) -> Result<()> {
        let runs = (0..self.options.runs).map(|_| Ok((baseline(self)?, work(self)?)));
        let runs: Vec<(f64, Run)> = runs.collect::<Result<_>>()?;
        let median = |figure: fn(&(f64, Run)) -> f64| {
            let mut figures: Vec<f64> = runs.iter().map(figure).collect();
            figures.sort_by(f64::total_cmp);
            figures[figures.len() / 2]
        };
        let (base, seconds) = (median(|run| run.0), median(|run| run.1.seconds));
        let megabytes = runs.iter().map(|run| run.1.megabytes).fold(0.0, f64::max);
        let has_buffers = label.starts_with("convert") || label.contains("objects");
        let is_met = most.is_none_or(|most| seconds <= most * base)
            && megabytes <= if has_buffers { MOST_MEGABYTES_WITH_BUFFERS } else { MOST_MEGABYTES };
        self.misses += u32::from(!is_met);
        println!(
            "{label:<56} {seconds:>6.2} s {:>6.2} x {base:>5.2} s  {:<11} {megabytes:>4.0} MB{}",
            seconds / base,
            most.map(|most| format!("target {most}")).unwrap_or_default(),
            if is_met { "" } else { "  MISSED" }
        );
        Ok(())
    }
}

fn seconds(command: &mut Command) -> Result<f64> {
    let started = Instant::now();
    output(command).map(|_| started.elapsed().as_secs_f64())
}

fn main() -> Result<ExitCode> {
    let (mut options, folder) = (Options::parse(), tempfile::tempdir()?);
    options.program = options.program.canonicalize()?;
    let mut bench = Bench { options: &options, folder: folder.path(), variables: Vec::new(), misses: 0 };
    bench.prepare()?;
    for &job in Job::value_variants().iter().filter(|job| options.only.is_empty() || options.only.contains(job)) {
        bench.measure(job)?;
    }
    Ok(if bench.misses == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
