//! Finds the preset that fits the sampled paths.

use clap::ValueEnum;

use super::samples::PathNode;
use crate::error::Result;
use crate::shape::feed::{Preset, Settings, StoredSettings};
use crate::shape::xpath::{NameTest, NodeKind, PathPattern, PatternStep};

/// A root's name alone proves little: many formats start with `Document` or `Invoice`.
const MIN_FILLED_TABLES: usize = 2;
/// Every preset has several tables this near to the root, or to the start of its payload.
const MAX_DEPTH: usize = 9;

/// The name of the first preset that would fill several of its tables.
pub fn fitting_preset(nodes: &[PathNode]) -> Result<Option<String>> {
    let paths = paths(nodes);
    for preset in Preset::value_variants() {
        let settings = Settings::of_file(preset.file()?, StoredSettings::default())?;
        let documents = documents(&paths, &settings);
        let is_filled = |section: &&_| {
            let patterns = settings.file.row_patterns(section);
            documents.iter().any(|path| patterns.iter().any(|pattern| pattern.overlaps(path)))
        };
        if settings.file.tables().values().filter(is_filled).count() >= MIN_FILLED_TABLES {
            return Ok(preset.to_possible_value().map(|value| value.get_name().to_owned()));
        }
    }
    Ok(None)
}

fn paths(nodes: &[PathNode]) -> Vec<PathPattern> {
    let mut paths = vec![(0, PathPattern::default())];
    let mut next = 0;
    while let Some((node, path)) = paths.get(next).cloned().filter(|(_, path)| path.0.len() < MAX_DEPTH) {
        next += 1;
        let step = |name| PatternStep { test: NameTest::exact(name), ..PatternStep::any(NodeKind::Element, false) };
        paths.extend(nodes[node].children.iter().map(|(name, &child)| (child, path.then(step(name)))));
    }
    paths.into_iter().skip(1).map(|(_, path)| path).collect()
}

/// The paths as the preset sees them. Within one of its envelopes, any element may start a document.
fn documents(paths: &[PathPattern], settings: &Settings) -> Vec<PathPattern> {
    let envelopes = || settings.payload.iter().filter_map(|steps| steps.first());
    let seen_from = |path: &PathPattern| {
        let is_enveloped = envelopes().any(|envelope| envelope.local == path.0[0].test.local);
        let starts = if is_enveloped { 1..path.0.len() } else { 0..1 };
        starts.map(|start| PathPattern(path.0[start..].to_vec())).collect::<Vec<_>>()
    };
    paths.iter().flat_map(seen_from).collect()
}
