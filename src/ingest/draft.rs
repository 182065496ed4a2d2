//! Works out the catalog that a group of files needs, before anything is written.

use std::collections::HashSet;

use indexmap::{IndexMap, IndexSet};

use super::Reading;
use super::file::InputFile;
use crate::error::{Error, Result};
use crate::problem::{Problem, Violation};
use crate::read::infer::{FileScan, Root, Shapes, SpellingLog};
use crate::read::input::Input;
use crate::read::model::{ElementId, Model, Name};
use crate::read::xsd::InlineXsd;
use crate::shape::catalog::FeedCatalog;
use crate::shape::layout::{CompanionRules, ElementPart, Layout, LayoutChanges, Promotion};
use crate::shape::plan;
use crate::shape::shred::Shredder;

/// The most that a file has changed in a catalog.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CatalogGrowth {
    None,
    Shapes,
    Layout,
}

#[derive(Default)]
pub struct CatalogDraft {
    pub catalog: FeedCatalog,
    pub growth: LayoutChanges,
    /// The XSD roots that the layout is known to cover, each with the address of its model.
    covered: HashSet<(usize, ElementId)>,
    /// The distinct inline XSDs of the files, by the addresses of their models.
    inline_xsds: IndexMap<usize, InlineXsd>,
    /// The layout before any file extended it.
    stored: Layout,
    spellings: SpellingLog,
}

impl CatalogDraft {
    /// Starts from a stored catalog, or from an empty one. New tables get the feed's prefix.
    pub fn new(mut catalog: FeedCatalog, reading: &Reading) -> Self {
        if let Some(prefix) = &reading.settings.keys().prefix {
            catalog.layout.prefix.clone_from(prefix);
        }
        catalog.layout.decodes_names |= reading.settings.has_inline_xsd();
        Self { stored: catalog.layout.clone(), catalog, ..Self::default() }
    }

    /// The model that validates a file with this inline XSD, or with none. `None` if the feed has no XSD.
    pub fn xsd_model<'r>(
        &mut self,
        inline: Option<&InlineXsd>,
        reading: &'r Reading,
    ) -> Result<Option<&'r Model>, Box<Problem>> {
        let Some((xsd, models)) = inline.zip(reading.inline_models.as_ref()) else { return Ok(reading.model.as_ref()) };
        let model = models.get(xsd)?;
        self.inline_xsds.entry(address_of(model)).or_insert_with(|| xsd.clone());
        Ok(Some(model))
    }

    /// Extends the layout for roots of the XSD. If that is impossible, the draft is unchanged.
    pub fn add_xsd_roots(&mut self, model: &Model, roots: &[ElementId], reading: &Reading) -> Result<(), Violation> {
        self.extend(self.catalog.clone(), model, roots, reading).map(|_| ())
    }

    /// Extends the draft for the scans of files that are admitted later.
    pub fn foresee(&mut self, scans: &[FileScan], reading: &Reading) -> Result<(), Violation> {
        for scan in scans {
            if let Some(shapes) = self.catalog.shapes.extended_by(scan, &reading.inference) {
                self.extend_for_shapes(shapes, reading)?;
            }
        }
        Ok(())
    }

    /// Extends the draft for a file, and returns what has changed. If that is impossible, the file fails and the draft
    /// is unchanged.
    pub fn admit(&mut self, input: &mut InputFile, reading: &Reading) -> CatalogGrowth {
        if !input.is_live() {
            return CatalogGrowth::None;
        }
        if let Some(scan) = &mut input.scan {
            self.spellings.absorb(scan);
        }
        self.grow(input, reading).unwrap_or_else(|problem| {
            input.fail(*problem);
            CatalogGrowth::None
        })
    }

    /// Whether a file fits the layout unchanged. If not, the draft must be discarded.
    pub fn has_room_for(&mut self, input: &InputFile, reading: &Reading) -> bool {
        self.grow(input, reading).is_ok_and(|growth| growth != CatalogGrowth::Layout)
    }

    /// Finishes the draft. Call this after all files are admitted.
    pub fn settle(&mut self, reading: &Reading) -> Result<()> {
        let settings = &reading.settings;
        if !settings.needs_layout() {
            return Ok(());
        }
        let is_inferred = reading.scans() && reading.inference.folds;
        if is_inferred {
            self.catalog.shapes.settle(&reading.inference);
            self.rebuild_layout(reading);
        }
        let FeedCatalog { layout, shapes } = &mut self.catalog;
        if !settings.has_tables() {
            layout.unfold_broken();
        }
        if settings.generates_columns() {
            plan::choose_types(layout, &self.stored, settings, &mut self.growth)?;
            let rules =
                CompanionRules { keeps_empty: !settings.empty_as_null, has_default_tables: !settings.has_tables() };
            layout.add_companions(&reading.model_for(shapes), rules, &mut self.growth);
            if let Some(models) = &reading.inline_models {
                for xsd in self.inline_xsds.values() {
                    let model = models.get(xsd).map_err(|problem| Error::internal(problem.violation.message))?;
                    layout.add_companions(model, rules, &mut self.growth);
                }
            }
        }
        Ok(())
    }

    /// Finishes the draft of a run that has only this feed.
    pub fn into_layout(mut self, reading: &Reading) -> Result<Layout> {
        self.settle(reading)?;
        plan::check_type_paths(&[&self.catalog.layout], reading.model.as_ref(), &reading.settings)?;
        Ok(self.catalog.layout)
    }

    /// Extends the stored layout again for all files at once, so that the first file does not constrain the others.
    fn rebuild_layout(&mut self, reading: &Reading) {
        let model = self.catalog.shapes.model(&reading.inference);
        let mut layout = self.stored.clone();
        let mut growth = LayoutChanges::default();
        let mut roots = model.global_elements.values();
        if roots.all(|&root| layout.extend(&model, root, reading.layout_rules(), &mut growth).is_ok()) {
            self.catalog.layout = layout;
            self.growth = growth;
        }
    }

    fn grow(&mut self, input: &InputFile, reading: &Reading) -> Result<CatalogGrowth, Box<Problem>> {
        if !reading.settings.needs_layout() {
            return self.add_roots(input, reading);
        }
        let grown = match self.xsd_model(input.inline_xsd.as_ref(), reading)? {
            Some(model) => {
                let roots = self.xsd_roots(input, model, reading)?;
                if roots.iter().all(|&root| self.covered.contains(&(address_of(model), root))) {
                    return Ok(CatalogGrowth::None);
                }
                self.extend(self.catalog.clone(), model, &roots, reading)
            }
            None => {
                self.check_roots(input, input.roots.iter().map(|root| &root.name), reading)?;
                let shapes =
                    input.scan.as_ref().and_then(|scan| self.catalog.shapes.extended_by(scan, &reading.inference));
                shapes.map_or(Ok(CatalogGrowth::None), |shapes| self.extend_for_shapes(shapes, reading))
            }
        };
        let located = |violation: Violation| {
            input.roots.first().map_or(violation.clone().of_file(), |root| root.problem(violation))
        };
        Ok(grown.map_err(located)?)
    }

    /// The roots of the XSD that the layout must cover for a file.
    fn xsd_roots(&self, input: &InputFile, model: &Model, reading: &Reading) -> Result<Vec<ElementId>, Box<Problem>> {
        let declared = |root: &Root| {
            let name = &root.name;
            let element = model.global_element(&name.namespace, &name.local, reading.settings.ignore_namespaces);
            element.ok_or_else(|| Box::new(root.problem(Shredder::undeclared_root(model, name))))
        };
        let mut roots: Vec<ElementId> = input.roots.iter().map(declared).collect::<Result<_, _>>()?;
        self.check_roots(input, roots.iter().map(|&root| &model.element(root).name), reading)?;
        // A table's column types must not depend on which of its roots happens to come first.
        if reading.settings.keys().name.is_some() {
            roots.extend(super::feed_check::mapped_roots(&reading.mapped_roots, model));
        }
        Ok(roots)
    }

    fn extend_for_shapes(&mut self, shapes: Shapes, reading: &Reading) -> Result<CatalogGrowth, Violation> {
        let model = shapes.model(&reading.inference);
        // An element type that has grown may appear under any of the roots.
        let roots: Vec<ElementId> = model.global_elements.values().copied().collect();
        self.extend(FeedCatalog { layout: self.catalog.layout.clone(), shapes }, &model, &roots, reading)
    }

    /// Extends the layout of `catalog` for the roots, and on success makes it the draft's catalog.
    fn extend(
        &mut self,
        mut catalog: FeedCatalog,
        model: &Model,
        roots: &[ElementId],
        reading: &Reading,
    ) -> Result<CatalogGrowth, Violation> {
        let mut growth = LayoutChanges::default();
        for &root in roots.iter().collect::<IndexSet<&ElementId>>() {
            catalog.layout.extend(model, root, reading.layout_rules(), &mut growth)?;
        }
        let has_grown = catalog.layout != self.catalog.layout;
        self.catalog = catalog;
        // A column that this draft has added holds no values, so its promotion is no drift.
        let was_stored = |promotion: &Promotion| {
            let element = &self.catalog.layout.tables[promotion.child].element;
            let parent = self.stored.tables.get(promotion.parent);
            parent.is_some_and(|parent| parent.column(Some(element), &ElementPart::Text).is_some())
        };
        self.growth.promotions.extend(growth.promotions.into_iter().filter(was_stored));
        self.growth.retyped |= growth.retyped;
        self.covered.extend(roots.iter().map(|&root| (address_of(model), root)));
        Ok(if has_grown { CatalogGrowth::Layout } else { CatalogGrowth::Shapes })
    }

    /// Adds a file's roots to a feed that needs no other layout.
    fn add_roots(&mut self, input: &InputFile, reading: &Reading) -> Result<CatalogGrowth, Box<Problem>> {
        let model = self.xsd_model(input.inline_xsd.as_ref(), reading)?;
        let declared = |Root { name, .. }: &Root| {
            let model = model?;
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
                let extended = layout.extend(&model, element, reading.layout_rules(), &mut LayoutChanges::default());
                extended.map_err(|violation| root.problem(violation))?;
            }
        }
        Ok(if layout.roots.len() > known { CatalogGrowth::Layout } else { CatalogGrowth::None })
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
        let is_loose = reading.settings.ignore_namespaces && !reading.settings.has_xsd();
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

/// Identifies the model of an XSD, which lives as long as the run.
fn address_of(model: &Model) -> usize {
    std::ptr::from_ref(model).addr()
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
    } else if !reading.settings.has_xsd() {
        "--ignore-namespaces loads it into the same tables; --name with a new name gives it tables of its own"
            .to_owned()
    } else {
        "--name with a new name gives it tables of its own".to_owned()
    };
    Violation::new("root", message).hint(hint)
}

/// The layout that a new feed would have once it had loaded these files.
pub fn layout_of(reading: &Reading, files: &[Input]) -> Result<Layout> {
    let mut draft = CatalogDraft::new(FeedCatalog::default(), reading);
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
    draft.into_layout(reading)
}
