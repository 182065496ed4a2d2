//! Works out the catalog that a group of files needs, before anything is written.

use std::collections::HashSet;
use std::path::PathBuf;

use super::Reading;
use super::file::InputFile;
use crate::error::{Error, Result};
use crate::problem::{Problem, Violation};
use crate::read::infer::Root;
use crate::read::model::{ElementId, Model, Name};
use crate::shape::catalog::Catalog;
use crate::shape::layout::{Growth, Layout};
use crate::shape::shred::Shredder;

#[derive(Default)]
pub struct Draft {
    pub catalog: Catalog,
    pub growth: Growth,
    /// The roots of the XSD that the layout is known to cover.
    covered: HashSet<ElementId>,
    /// The layout before the first file that has grown it under `infer`.
    before_inference: Option<Layout>,
}

impl Draft {
    pub fn new(catalog: Catalog) -> Self {
        Self { catalog, ..Self::default() }
    }

    /// Makes room for a file. If there can be none, the file fails and the draft stays as it was.
    pub fn admit(&mut self, input: &mut InputFile, reading: &Reading) {
        if input.is_live()
            && let Err(problem) = self.grow(input, reading)
        {
            input.fail(*problem);
        }
    }

    /// Whether there is room for a file as the layout is. The draft is of no further use if there is not.
    pub fn has_room_for(&mut self, input: &InputFile, reading: &Reading) -> bool {
        self.grow(input, reading).is_ok_and(|has_grown| !has_grown)
    }

    /// Ends the draft, once all its files are admitted.
    pub fn settle(&mut self, reading: &Reading) {
        // Under `infer`, what one file of the group shows need not bind the others.
        if let Some(mut layout) = self.before_inference.take() {
            self.catalog.shapes.settle_kinds();
            let (model, mut growth) = (self.catalog.shapes.model(true), Growth::default());
            let mut roots = model.global_elements.values();
            if roots.all(|&root| layout.extend(&model, root, &reading.options.limits, &mut growth).is_ok()) {
                (self.catalog.layout, self.growth) = (layout, growth);
            }
        }
        if !reading.settings.has_tables() {
            self.catalog.layout.unfold_broken();
        }
    }

    /// Returns whether the layout has changed.
    fn grow(&mut self, input: &InputFile, reading: &Reading) -> Result<bool, Box<Problem>> {
        if !reading.settings.needs_layout() {
            return self.add_roots(input, reading);
        }
        let (mut catalog, mut growth, inferred);
        let (model, roots): (_, Vec<ElementId>) = match (&reading.model, &input.scan) {
            (Some(model), _) => {
                let declared = |root: &Root| {
                    let element = model.global_element(
                        &root.name.namespace,
                        &root.name.local,
                        reading.settings.ignore_namespaces,
                    );
                    element.ok_or_else(|| Box::new(root.problem(Shredder::undeclared_root(model, &root.name))))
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
                let Some(shapes) = self.catalog.shapes.grown_by(scan) else { return Ok(false) };
                inferred = shapes.model(reading.settings.infers());
                catalog = Catalog { layout: self.catalog.layout.clone(), shapes };
                // An element type that has grown may stand under any of the roots.
                (&inferred, inferred.global_elements.values().copied().collect())
            }
            (None, None) => return Ok(false),
        };
        growth = Growth::default();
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

    /// For a feed that needs to know only which roots its files have.
    fn add_roots(&mut self, input: &InputFile, reading: &Reading) -> Result<bool, Box<Problem>> {
        let declared = |Root { name, .. }: &Root| {
            let model = reading.model.as_ref()?;
            let element = model.global_element(&name.namespace, &name.local, reading.settings.ignore_namespaces)?;
            Some(model.element(element).name.clone())
        };
        let names: Vec<Name> = input.roots.iter().map(|root| declared(root).unwrap_or(root.name.clone())).collect();
        self.check_roots(input, names.iter(), reading)?;
        let (known, layout) = (self.catalog.layout.roots.len(), &mut self.catalog.layout);
        for (name, root) in names.iter().zip(&input.roots) {
            if layout.root(name).is_none() {
                let (model, element) = Model::of_bare_root(name);
                let extended = layout.extend(&model, element, &reading.options.limits, &mut Growth::default());
                extended.map_err(|violation| root.problem(violation))?;
            }
        }
        Ok(layout.roots.len() > known)
    }

    /// A feed that is known by its root's local name takes no other root: every ISO 20022 message is a `Document`.
    fn check_roots<'a>(
        &self,
        input: &InputFile,
        names: impl Iterator<Item = &'a Name> + Clone,
        reading: &Reading,
    ) -> Result<(), Box<Problem>> {
        let layout = &self.catalog.layout;
        let stored: Vec<&Name> = layout.roots.iter().map(|&root| &layout.tables[root].element).collect();
        let known: Vec<&Name> = if stored.is_empty() { names.clone().take(1).collect() } else { stored };
        let is_loose = reading.settings.ignore_namespaces && reading.model.is_none();
        let is_known =
            |name: &Name| known.iter().any(|&other| other == name || (is_loose && other.local == name.local));
        // A file of many documents may have several kinds, as a week's patents have sequence listings between them.
        let joins_first = |root: &Root| {
            let is_beside = |first: &Root| first.member == root.member && first.name.local != root.name.local;
            let is_new = known.iter().all(|other| other.local != root.name.local);
            is_new && input.roots.first().is_some_and(is_beside)
        };
        let stranger = names
            .zip(&input.roots)
            .find(|(name, root)| !is_known(name) && !joins_first(root))
            .filter(|_| reading.settings.keys().name.is_none());
        let (Some((name, root)), Some(own)) = (stranger, known.first()) else { return Ok(()) };
        Err(Box::new(root.problem(foreign_root(name, own, root, reading))))
    }
}

/// `name` is that of `root`, and `own` that of the root which the feed takes.
fn foreign_root(name: &Name, own: &Name, root: &Root, reading: &Reading) -> Violation {
    let (found, wanted, feed) =
        (Name::describe_namespace(&name.namespace), Name::describe_namespace(&own.namespace), &own.local);
    let message = format!("the root is <{}> in {found}, but the feed {feed} takes <{feed}> in {wanted}", name.local);
    let hint = if name.local != own.local {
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
    let mut catalog = Catalog::default();
    catalog.layout.prefix = reading.settings.keys().prefix.clone().unwrap_or_default();
    let mut draft = Draft::new(catalog);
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
