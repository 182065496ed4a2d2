//! The `[tables]` of a feed file, checked against the layout and the database, as a plan.

use std::ops::Range;

use indexmap::{IndexMap, IndexSet};
use toml::Spanned;

use super::columns::{Mapped, Unfinished};
use super::path::{Move, NameTest, Path, leads_to};
use super::resolve::{Miss, Place, Resolver};
use super::streams::{self, Draft};
use super::{ColumnPlan, Database, Existing, Mode, Owner, Plan, Route, Source, TablePlan};
use crate::error::{Error, Result};
use crate::problem::{Quoted, suggestion};
use crate::shape::feed::{ColumnOptions, DeleteMissing, FeedFile, Settings, TableSection};
use crate::shape::layout::Layout;
use crate::shape::table::{StoredColumn, TableName, TableSpec};
use crate::value::{Capacity, ColumnType, Converter};

/// One of a table's `from` paths, found in the layout.
pub(super) struct Element {
    /// The path as the feed has it.
    pub from: String,
    pub route: Route,
    pub place: Place,
    pub names: Vec<NameTest>,
}

pub(super) struct Planner<'a> {
    pub layout: &'a mut Layout,
    pub settings: &'a Settings,
    pub file: &'a FeedFile,
    pub database: &'a mut dyn Database,
    pub converter: Converter,
    /// The layout is all that the XSD allows, so a path that is not in it is a mistake.
    pub is_strict: bool,
    /// The table being planned may turn out to be the user's, whose column types are not known yet.
    pub is_provisional: bool,
    pub tables: Vec<TablePlan>,
    /// The names along each `from` of each table planned so far, and of the one being planned.
    pub from_paths: Vec<Vec<Vec<NameTest>>>,
    pub current_paths: Vec<Vec<NameTest>>,
    unmatched: Vec<String>,
}

/// The local names of the roots that the feed's tables take rows from, and a place where each is written.
pub fn root_names(file: &FeedFile) -> IndexMap<String, Range<usize>> {
    let root = |from: &String| {
        Some(Path::parse(from, file).ok().filter(|path| path.is_absolute)?.elements(&[])?.first()?.local.clone())
    };
    let sections = file.tables().values();
    sections.flat_map(|section| section.paths().iter().filter_map(root).map(|name| (name, section.origin()))).collect()
}

/// Generated columns are given their names in `layout`.
pub fn written_plan(
    layout: &mut Layout,
    settings: &Settings,
    database: &mut dyn Database,
    is_strict: bool,
) -> Result<Plan> {
    let file = &settings.file;
    let converter = Converter { zone: settings.zone.clone(), capacity: Capacity::UNLIMITED };
    let (tables, from_paths, current_paths, unmatched) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let mut planner = Planner {
        layout,
        settings,
        file,
        database,
        converter,
        is_strict,
        is_provisional: false,
        tables,
        from_paths,
        current_paths,
        unmatched,
    };
    let mut order = IndexSet::new();
    file.tables().keys().try_for_each(|name| sort(file, name, &mut Vec::new(), &mut order))?;
    for (name, section) in order.into_iter().filter_map(|index| file.tables().get_index(index)) {
        let table = planner.table(name, section)?;
        planner.tables.push(table);
        planner.from_paths.push(std::mem::take(&mut planner.current_paths));
    }
    let families = planner.families()?;
    let is_audited = file.tables().values().any(|section| section.changes.is_some());
    if settings.stored.since.is_some() && !is_audited && planner.tables.iter().all(|table| table.watermark().is_none())
    {
        return Err(Error::Usage("--since: no table of this feed has a watermark".to_owned()));
    }
    Ok(Plan { tables: planner.tables, unmatched: planner.unmatched, families })
}

/// Puts a table into `order` after those that it rests on. `above` are the tables that wait for it.
fn sort<'f>(
    file: &'f FeedFile,
    name: &Spanned<String>,
    above: &mut Vec<&'f str>,
    order: &mut IndexSet<usize>,
) -> Result<()> {
    let Some((index, own, section)) =
        file.tables().get_full(name.get_ref().as_str()).filter(|(index, ..)| !order.contains(index))
    else {
        return Ok(());
    };
    if above.contains(&own.get_ref().as_str()) {
        return Err(file.error(
            name.span(),
            format!("tables cannot rest on one another in a circle: {} -> {}", above.join(" -> "), own.get_ref()),
        ));
    }
    above.push(own.get_ref());
    let mut needs: Vec<Spanned<String>> = section.parent.iter().cloned().collect();
    for column in section.columns.iter().flat_map(|columns| columns.values()) {
        let options: &ColumnOptions = &column.get_ref().0;
        let nested = options.matches.iter().flatten().filter_map(|(_, key)| key.0.reference.as_ref());
        let tables =
            options.reference.iter().chain(nested).chain(options.lookup.iter().filter(|&table| table != own.get_ref()));
        needs.extend(tables.map(|table| Spanned::new(column.span(), table.clone())));
    }
    needs.iter().try_for_each(|needed| sort(file, needed, above, order))?;
    above.pop();
    order.insert(index);
    Ok(())
}

impl Planner<'_> {
    pub fn has_xsd(&self) -> bool {
        !self.settings.keys().xsd.is_empty()
    }

    fn table(&mut self, title: &Spanned<String>, section: &TableSection) -> Result<TablePlan> {
        let name = TableName::parse(title.get_ref());
        let existing = self.database.table(&name)?;
        self.is_provisional = matches!(existing, Existing::Unknown);
        let is_sourced = self.file.is_for_sync();
        let elements = if is_sourced { Vec::new() } else { self.elements(section)? };
        let mut columns = match section.columns {
            None if is_sourced => {
                self.all_source_columns(&name, title.span(), matches!(existing, Existing::Users(_)))?
            }
            _ => self.columns(&name, title.span(), section, &elements)?,
        };
        let spare_columns = self.fit_to_user_table(&existing, section, &mut columns)?;
        if let Some(parent) = section.parent.as_ref().filter(|_| is_sourced) {
            return Err(self.file.error(parent.span(), "parent is for XML; a lookup links the tables of a sync"));
        }
        let parent = section.parent.as_ref().map(|parent| self.parent(parent)).transpose()?;
        let mode = self.mode(section, parent, &mut columns)?;
        let inputs = if is_sourced {
            vec![self.source_input(&name, &columns)?]
        } else {
            let draft = Draft { name: &name, columns: &columns, spare_columns: &spare_columns, parent };
            elements.iter().enumerate().map(|(index, element)| self.element_input(&draft, index, element)).collect()
        };
        self.check_references(&mode, &columns)?;
        let mut table = TablePlan {
            owner: Owner::Ours(TableSpec::new(name.clone(), Vec::new())),
            name,
            mode,
            columns: columns.iter().map(|mapped| mapped.column.clone()).collect(),
            inputs,
            roots: self.current_paths.iter().filter_map(|names| Some(names.first()?.local.clone())).collect(),
            history: None,
            is_referred_to: false,
            chunking: None,
        };
        self.settle_owner(&mut table, title.span(), section, existing, &columns)?;
        table.chunking = self.chunking(section)?;
        streams::add_scope_streams(&mut table);
        Ok(table)
    }

    fn elements(&mut self, section: &TableSection) -> Result<Vec<Element>> {
        let (mut elements, mut seen) = (Vec::new(), Vec::new());
        let wrong = |reason: String| self.file.error(section.origin(), reason);
        for text in section.paths() {
            let path = Path::parse(text, self.file).map_err(wrong)?;
            let names = path
                .elements(&[])
                .filter(|_| path.is_absolute && path.moves.iter().all(|step| matches!(step, Move::Child(..))));
            let names = names.ok_or_else(|| {
                wrong(format!("from must be an absolute element path such as /orders/order, not {}", Quoted(text)))
            })?;
            if seen.contains(&path.moves) {
                return Err(wrong(format!("from names {} twice", Quoted(text))));
            }
            let routes = Resolver { layout: self.layout }.routes(&path);
            let found = self.settle(vec![routes], section.origin())?.into_iter().flatten().flatten();
            elements.extend(found.map(|(route, place)| Element {
                from: path.text.clone(),
                route,
                place,
                names: names.clone(),
            }));
            self.current_paths.push(names);
            seen.push(path.moves);
        }
        if seen.is_empty() { Err(wrong("from is empty".to_owned())) } else { Ok(elements) }
    }

    /// Takes the outcome of a path for each input. With several inputs, it need be found in only one.
    pub fn settle<T>(&mut self, outcomes: Vec<Result<T, Miss>>, span: Range<usize>) -> Result<Vec<Option<T>>> {
        let is_found = outcomes.iter().any(Result::is_ok);
        let settle = |outcome: Result<T, Miss>| match outcome {
            Ok(found) => Ok(Some(found)),
            Err(Miss::Unknown(_)) if is_found => Ok(None),
            Err(Miss::Unknown(reason)) if !self.is_strict => {
                self.unmatched.push(format!("{}: in the files so far, {reason}", self.file.place(span.clone())));
                Ok(None)
            }
            Err(Miss::Unknown(reason) | Miss::Wrong(reason)) => Err(self.file.error(span.clone(), reason)),
        };
        outcomes.into_iter().map(settle).collect()
    }

    fn columns(
        &mut self,
        table: &TableName,
        title: Range<usize>,
        section: &TableSection,
        elements: &[Element],
    ) -> Result<Vec<Mapped>> {
        let Some(listed) = &section.columns else {
            let mut columns = self.folded(table, title.clone(), elements);
            self.check_folds(section, elements)?;
            // Until a file has had the element, all that is known of its columns is what the other keys name.
            let named = [&section.key, &section.scope, &section.version, &section.watermark, &section.ignore_changes]
                .into_iter()
                .flatten();
            let named: IndexSet<&String> =
                named.flat_map(|names| &names.get_ref().0).filter(|_| elements.is_empty()).collect();
            columns.extend(named.into_iter().map(|name| Mapped {
                column: ColumnPlan::new(name, ColumnType::Text),
                sources: Vec::new(),
                span: title.clone(),
            }));
            return Ok(columns);
        };
        let mut columns: Vec<Mapped> = Vec::new();
        // Lookups come last, so that one into this very table finds its columns.
        let mut order: Vec<_> = listed.iter().collect();
        order.sort_by_key(|(_, spec)| spec.get_ref().0.lookup.is_some());
        for (name, spec) in order {
            let own = Unfinished { name: table, columns: &columns };
            let mapped = self.mapped(name.get_ref(), &spec.get_ref().0, name.span(), elements, own)?;
            columns.push(mapped);
        }
        columns.sort_by_key(|mapped| mapped.span.start);
        if columns.is_empty() {
            Err(self.file.error(title, "columns is empty; leave it out to load all that folds into the element"))
        } else {
            Ok(columns)
        }
    }

    /// What a table that lists no columns cannot do without them.
    fn check_folds(&self, section: &TableSection, elements: &[Element]) -> Result<()> {
        let is_dimension =
            section.mode.as_ref().is_some_and(|mode| *mode.get_ref() == crate::shape::feed::ModeName::Dimension);
        for element in elements.iter().filter(|element| element.place.leaf.is_none()) {
            let edges = self
                .layout
                .folded_tables(element.route.table())
                .into_iter()
                .flat_map(|(_, table)| &self.layout.tables[table].children);
            for edge in edges {
                let child = &self.layout.tables[edge.table].element.local;
                let reason = match edge.folded {
                    Some(true) if edge.repeats => {
                        format!("<{child}> is folded into this table, but can now repeat; list the table's columns")
                    }
                    Some(false) if is_dimension => format!(
                        "a dimension must list its columns if its element has content that repeats or does not fold, as <{child}> does"
                    ),
                    _ => continue,
                };
                return Err(self.file.error(section.origin(), reason));
            }
        }
        Ok(())
    }

    /// An earlier table whose rows are pointed at, and the column that identifies them.
    pub fn referred(&mut self, name: &str, span: Range<usize>) -> Result<(usize, StoredColumn)> {
        let Some(index) = self.tables.iter().position(|table| table.name == TableName::parse(name)) else {
            let nearest = suggestion(name, self.file.tables().keys().map(|name| name.get_ref().as_str()));
            return Err(self.file.error(span, format!("this feed has no table {}{nearest}", Quoted(name))));
        };
        self.tables[index].is_referred_to = true;
        let id = self.tables[index].id().ok_or_else(|| {
            self.file
                .error(span, format!("the table {name} needs a primary key of one column for other rows to point at"))
        })?;
        Ok((index, id))
    }

    fn parent(&mut self, name: &Spanned<String>) -> Result<usize> {
        let (index, _) = self.referred(name.get_ref(), name.span())?;
        if matches!(self.tables[index].mode, Mode::Dimension) {
            return Err(self
                .file
                .error(name.span(), "a dimension is never a parent, since its rows are shared; point at it with ref"));
        }
        match self.current_paths.iter().all(|own| self.from_paths[index].iter().any(|outer| leads_to(outer, own))) {
            true => Ok(index),
            false => Err(self.file.error(
                name.span(),
                format!("this table's from must lie within the from of its parent, {}", name.get_ref()),
            )),
        }
    }

    /// Only its own children may point at a table whose rows can vanish, since only they vanish along.
    fn check_references(&self, mode: &Mode, columns: &[Mapped]) -> Result<()> {
        let lineage = |table: usize| std::iter::successors(Some(table), |&table| self.tables[table].parent());
        let ancestors: Vec<usize> =
            if let Mode::Child { parent, .. } = *mode { lineage(parent).collect() } else { Vec::new() };
        for (mapped, source) in
            columns.iter().flat_map(|mapped| mapped.sources.iter().map(move |source| (mapped, source)))
        {
            let Source::Reference(link, _) = source else { continue };
            let can_vanish = |table: usize| {
                matches!(self.tables[table].mode, Mode::Replace { .. })
                    || self.tables[table].delete_missing() == Some(DeleteMissing::Hard)
            };
            if lineage(link.table).any(can_vanish) && !ancestors.contains(&link.table) {
                let reason = format!(
                    "the rows of {} can be deleted, so only its own children may ref it; delete_missing = \"soft\" keeps them",
                    self.tables[link.table].name
                );
                return Err(self.file.error(mapped.span.clone(), reason));
            }
        }
        Ok(())
    }
}
