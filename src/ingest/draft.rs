//! Works out the catalog that a group of files needs, before anything is written.

use std::collections::HashSet;
use std::path::PathBuf;

use super::Reading;
use super::file::InputFile;
use crate::error::{Error, Result};
use crate::problem::{Problem, Violation};
use crate::read::infer::Root;
use crate::read::model::{ElementId, Model, Name};
use crate::shape::catalog::FeedCatalog;
use crate::shape::layout::{Layout, LayoutChanges};
use crate::shape::shred::Shredder;

#[derive(Default)]
pub struct CatalogDraft {
    pub catalog: FeedCatalog,
    pub growth: LayoutChanges,
    /// The XSD's roots that the layout is known to cover.
    covered: HashSet<ElementId>,
    /// Under `infer`, the layout as it was before the first file extended it.
    before_inference: Option<Layout>,
}

impl CatalogDraft {
    pub fn new(catalog: FeedCatalog) -> Self {
        Self { catalog, ..Self::default() }
    }

    /// Extends the draft for a file. If that is impossible, the file fails and the draft is unchanged.
    pub fn admit(&mut self, input: &mut InputFile, reading: &Reading) {
        if input.is_live()
            && let Err(problem) = self.grow(input, reading)
        {
            input.fail(*problem);
        }
    }

    /// Whether a file fits the layout unchanged. If not, the draft must be discarded.
    pub fn has_room_for(&mut self, input: &InputFile, reading: &Reading) -> bool {
        self.grow(input, reading).is_ok_and(|has_grown| !has_grown)
    }

    /// Finishes the draft. Call this after all files are admitted.
    pub fn settle(&mut self, reading: &Reading) {
        // Under `infer`, the layout is rebuilt from the whole group, so that the first file does not constrain the
        // others.
        if let Some(mut layout) = self.before_inference.take() {
            self.catalog.shapes.settle_kinds();
            let model = self.catalog.shapes.model(true);
            let mut growth = LayoutChanges::default();
            let mut roots = model.global_elements.values();
            if roots.all(|&root| layout.extend(&model, root, &reading.options.limits, &mut growth).is_ok()) {
                self.catalog.layout = layout;
                self.growth = growth;
            }
        }
        if !reading.settings.has_tables() {
            self.catalog.layout.unfold_broken();
        }
    }

    /// Extends the layout for a file, and returns whether it has changed.
    fn grow(&mut self, input: &InputFile, reading: &Reading) -> Result<bool, Box<Problem>> {
        if !reading.settings.needs_layout() {
            return self.add_roots(input, reading);
        }
        let mut catalog;
        let inferred;
        let (model, roots): (_, Vec<ElementId>) = match (&reading.model, &input.scan) {
            (Some(model), _) => {
                let declared = |root: &Root| {
                    let name = &root.name;
                    let element =
                        model.global_element(&name.namespace, &name.local, reading.settings.ignore_namespaces);
                    element.ok_or_else(|| Box::new(root.problem(Shredder::undeclared_root(model, name))))
                };
                let mut roots: Vec<ElementId> = input.roots.iter().map(declared).collect::<Result<_, _>>()?;
                self.check_roots(input, roots.iter().map(|&root| &model.element(root).name), reading)?;
                // A table's column types must not depend on which of its roots happens to come first.
                if reading.settings.keys().name.is_some() {
                    roots.extend(super::feed_check::mapped_roots(&reading.mapped_roots, model));
                }
                if roots.iter().all(|root| self.covered.contains(root)) {
                    return Ok(false);
                }
                catalog = self.catalog.clone();
                (model, roots)
            }
            (None, Some(scan)) => {
                self.check_roots(input, input.roots.iter().map(|root| &root.name), reading)?;
                let Some(shapes) = self.catalog.shapes.extended_by(scan) else { return Ok(false) };
                inferred = shapes.model(reading.settings.infers());
                catalog = FeedCatalog { layout: self.catalog.layout.clone(), shapes };
                // An element type that has grown may appear under any of the roots.
                (&inferred, inferred.global_elements.values().copied().collect())
            }
            (None, None) => return Ok(false),
        };
        let mut growth = LayoutChanges::default();
        let located = |violation: Violation| {
            input.roots.first().map_or(violation.clone().of_file(), |root| root.problem(violation))
        };
        for &root in roots.iter().collect::<indexmap::IndexSet<&ElementId>>() {
            catalog.layout.extend(model, root, &reading.options.limits, &mut growth).map_err(located)?;
        }
        let has_grown = catalog.layout != self.catalog.layout;
        let before = std::mem::replace(&mut self.catalog, catalog);
        if reading.settings.infers() {
            self.before_inference.get_or_insert(before.layout);
        }
        self.growth.promotions.extend(growth.promotions);
        self.growth.retyped |= growth.retyped;
        self.covered.extend(roots);
        Ok(has_grown)
    }

    /// Adds a file's roots to a feed that needs no other layout. Returns whether any root is new.
    fn add_roots(&mut self, input: &InputFile, reading: &Reading) -> Result<bool, Box<Problem>> {
        let declared = |Root { name, .. }: &Root| {
            let model = reading.model.as_ref()?;
            let element = model.global_element(&name.namespace, &name.local, reading.settings.ignore_namespaces)?;
            Some(model.element(element).name.clone())
        };
        let names: Vec<Name> = input.roots.iter().map(|root| declared(root).unwrap_or(root.name.clone())).collect();
        self.check_roots(input, names.iter(), reading)?;
        let layout = &mut self.catalog.layout;
        let known = layout.roots.len();
        for (name, root) in names.iter().zip(&input.roots) {
            if layout.root(name).is_none() {
                let (model, element) = Model::of_bare_root(name);
                let extended = layout.extend(&model, element, &reading.options.limits, &mut LayoutChanges::default());
                extended.map_err(|violation| root.problem(violation))?;
            }
        }
        Ok(layout.roots.len() > known)
    }

    /// Refuses other roots in a feed that is named after its root. The local name is not enough to identify the format:
    /// every ISO 20022 message is a `Document`.
    fn check_roots<'a>(
        &self,
        input: &InputFile,
        names: impl Iterator<Item = &'a Name> + Clone,
        reading: &Reading,
    ) -> Result<(), Box<Problem>> {
        if reading.settings.keys().name.is_some() {
            return Ok(());
        }
        let layout = &self.catalog.layout;
        let stored: Vec<&Name> = layout.roots.iter().map(|&root| &layout.tables[root].element).collect();
        let known: Vec<&Name> = if stored.is_empty() { names.clone().take(1).collect() } else { stored };
        let is_loose = reading.settings.ignore_namespaces && reading.model.is_none();
        let is_known =
            |name: &Name| known.iter().any(|&other| other == name || (is_loose && other.local == name.local));
        // A multi-document file may mix roots, as a week's patents have sequence listings between them.
        let joins_first = |root: &Root| {
            let is_beside = |first: &Root| first.member == root.member && first.name.local != root.name.local;
            let is_new = known.iter().all(|other| other.local != root.name.local);
            is_new && input.roots.first().is_some_and(is_beside)
        };
        let foreign = names.zip(&input.roots).find(|(name, root)| !is_known(name) && !joins_first(root));
        let (Some((name, root)), Some(expected)) = (foreign, known.first()) else { return Ok(()) };
        Err(Box::new(root.problem(foreign_root(name, expected, root, reading))))
    }
}

/// The violation for `root`, whose resolved name is `name`, in a feed that takes the root `expected`.
fn foreign_root(name: &Name, expected: &Name, root: &Root, reading: &Reading) -> Violation {
    let found = Name::describe_namespace(&name.namespace);
    let wanted = Name::describe_namespace(&expected.namespace);
    let feed = &expected.local;
    let message = format!("the root is <{}> in {found}, but the feed {feed} takes <{feed}> in {wanted}", name.local);
    let hint = if name.local != expected.local {
        let apart = if root.member.is_some() { "; --each-member makes each root a feed of its own" } else { "" };
        format!("--name {feed} loads all the roots as one feed{apart}")
    } else if reading.model.is_none() {
        "--ignore-namespaces loads it into the same tables; --name with a new name gives it tables of its own"
            .to_owned()
    } else {
        "--name with a new name gives it tables of its own".to_owned()
    };
    Violation::new("root", message).hint(hint)
}

/// The layout that a new feed would have once it had loaded these files.
pub fn layout_of(reading: &Reading, files: &[PathBuf]) -> Result<Layout> {
    let mut catalog = FeedCatalog::default();
    catalog.layout.prefix = reading.settings.keys().prefix.clone().unwrap_or_default();
    let mut draft = CatalogDraft::new(catalog);
    reading.each_source(files, |source| {
        let mut input = InputFile::new(source);
        input.find_roots(reading);
        input.scan(reading);
        draft.admit(&mut input, reading);
        if !input.is_live() {
            return Err(Error::Usage(input.load.problems.lines(&input.source.label).join(";")));
        }
        Ok(())
    })?;
    draft.settle(reading);
    Ok(draft.catalog.layout)
}
