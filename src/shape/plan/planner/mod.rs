//! Builds a [`Plan`] from the `[tables]` of a feed file, checking them against the layout and the database.

mod casts;
mod chosen_types;
mod chunking;
mod columns;
mod deletes;
mod deltas;
mod dependencies;
mod draft;
mod explorer;
mod folded;
mod followers;
mod identity;
mod lookup;
mod modes;
mod names;
mod origins;
mod ownership;
mod presence;
mod rows;
mod snapshots;
mod specs;
mod sql_source;
mod streams;
mod versions;

use std::collections::HashSet;
use std::ops::Range;

pub use chosen_types::{check_type_paths, choose_types};
use draft::{ColumnDraft, FromPath, Requirement, TableDraft};
pub use origins::RootNames;
use toml::Spanned;

use super::{
    ColumnPlan, ColumnSource, Database, ExistingTable, LINEAGE, Mode, Owner, PerColumn, Plan, RowSelection, TableId,
    TablePlan,
};
use crate::error::{Error, Result};
use crate::problem::{Quoted, suggestion};
use crate::read::model::Name;
use crate::shape::feed::{FeedFile, Settings, TableSection};
use crate::shape::layout::Layout;
use crate::table::{StoredColumn, TableName, TableSpec};
use crate::value::{Capacity, Converter};

struct Planner<'a> {
    layout: &'a mut Layout,
    settings: &'a Settings,
    file: &'a FeedFile,
    database: &'a mut dyn Database,
    converter: Converter,
    /// The layout covers all that the XSD allows, so a path that is not in the layout is an error.
    is_strict: bool,
    /// The table being planned may turn out to be a user table, whose column types are not known yet.
    is_provisional: bool,
    /// Under `rows`, the elements that can repeat at some place.
    repeating_names: HashSet<Name>,
    /// The tables that are planned so far.
    plan: Plan,
}

/// Plans the feed's `[tables]`. The names of generated columns are recorded in `layout`.
pub fn written_plan(
    layout: &mut Layout,
    settings: &Settings,
    database: &mut dyn Database,
    is_strict: bool,
) -> Result<Plan> {
    let file = &settings.file;
    let converter = Converter { zone: settings.zone.clone(), capacity: Capacity::UNLIMITED };
    let plan = Plan { ignored: settings.ignored.iter().cloned().map(RowSelection::of).collect(), ..Plan::default() };
    let repeating_names = if settings.has_rows() { layout.repeating_names() } else { HashSet::new() };
    let mut planner = Planner {
        layout,
        settings,
        file,
        database,
        converter,
        is_strict,
        is_provisional: false,
        repeating_names,
        plan,
    };
    let order = dependencies::table_order(file)?;
    for (name, section) in order.into_iter().filter_map(|index| file.tables().get_index(index)) {
        let table = planner.table(name, section)?;
        planner.plan.tables.push(table);
    }
    planner.check_child_counts()?;
    planner.add_families()?;
    let is_audited = file.tables().values().any(|section| section.changes.is_some());
    let has_watermark = planner.plan.tables.iter().any(|table| table.watermark().is_some());
    if settings.stored.since.is_some() && !is_audited && !has_watermark {
        return Err(Error::Usage("--since: no table of this feed has a watermark".to_owned()));
    }
    Ok(planner.plan)
}

impl<'a> Planner<'a> {
    fn table(&mut self, title: &Spanned<String>, section: &'a TableSection) -> Result<TablePlan> {
        let name = self.layout.qualified(title.get_ref());
        let existing = self.database.table(&name)?;
        let is_user_table = matches!(existing, ExistingTable::User(_));
        self.is_provisional = matches!(existing, ExistingTable::Unknown);
        let origins = self.origins(section.row_paths())?;
        let mut columns = self.columns(&name, title.span(), section, &origins, is_user_table)?;
        self.add_bound_columns(section, &existing, &mut columns, origins.len())?;
        let spare_columns = &self.fit_to_user_table(&existing, &mut columns)?;
        self.add_lineage(&mut columns, is_user_table, origins.len(), title.span());
        let parent = section.parent.as_ref().map(|parent| self.parent(parent, &origins)).transpose()?;
        let mode = self.mode(section, parent, &mut columns)?;
        let followers = self.link_facts(section, &mode, &mut columns)?;
        let requirements = &self.requirements(section, &origins)?;
        let inputs = if self.file.is_for_sync() {
            vec![self.source_input(&name, &columns)?]
        } else {
            let draft = TableDraft { title: name.to_string(), columns: &columns, spare_columns, parent, requirements };
            self.element_inputs(&draft, &origins)
        };
        self.check_references(parent, &columns)?;
        let mut table = TablePlan {
            owner: Owner::Managed(TableSpec::new(name.clone(), Vec::new())),
            name,
            mode,
            columns: columns.iter().map(|draft| draft.column.clone()).collect(),
            inputs,
            announced_deletes: None,
            pages: None,
            former_key: None,
            snapshot_version: None,
            snapshot_test: None,
            followers,
            history: None,
            is_referred_to: false,
            chunking: None,
            max_deleted: section.max_deleted.as_ref().map(|limit| *limit.get_ref()),
            max_updated: section.max_updated.as_ref().map(|limit| *limit.get_ref()),
        };
        self.add_partial(&mut table, section, &origins)?;
        if let Some(deletes) = &section.deletes {
            self.add_deletes(&mut table, section, deletes, &columns)?;
        }
        self.assign_owner(&mut table, title.span(), section, existing, &columns)?;
        self.add_identity(&mut table, section)?;
        table.chunking = self.chunking(section)?;
        table.snapshot_version = snapshots::snapshot_version(&table);
        snapshots::add_scope_streams(&mut table);
        self.add_snapshot_test(&mut table, section)?;
        self.check_versions(&table, title.span(), section)?;
        Ok(table)
    }

    /// The generated and the listed columns. A listed column replaces the generated column of the same name.
    fn columns(
        &mut self,
        table: &TableName,
        title: Range<usize>,
        section: &TableSection,
        origins: &[FromPath<'_>],
        is_user_table: bool,
    ) -> Result<PerColumn<ColumnDraft>> {
        let mut columns = match (section.takes_all_columns(), self.file.is_for_sync()) {
            (true, true) => self.all_source_columns(table, title.clone(), is_user_table)?,
            (true, false) if self.settings.has_rows() => self.row_columns(table, title.clone(), section, origins)?,
            (true, false) => self.folded_columns(table, title.clone(), section, origins)?,
            (false, _) => Vec::new(),
        };
        for listed in self.listed_columns(table, section, origins)? {
            let mut generated = columns.iter_mut().filter(|draft| !draft.is_listed);
            match generated.find(|draft| draft.column.name().eq_ignore_ascii_case(listed.column.name())) {
                Some(draft) => *draft = listed,
                None => columns.push(listed),
            }
        }
        if columns.is_empty() && !section.takes_all_columns() {
            let reason = "columns is empty; leave it out to load all that folds into the element";
            return Err(self.file.error(title, reason));
        }
        Ok(columns.into())
    }

    /// Adds the columns of `lineage = true`, and excludes every lineage column from the checksum.
    fn add_lineage(
        &self,
        columns: &mut PerColumn<ColumnDraft>,
        is_user_table: bool,
        inputs: usize,
        span: Range<usize>,
    ) {
        if self.settings.has_lineage && !is_user_table {
            for (name, column_type, meta) in LINEAGE {
                let sources = vec![ColumnSource::Meta(meta); inputs];
                columns.push(ColumnDraft::new(ColumnPlan::new(name, column_type), sources, span.clone()));
            }
        }
        for draft in columns.iter_mut().filter(|draft| draft.sources.iter().any(ColumnSource::is_lineage)) {
            draft.column.is_checksummed = false;
        }
    }

    fn requirements(&mut self, section: &TableSection, origins: &[FromPath<'_>]) -> Result<Vec<Requirement>> {
        let mut requirements = Vec::new();
        for (name, test) in &section.require {
            if self.file.is_for_sync() {
                return Err(self.file.error(test.span(), "require is for XML"));
            }
            let tests = self.bind(name, test.get_ref(), test.span(), origins)?;
            requirements.push(Requirement { name: name.clone(), tests });
        }
        Ok(requirements)
    }

    /// Marks an earlier table as referenced, and returns it with the column that identifies its rows.
    fn refer_to(&mut self, name: &str, span: Range<usize>) -> Result<(TableId, StoredColumn)> {
        let Some(table) = self.plan.tables.position(|table| table.name == self.layout.qualified(name)) else {
            let nearest = suggestion(name, self.file.tables().keys().map(|name| name.get_ref().as_str()));
            return Err(self.file.error(span, format!("this feed has no table {}{nearest}", Quoted(name))));
        };
        self.plan.tables[table].is_referred_to = true;
        let Some(id) = self.plan.tables[table].id() else {
            let reason = format!("the table {name} needs a primary key of one column for other rows to point at");
            return Err(self.file.error(span, reason));
        };
        Ok((table, id))
    }

    fn parent(&mut self, name: &Spanned<String>, origins: &[FromPath<'_>]) -> Result<TableId> {
        if self.file.is_for_sync() {
            return Err(self.file.error(name.span(), "parent is for XML; a lookup links the tables of a sync"));
        }
        let (id, _) = self.refer_to(name.get_ref(), name.span())?;
        let parent = &self.plan.tables[id];
        if matches!(parent.mode, Mode::Dimension) {
            let reason = "a dimension is never a parent, since its rows are shared; point at it with ref";
            return Err(self.file.error(name.span(), reason));
        }
        if !origins.iter().all(|origin| parent.patterns().any(|outer| origin.may_be_within(outer))) {
            let reason = format!("this table's from must lie within the from of its parent, {}", name.get_ref());
            return Err(self.file.error(name.span(), reason));
        }
        Ok(id)
    }

    /// Only descendants may reference a table whose rows can be deleted, since only they are deleted with those rows.
    fn check_references(&self, parent: Option<TableId>, columns: &PerColumn<ColumnDraft>) -> Result<()> {
        let plan = &self.plan;
        let ancestors: Vec<TableId> = parent.into_iter().flat_map(|parent| plan.self_and_ancestors(parent)).collect();
        for draft in columns {
            for target in draft.sources.iter().filter_map(ColumnSource::referenced_table) {
                if plan.is_versioned(target) && parent != Some(target) {
                    let reason = format!(
                        "a late file can split or merge the versions in {}, so only the rows directly below may ref it; \
                         a lookup with as_of follows such changes",
                        plan.tables[target].name
                    );
                    return Err(self.file.error(draft.span.clone(), reason));
                }
                let loses_rows = plan.self_and_ancestors(target).any(|table| plan.tables[table].removes_rows());
                if loses_rows && !ancestors.contains(&target) {
                    let reason = format!(
                        "the rows of {} can be deleted, so only its own children may ref it; delete_missing = \"soft\" keeps them",
                        plan.tables[target].name
                    );
                    return Err(self.file.error(draft.span.clone(), reason));
                }
            }
        }
        Ok(())
    }

    /// Whether the element of the layout table `child` can repeat within the element of `parent`.
    fn can_repeat(&self, parent: usize, child: usize) -> bool {
        self.layout.tables[parent].children.iter().any(|edge| edge.table == child && edge.repeats)
    }
}
