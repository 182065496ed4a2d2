//! The `[tables]` of a feed file, checked against the layout and the database, as a plan.

use std::ops::Range;

use indexmap::IndexSet;
use toml::Spanned;

use super::columns::Mapped;
use super::origins::{Bound, Origin};
use super::streams::Draft;
use super::{Database, Existing, Mode, Owner, Plan, Selection, Source, TablePlan, snapshots};
use crate::error::{Error, Result};
use crate::problem::{Quoted, suggestion};
use crate::shape::feed::{ColumnOptions, FeedFile, Settings, TableSection};
use crate::shape::layout::Layout;
use crate::shape::table::{StoredColumn, TableName, TableSpec};
use crate::value::{Capacity, Converter};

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
    pub unmatched: Vec<String>,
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
    let mut planner = Planner {
        layout,
        settings,
        file,
        database,
        converter,
        is_strict,
        is_provisional: false,
        tables: Vec::new(),
        unmatched: Vec::new(),
    };
    let mut order = IndexSet::new();
    file.tables().keys().try_for_each(|name| sort(file, name, &mut Vec::new(), &mut order))?;
    for (name, section) in order.into_iter().filter_map(|index| file.tables().get_index(index)) {
        let table = planner.table(name, section)?;
        planner.tables.push(table);
    }
    let families = planner.families()?;
    let is_audited = file.tables().values().any(|section| section.changes.is_some());
    if settings.stored.since.is_some() && !is_audited && planner.tables.iter().all(|table| table.watermark().is_none())
    {
        return Err(Error::Usage("--since: no table of this feed has a watermark".to_owned()));
    }
    let ignored = settings.ignored.iter().cloned().map(Selection::of).collect();
    Ok(Plan { tables: planner.tables, unmatched: planner.unmatched, families, ignored })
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
    for (_, column) in section.listed_columns().chain(section.deletes.iter().flat_map(|deletes| &deletes.key)) {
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

impl<'a> Planner<'a> {
    pub fn has_xsd(&self) -> bool {
        !self.settings.keys().xsd.is_empty()
    }

    fn table(&mut self, title: &Spanned<String>, section: &'a TableSection) -> Result<TablePlan> {
        let name = TableName::parse(title.get_ref());
        let existing = self.database.table(&name)?;
        self.is_provisional = matches!(existing, Existing::Unknown);
        let origins = self.origins(section.ways())?;
        let mut columns = self.columns(title, section, &origins, matches!(existing, Existing::Users(_)))?;
        let spare_columns = self.fit_to_user_table(&existing, &mut columns)?;
        self.add_lineage(&mut columns, &existing, origins.len(), title.span());
        let parent = section.parent.as_ref().map(|parent| self.parent(parent, &origins)).transpose()?;
        let mode = self.mode(section, parent, &mut columns)?;
        let requirements = self.requirements(section, &origins)?;
        let inputs = if self.file.is_for_sync() {
            vec![self.source_input(&name, &columns)?]
        } else {
            let (title, requirements) = (&name.to_string(), &requirements);
            self.element_inputs(
                &Draft { title, columns: &columns, spare_columns: &spare_columns, parent, requirements },
                &origins,
            )
        };
        self.check_references(&mode, &columns)?;
        let mut table = TablePlan {
            owner: Owner::Ours(TableSpec::new(name.clone(), Vec::new())),
            name,
            mode,
            columns: columns.iter().map(|mapped| mapped.column.clone()).collect(),
            inputs,
            announced_deletes: None,
            pages: None,
            former_key: None,
            snapshot_version: None,
            history: None,
            is_referred_to: false,
            chunking: None,
            max_deleted: section.max_deleted.as_ref().map(|limit| *limit.get_ref()),
            max_updated: section.max_updated.as_ref().map(|limit| *limit.get_ref()),
        };
        if let Some(deletes) = &section.deletes {
            self.add_deletes(&mut table, section, deletes, &columns)?;
        }
        self.settle_owner(&mut table, title.span(), section, existing, &columns)?;
        self.add_identity(&mut table, section)?;
        table.chunking = self.chunking(section)?;
        table.snapshot_version = snapshots::snapshot_version(&table);
        snapshots::add_scope_streams(&mut table);
        Ok(table)
    }

    /// A listed column takes the place of the one with its name among all the others.
    fn columns(
        &mut self,
        title: &Spanned<String>,
        section: &TableSection,
        origins: &[Origin<'_>],
        is_users: bool,
    ) -> Result<Vec<Mapped>> {
        let table = TableName::parse(title.get_ref());
        let mut columns = match (section.takes_all_columns(), self.file.is_for_sync()) {
            (true, true) => self.all_source_columns(&table, title.span(), is_users)?,
            (true, false) => self.folded_columns(&table, title.span(), section, origins)?,
            (false, _) => Vec::new(),
        };
        for listed in self.listed_columns(&table, section, origins)? {
            let is_overridden =
                |own: &&mut Mapped| !own.is_listed && own.column.name().eq_ignore_ascii_case(listed.column.name());
            match columns.iter_mut().find(is_overridden) {
                Some(own) => *own = listed,
                None => columns.push(listed),
            }
        }
        if columns.is_empty() && !section.takes_all_columns() {
            let reason = "columns is empty; leave it out to load all that folds into the element";
            return Err(self.file.error(title.span(), reason));
        }
        Ok(columns)
    }

    fn requirements(&mut self, section: &TableSection, origins: &[Origin<'_>]) -> Result<Vec<(String, Vec<Bound>)>> {
        if let Some(test) = section.require.values().next().filter(|_| self.file.is_for_sync()) {
            return Err(self.file.error(test.span(), "require is for XML"));
        }
        let tests = section.require.iter();
        tests.map(|(name, test)| Ok((name.clone(), self.bind(name, test.get_ref(), test.span(), origins)?))).collect()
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

    fn parent(&mut self, name: &Spanned<String>, origins: &[Origin<'_>]) -> Result<usize> {
        if self.file.is_for_sync() {
            return Err(self.file.error(name.span(), "parent is for XML; a lookup links the tables of a sync"));
        }
        let (index, _) = self.referred(name.get_ref(), name.span())?;
        if matches!(self.tables[index].mode, Mode::Dimension) {
            return Err(self
                .file
                .error(name.span(), "a dimension is never a parent, since its rows are shared; point at it with ref"));
        }
        let is_within = |origin: &Origin<'_>| {
            self.tables[index].patterns().any(|outer| origin.path.patterns.iter().any(|own| outer.may_enclose(own)))
        };
        match origins.iter().all(is_within) {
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
            let can_vanish = |table: usize| self.tables[table].removes_rows();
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
