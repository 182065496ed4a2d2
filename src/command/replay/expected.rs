//! Compares and updates the files in a replay's `expected/` folder.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::Path;
use std::time::Duration;

use serde::Serialize;
use similar::TextDiff;

use crate::error::{Error, Result};

const PROBLEMS: &str = ".problems.txt";
const MAX_LINES: usize = 20;
const MAX_CHARACTERS: usize = 400;

/// How a file in `expected/` differs from what the samples give.
#[derive(Debug, Clone, Serialize)]
pub struct Difference {
    pub file: String,
    /// The first lines of a unified diff from the expected text to the actual one.
    pub diff: String,
}

/// Reads a text file that an editor may have given a byte order mark. Returns `None` if the file does not exist.
pub fn read_text(path: &Path) -> Result<Option<String>> {
    match fs::read(path) {
        Ok(bytes) => match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) => Ok(Some(text.into_owned())),
            _ => Err(Error::Usage(format!("{} is not valid UTF-8; save it as UTF-8", path.display()))),
        },
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        Err(cause) => Err(Error::Usage(format!("cannot read {}: {cause}", path.display()))),
    }
}

/// `bad.xml.problems.txt`, unless the folder has a `bad.problems.txt`.
pub fn problems_file(folder: &Path, sample: &str) -> String {
    let short = format!("{}{PROBLEMS}", Path::new(sample).file_stem().unwrap_or_default().to_string_lossy());
    if folder.join(&short).exists() { short } else { format!("{sample}{PROBLEMS}") }
}

/// `actual` has the text that each file should have.
pub fn compare(folder: &Path, actual: &BTreeMap<String, String>, updates: bool) -> Result<Vec<Difference>> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let present = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
    let present = present.filter(|name| !name.starts_with('.') && (name.ends_with(".csv") || name.ends_with(PROBLEMS)));
    let mut differences = Vec::new();
    for name in present.chain(actual.keys().cloned()).collect::<BTreeSet<String>>() {
        let path = folder.join(&name);
        let actual = actual.get(&name).map(String::as_str);
        let expected = read_text(&path).or_else(|error| if updates { Ok(None) } else { Err(error) })?;
        if expected.as_deref().zip(actual).is_some_and(|(expected, actual)| is_same(expected, actual)) {
            continue;
        }
        if updates {
            let done = match actual {
                Some(text) => fs::create_dir_all(folder).and_then(|()| fs::write(&path, text)),
                None => fs::remove_file(&path),
            };
            done.map_err(|cause| Error::Disk(format!("cannot update {}: {cause}", path.display())))?;
        }
        differences
            .push(Difference { file: path.to_string_lossy().into_owned(), diff: diff(expected.as_deref(), actual) });
    }
    Ok(differences)
}

/// A checkout may have put a CR before each LF, and an editor may have dropped the final newline.
fn is_same(expected: &str, actual: &str) -> bool {
    let spellings =
        [actual.to_owned(), actual.replace("\r\n", "\n").replace('\n', "\r\n"), actual.replace('\n', "\r\n")];
    spellings.iter().any(|spelling| matches!(spelling.strip_prefix(expected), Some("" | "\n" | "\r\n")))
}

fn diff(expected: Option<&str>, actual: Option<&str>) -> String {
    let [old, new] = [expected, actual].map(|text| text.unwrap_or_default().replace("\r\n", "\n"));
    let diff = TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&old, &new);
    let unified = diff.unified_diff().context_radius(0).missing_newline_hint(false).to_string();
    let cut = |line: &str| {
        line.char_indices().nth(MAX_CHARACTERS).map_or(line.to_owned(), |(end, _)| format!("{}…", &line[..end]))
    };
    let mut lines: Vec<String> = unified.lines().take(MAX_LINES).map(cut).collect();
    let more = unified.lines().count() - lines.len();
    lines.extend((more > 0).then(|| format!("and {more} more lines")));
    let warning = match (expected, actual) {
        (None, _) => Some("the file is missing"),
        (_, None) => Some("the samples give nothing for this file"),
        _ => lines.is_empty().then_some("a value differs in its line ends"),
    };
    warning.map(str::to_owned).into_iter().chain(lines).collect::<Vec<String>>().join("\n")
}
