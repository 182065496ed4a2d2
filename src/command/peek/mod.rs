//! `peek`: describes the first megabytes of the inputs, and writes nothing.

mod presets;
mod samples;
mod tree;

use std::cmp::Reverse;
use std::collections::HashMap;

use samples::Sampler;
use serde::Serialize;
pub use tree::PeekedNode;

use crate::error::{Error, Result};
use crate::ingest::{CatalogDraft, Reading};
use crate::problem::{Problems, Violation};
use crate::read::infer::{SpellingLog, StructureScanner};
use crate::read::input::{HeadBudget, Input, Source};
use crate::read::model::Name;
use crate::read::xml::Stop;
use crate::read::xsd::{InlineXsd, SchemaFinder};
use crate::shape::catalog::FeedCatalog;
use crate::shape::layout::{Layout, snake};
use crate::shape::shred::Shredder;

/// Even bzip2 unpacks this much in a fraction of a second.
const MAX_BYTES: u64 = 4_000_000;
const MAX_DOCUMENTS: u64 = 2000;

#[derive(Serialize)]
pub struct Peek {
    pub elements: Vec<PeekedNode>,
    /// The number of elements and attributes that are not listed.
    pub omitted: u64,
    pub files: u64,
    /// The bytes of XML that were read.
    pub bytes: u64,
    /// Neither the budget nor a problem has left content unread.
    pub is_complete: bool,
    #[serde(skip)]
    pub is_budget_spent: bool,
    pub preset: Option<String>,
    /// A value for `--rows` that gives the likely records.
    #[serde(skip)]
    pub rows: Option<String>,
    /// The files go into one set of tables only if namespaces are ignored.
    #[serde(skip)]
    pub has_versions: bool,
    /// A value for `--name`, if the files need one to go into one set of tables because their roots differ.
    #[serde(skip)]
    pub feed_name: Option<String>,
    /// Lines that describe what is wrong with the files.
    pub problems: Vec<String>,
}

pub fn peek(reading: &Reading, inputs: &[Input]) -> Result<Peek> {
    if reading.settings.has_tables() {
        return Err(Error::Usage("peek shows the default tables; xmlstage schema shows those of a feed".to_owned()));
    }
    let inline_xsd =
        inputs.first().filter(|_| reading.settings.has_inline_xsd()).map(|input| inline_xsd(reading, input));
    let inline_xsd = inline_xsd.transpose()?;
    let mut sampler = Sampler::new(reading);
    let mut budget = HeadBudget::new(MAX_BYTES, MAX_DOCUMENTS);
    let mut problems = Vec::new();
    let mut files = 0;
    for input in inputs {
        if budget.is_spent {
            break;
        }
        files += 1;
        match Source::read_head(input, &reading.options, &mut budget, &mut sampler) {
            Ok(()) | Err(Stop::SkipRest) => {}
            Err(Stop::Problem(problem)) => problems.extend(Problems::from(*problem).lines(&input.label())),
            Err(Stop::Failed(error)) => return Err(*error),
        }
    }
    let has_versions = sampler.has_versions() && !reading.settings.has_xsd();
    let root_names = sampler.root_names();
    let needs_name = root_names.len() > 1 && reading.settings.keys().name.is_none();
    let feed_name = root_names.first().filter(|_| needs_name).map(|&root| root.to_owned());
    let Sampler { nodes, scanner, .. } = sampler;
    let roots = nodes[0].children.keys();
    let layout = layout_of(reading, inline_xsd.as_ref(), scanner, roots)?;
    let (elements, omitted) = tree::list(&nodes, &layout);
    Ok(Peek {
        rows: likely_records(&elements),
        elements,
        omitted,
        files,
        bytes: MAX_BYTES - budget.bytes,
        is_complete: !budget.is_spent && problems.is_empty(),
        is_budget_spent: budget.is_spent,
        preset: presets::fitting_preset(&nodes)?,
        has_versions,
        feed_name,
        problems,
    })
}

/// The schema at the start of a file.
fn inline_xsd(reading: &Reading, input: &Input) -> Result<InlineXsd> {
    if input.is_pipe() {
        return Err(Error::Usage("peek --inline-xsd reads its input twice, so it needs a file".to_owned()));
    }
    let mut finder = SchemaFinder::new(&reading.options);
    let found = match Source::read_head(input, &finder.options.clone(), &mut HeadBudget::new(MAX_BYTES, 1), &mut finder)
    {
        Ok(()) | Err(Stop::SkipRest) => finder.finish(),
        Err(stop) => Err(stop),
    };
    found.map_err(|stop| match stop {
        Stop::Problem(problem) => Error::Usage(problem.describe(&input.label())),
        Stop::Failed(error) => *error,
        Stop::SkipRest => Error::internal("the search for an inline XSD has been given up"),
    })
}

fn layout_of<'a>(
    reading: &Reading,
    inline_xsd: Option<&InlineXsd>,
    scanner: StructureScanner,
    roots: impl Iterator<Item = &'a Name>,
) -> Result<Layout> {
    let mut draft = CatalogDraft::new(FeedCatalog::default(), reading);
    let model = draft.xsd_model(inline_xsd, reading).map_err(|problem| Error::refusal(problem.violation))?;
    let extended = match model {
        Some(model) => {
            let declared = |name: &Name| {
                let element = model.global_element(&name.namespace, &name.local, reading.settings.ignore_namespaces);
                element.ok_or_else(|| Shredder::undeclared_root(model, name))
            };
            roots
                .map(declared)
                .collect::<Result<Vec<_>, Violation>>()
                .and_then(|roots| draft.add_xsd_roots(model, &roots, reading))
        }
        None => {
            let mut scan = scanner.into_scan();
            SpellingLog::default().absorb(&mut scan);
            draft.foresee(&[scan], reading)
        }
    };
    extended.map_err(Error::refusal)?;
    draft.into_layout(reading)
}

/// Among the repeating elements nearest the root, the most frequent. `None` if the files have several roots.
fn likely_records(elements: &[PeekedNode]) -> Option<String> {
    let counts: HashMap<&str, u64> = elements.iter().map(|node| (node.path.as_str(), node.count)).collect();
    let parent_count = |node: &PeekedNode| counts.get(node.path.rsplit_once('/')?.0).copied();
    let repeats = |node: &&PeekedNode| parent_count(node).is_some_and(|count| node.count > count);
    let records = elements.iter().filter(repeats).min_by_key(|node| (node.depth, Reverse(node.count)))?;
    let has_one_root = elements.iter().filter(|node| node.depth == 0).count() == 1;
    has_one_root.then(|| format!("{}={}", snake(&records.name), records.path))
}
