//! Generates the text of a new feed file. Explanations start with `##`, and commented-out settings with `#`.

use std::path::{Path, PathBuf};

use super::InitOptions;
use super::proposals::{Proposal, toml_string};
use super::tree::PathTree;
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

/// Serializes the keys, with their paths relative to `folder`, where the feed file will be.
fn keys_to_toml(mut keys: Keys, folder: &Path) -> Result<String> {
    let absolute = |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_default();
    for path in keys.xsd.iter_mut().chain(&mut keys.dtd).filter(|path| path.is_relative() || path.starts_with(folder)) {
        let relative: PathBuf =
            pathdiff::diff_paths(absolute(path), absolute(folder)).unwrap_or_else(|| absolute(path));
        *path = relative.to_string_lossy().replace('\\', "/").into();
    }
    let inline_table = |key: &str, pairs: Vec<(&str, &str)>| {
        let pairs: Vec<String> =
            pairs.iter().map(|(name, value)| format!("{} = {}", one_line(name), one_line(value))).collect();
        if pairs.is_empty() { String::new() } else { format!("{key} = {{ {} }}\n", pairs.join(", ")) }
    };
    let types = inline_table("types", keys.types.iter().filter_map(|entry| entry.rsplit_once('=')).collect());
    let rows = inline_table("rows", keys.rows.iter().filter_map(|entry| entry.split_once('=')).collect());
    let others = toml::to_string(&Keys { types: Vec::new(), rows: Vec::new(), ..keys });
    let others = others.map_err(|cause| Error::Usage(format!("the feed cannot be written: {cause}")))?;
    let given: String = others.split_inclusive('\n').filter(|line| *line != "xsd = []\n").collect();
    Ok(given + &types + &rows)
}

/// A preset's text, overridden by the `keys` from the command line.
pub fn of_preset(preset: Preset, keys: Keys, folder: &Path) -> Result<String> {
    let mut file = preset.file()?;
    for line in keys_to_toml(Keys { preset: None, ..keys }, folder)?.lines().filter(|line| !line.ends_with("= []")) {
        let (key, value) = line.split_once(" = ").unwrap_or_default();
        let mut text = file.text.clone();
        match file.span_of(key) {
            // The user's `ignore` adds to the preset's list.
            Some(span) if key == "ignore" => {
                text.insert_str(span.start + 1, &format!("\n  {},", &value[1..value.len() - 1]))
            }
            Some(span) => text.replace_range(span, value),
            None => text.insert_str(0, &format!("{line}\n")),
        }
        file = FeedFile::parse(file.path, text)?;
    }
    Ok(file.text)
}

pub fn write(keys: Keys, tree: &PathTree<'_>, proposals: &[Proposal], options: &InitOptions<'_>) -> Result<String> {
    let mut text = keys_to_toml(keys.clone(), options.out)?;
    let is_enabled = options.enables_proposals && !proposals.is_empty();
    text.insert_str(0, &format!("{}\n", if is_enabled { WITH_PROPOSALS } else { INTRODUCTION }));
    if keys.record.is_none()
        && let Some(record) = tree.record()
    {
        let mut steps: Vec<&str> = tree.ancestors(record).map(|node| &*tree.node(node).name.local).collect();
        steps.reverse();
        text += &format!("\n## The record element. Occurrences in the samples: {}.\n", tree.node(record).count);
        text += &format!("record = {}\n", toml_string(&format!("/{}", steps.join("/"))));
    }
    if keys.on_error.is_none() {
        text += "## Set a bad record aside and load the rest, where otherwise the whole file fails.\n# on_error = \"reject-record\"\n";
    }
    if is_enabled {
        text += &tables(tree, proposals, "");
    } else if !proposals.is_empty() {
        text += "\n## Uncomment all that follows to fill these tables in place of the default ones, before the first load\n## or for a new database. xmlstage init --propose writes them so.\n";
        text += &tables(tree, proposals, "# ");
    }
    Ok(text)
}

/// The proposals as TOML, with `line_prefix` before each line that is not an explanation.
pub fn tables(tree: &PathTree<'_>, proposals: &[Proposal], line_prefix: &str) -> String {
    let mut text = String::new();
    if !tree.prefixed.is_empty() {
        text += &format!("\n{line_prefix}[namespaces]\n");
        let binding = |namespace: &&str| format!("{line_prefix}{} = {}\n", tree.prefix(namespace), one_line(namespace));
        text.extend(tree.prefixed.iter().map(binding));
    }
    for proposal in proposals {
        let name = key(&proposal.name);
        text += "\n";
        text.extend(proposal.evidence.iter().map(|line| format!("## {line}\n")));
        text += &format!("{line_prefix}[tables.{name}]\n");
        text.extend(proposal.keys.iter().map(|(key, value)| format!("{line_prefix}{key} = {value}\n")));
        text += &format!("{line_prefix}[tables.{name}.columns]\n");
        text.extend(proposal.columns.iter().map(|(name, source)| format!("{line_prefix}{} = {source}\n", key(name))));
    }
    text
}

fn key(name: &str) -> String {
    if name.is_ascii() { name.to_owned() } else { toml_string(name) }
}

/// Quotes a text on one line, since a line break in it would end the comment. JSON's escapes are valid in TOML.
fn one_line(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
