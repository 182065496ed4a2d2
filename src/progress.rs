//! Progress bars, which are shown only if the command line enables them and stderr is a terminal.

use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

static SCREEN: OnceLock<MultiProgress> = OnceLock::new();
static BARS: [Mutex<Option<ProgressBar>>; 3] = [const { Mutex::new(None) }; 3];

/// What a bar counts. One task of each unit can be active at a time.
#[derive(Debug, Clone, Copy)]
pub enum Unit {
    Bytes,
    Rows,
    /// The bytes of the download that a reader waits for.
    Downloaded,
}

/// Removes its progress bar when dropped.
pub struct Task(Unit);

pub fn show() {
    SCREEN.get_or_init(MultiProgress::new);
}

/// Takes the bars off the screen while `write` prints.
pub fn suspend<T>(write: impl FnOnce() -> T) -> T {
    match SCREEN.get() {
        Some(screen) => screen.suspend(write),
        None => write(),
    }
}

pub fn start(label: &'static str, unit: Unit, total: impl FnOnce() -> Option<u64>) -> Task {
    if let Some(screen) = SCREEN.get()
        && !screen.is_hidden()
        && let Ok(mut slot) = BARS[unit as usize].lock()
    {
        let total = total();
        let template = match (unit, total) {
            (Unit::Downloaded, None) => "{msg:9} {decimal_bytes} at {decimal_bytes_per_sec}",
            (Unit::Bytes | Unit::Downloaded, _) => {
                "{msg:9} [{wide_bar}] {decimal_bytes} at {decimal_bytes_per_sec}, {eta} left"
            }
            (Unit::Rows, Some(_)) => "{msg:9} [{wide_bar}] {human_pos} rows at {per_sec:0}, {eta} left",
            (Unit::Rows, None) => "{msg:9} {human_pos} rows at {per_sec:0}",
        };
        let style =
            ProgressStyle::with_template(template).unwrap_or(ProgressStyle::default_bar()).progress_chars("=> ");
        let bar = screen.add(ProgressBar::new(total.unwrap_or_default())).with_style(style).with_message(label);
        bar.enable_steady_tick(Duration::from_millis(200));
        *slot = Some(bar);
    }
    Task(unit)
}

pub fn advance(unit: Unit, amount: usize) {
    if let Ok(slot) = BARS[unit as usize].lock()
        && let Some(bar) = &*slot
    {
        bar.inc(amount as u64);
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        if let Some(screen) = SCREEN.get()
            && let Some(bar) = BARS[self.0 as usize].lock().ok().and_then(|mut slot| slot.take())
        {
            bar.finish_and_clear();
            screen.remove(&bar);
        }
    }
}
