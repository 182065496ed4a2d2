//! The text of a new feed file. Remarks start with `##`, and lines that are there to be uncommented with `#`.

use std::path::{Path, PathBuf};

use super::InitOptions;
use super::proposals::{Proposal, string};
use super::tree::Tree;
use crate::error::{Error, Result};
use crate::shape::feed::{FeedFile, Keys, Preset};

const INTRODUCTION: &str = "\
## Written by xmlstage init. As it stands, it appends each element type to a table of its own.
## Lines that start with one # are proposals. Their evidence comes from the samples alone, so check it with the vendor.
";
const WITH_PROPOSALS: &str = "\
## Written by xmlstage init. Its tables load every value of the samples.
## The evidence for their keys comes from the samples alone, so check it with the vendor.
";

/// The keys as TOML, with their paths relative to `folder`, where the file will be.
fn spell(mut keys: Keys, folder: &Path) -> Result<String> {
    let absolute = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_default();
    for path in keys.xsd.iter_mut().chain(&mut keys.dtd).filter(|path| path.is_relative() || path.starts_with(folder)) {
        let relative: PathBuf =
            pathdiff::diff_paths(absolute(path), absolute(folder)).unwrap_or_else(|| absolute(path));
        *path = relative.to_string_lossy().replace('\\', "/").into();
    }
    toml::to_string(&keys).map_err(|cause| Error::Usage(format!("the feed cannot be written: {cause}")))
}

/// A preset's own text, with the `keys` of the command line in it.
pub fn of_preset(preset: Preset, keys: Keys, folder: &Path) -> Result<String> {
    let mut file = preset.file()?;
    for line in spell(Keys { preset: None, ..keys }, folder)?.lines().filter(|line| !line.ends_with("= []")) {
        let (mut text, (key, value)) = (file.text.clone(), line.split_once(" = ").unwrap_or_default());
        match file.span_of(key) {
            Some(span) => text.replace_range(span, value),
            None => text.insert_str(0, &format!("{line}\n")),
        }
        file = FeedFile::parse(file.path, text)?;
    }
    Ok(file.text)
}

pub fn write(keys: Keys, tree: &Tree<'_>, proposals: &[Proposal], options: &InitOptions<'_>) -> Result<String> {
    let record = tree.record().filter(|_| keys.record.is_none());
    let mut text = spell(keys.clone(), options.out)?;
    let is_live = options.takes_proposals && !proposals.is_empty();
    text.insert_str(0, &format!("{}\n", if is_live { WITH_PROPOSALS } else { INTRODUCTION }));
    if let Some(record) = record {
        let (node, mut steps) =
            (tree.node(record), tree.lineage(record).map(|own| &*tree.node(own).name.local).collect::<Vec<&str>>());
        steps.reverse();
        text += &format!("\n## The record element. Occurrences in the samples: {}.\n", node.count);
        text += &format!("record = {}\n", string(&format!("/{}", steps.join("/"))));
    }
    if keys.on_error.is_none() {
        text += "## Set a bad record aside and load the rest, where otherwise the whole file fails.\n# on_error = \"reject-record\"\n";
    }
    if is_live {
        text += &tables(tree, proposals, "");
    } else if !proposals.is_empty() {
        text += "\n## Uncomment all that follows to fill these tables in place of the default ones, before the first load\n## or for a new database. xmlstage init --propose writes them so.\n";
        text += &tables(tree, proposals, "# ");
    }
    Ok(text)
}

/// The proposals, with `mark` before each line that is no remark.
pub fn tables(tree: &Tree<'_>, proposals: &[Proposal], mark: &str) -> String {
    let mut text = String::new();
    if !tree.prefixed.is_empty() {
        text += &format!("\n{mark}[namespaces]\n");
        let binding = |namespace: &&str| format!("{mark}{} = {}\n", tree.prefix(namespace), one_line(namespace));
        text.extend(tree.prefixed.iter().map(binding));
    }
    for proposal in proposals {
        let name = key(&proposal.name);
        text += "\n";
        text.extend(proposal.evidence.iter().map(|line| format!("## {line}\n")));
        text += &format!("{mark}[tables.{name}]\n");
        text.extend(proposal.keys.iter().map(|(key, value)| format!("{mark}{key} = {value}\n")));
        text += &format!("{mark}[tables.{name}.columns]\n");
        text.extend(proposal.columns.iter().map(|(name, source)| format!("{mark}{} = {source}\n", key(name))));
    }
    text
}

fn key(name: &str) -> String {
    if name.is_ascii() { name.to_owned() } else { string(name) }
}

/// A namespace may hold a line break, which must not end the comment. JSON's escapes are TOML's too.
fn one_line(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
