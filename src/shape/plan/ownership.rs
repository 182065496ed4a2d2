//! Settles whose a written table is: ours, to be made to measure, or the user's, to be filled as it stands.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use super::columns::Mapped;
use super::existing::find_column;
use super::written::Planner;
use super::{Existing, Input, Mode, Owner, Source, TablePlan, UserTable};
use crate::error::Result;
use crate::problem::Quoted;
use crate::shape::feed::TableSection;
use crate::shape::layout::{MAX_NAME_BYTES, is_reserved_column};
use crate::shape::table::{ForeignKey, Table, TableName, TableSpec};
use crate::value::ColumnType;

/// A merge reads all of a row in one query, and PostgreSQL returns at most 1,664 columns.
const MAX_COLUMNS: usize = 1600;
const HISTORY: &str = "_history";

impl Planner<'_> {
    /// Gives the columns the names and types that the user's table has, if it is one.
    /// Returns those of an element's own that it has no place for.
    pub(super) fn fit_to_user_table(&self, existing: &Existing, columns: &mut Vec<Mapped>) -> Result<Vec<Mapped>> {
        let Existing::Users(UserTable { part, .. }) = existing else { return Ok(Vec::new()) };
        // What it has no column for is reported as unmapped, if it holds data.
        let is_spare = |mapped: &mut Mapped| {
            !mapped.is_listed
                && !find_column(&part.name, &part.columns, mapped.column.name()).is_ok_and(|own| !own.is_generated)
        };
        let spare = columns.extract_if(.., is_spare).collect();
        for mapped in columns {
            let stored = find_column(&part.name, &part.columns, mapped.column.name());
            mapped.adopt(stored.map_err(|reason| {
                self.file.error(mapped.span.clone(), format!("{reason} (xmlstage did not make it, so never alters it)"))
            })?);
        }
        Ok(spare)
    }

    /// Gives a table its owner and its history. `mapped` are its columns.
    pub(super) fn settle_owner(
        &mut self,
        plan: &mut TablePlan,
        title: Range<usize>,
        section: &TableSection,
        existing: Existing,
        mapped: &[Mapped],
    ) -> Result<()> {
        let name = &plan.name;
        let file = self.file;
        let wrong = |reason: String| file.error(title.clone(), reason);
        if mapped.len() > MAX_COLUMNS {
            return Err(wrong(format!(
                "{name} has {} columns; the limit for a written table is {MAX_COLUMNS}",
                mapped.len()
            )));
        }
        let mut seen = HashSet::new();
        if let Some(twice) = mapped.iter().find(|mapped| !seen.insert(mapped.column.name().to_lowercase())) {
            return Err(file.error(
                twice.span.clone(),
                format!(
                    "the column {} is mapped twice, if letter case is ignored; give each its own name in columns",
                    twice.column.name()
                ),
            ));
        }
        if !matches!(existing, Existing::Users(_)) {
            self.check_part_names(&plan.name, title.clone(), matches!(existing, Existing::Unknown))?;
        }
        match existing {
            Existing::OtherFeeds(feed, _) => {
                return Err(wrong(format!(
                    "the table {} belongs to the feed {feed}; --name {feed} loads into that feed",
                    plan.name
                )));
            }
            Existing::Users(table) => {
                plan.owner = Owner::User(table);
                let is_unseen = |input: &Input| input.rows.selection.as_ref().is_some_and(|own| own.spots.is_empty());
                let knows_columns = !section.takes_all_columns() || !plan.inputs.iter().all(is_unseen);
                check_user_table(plan, knows_columns).map_err(wrong)?;
            }
            existing => {
                if !matches!(existing, Existing::Unknown) {
                    self.check_table_name(&plan.name).map_err(wrong)?;
                    for each in mapped.iter().filter(|each| each.is_listed || file.is_for_sync()) {
                        check_column_name(each.column.name())
                            .map_err(|reason| file.error(each.span.clone(), reason))?;
                    }
                }
                self.check_stored(plan, matches!(existing, Existing::Ours { has_rows: true, .. })).map_err(wrong)?;
                if let Existing::Ours { table, .. } = &existing {
                    check_order(plan, table).map_err(wrong)?;
                }
                plan.owner = Owner::Ours(self.spec(plan));
            }
        }
        if let Some(history) = section.history.as_ref().filter(|wanted| *wanted.get_ref()) {
            plan.history = Some(self.history(plan, history.span())?);
            plan.is_referred_to = true;
        }
        Ok(())
    }

    fn check_table_name(&self, table: &TableName) -> Result<(), String> {
        let (name, longest) = (&table.name, MAX_NAME_BYTES - "__99".len());
        let is_staging = |name: &str| self.layout.staging_names().any(|own| own == name) || name.starts_with("stg_");
        if name.len() > longest
            || !is_plain_name(name)
            || table.schema.as_ref().is_some_and(|schema| !is_plain_name(schema))
        {
            Err(format!(
                "{} cannot name a table: it must have 1 to {longest} bytes, and no control characters or spaces at its ends",
                Quoted(name)
            ))
        } else if is_staging(name)
            || ["xmlstage_", "sqlite_"].iter().any(|start| name.to_lowercase().starts_with(start))
        {
            Err(format!("the name {} is kept for staging or bookkeeping tables", Quoted(name)))
        } else if self
            .tables
            .iter()
            .any(|other| other.name.to_string().to_lowercase() == table.to_string().to_lowercase())
        {
            Err(format!("the feed has two tables named {}", Quoted(name)))
        } else {
            Ok(())
        }
    }

    /// The parts of a split table of ours are named `NAME__2`, `NAME__3` and so on, so no other table may be.
    fn check_part_names(&mut self, table: &TableName, title: Range<usize>, is_unknown: bool) -> Result<()> {
        let file = self.file;
        let refusal = |part: &TableName, whole: &TableName| {
            format!("the name {part} is kept for a part of the table {whole}; give one of the two another name")
        };
        let whole_of = |name: &TableName| {
            let (whole, number) = name.name.rsplit_once("__")?;
            let is_part = number.parse::<usize>().is_ok_and(|own| own >= 2 && own.to_string() == number);
            is_part.then(|| TableName { schema: name.schema.clone(), name: whole.to_owned() })
        };
        let is_own = |whole: &TableName| {
            [table.clone(), table.with_suffix(HISTORY)]
                .iter()
                .any(|own| own.to_string().eq_ignore_ascii_case(&whole.to_string()))
        };
        for other in file.tables().keys() {
            let part = TableName::parse(other.get_ref());
            if let Some(whole) = whole_of(&part).filter(is_own) {
                return Err(file.error(other.span(), refusal(&part, &whole)));
            }
        }
        if is_unknown {
            return Ok(());
        }
        if let Some(whole) = whole_of(table)
            && matches!(self.database.table(&whole)?, Existing::Ours { .. })
        {
            return Err(file.error(title, refusal(table, &whole)));
        }
        let second = table.part(1);
        if self.layout.main_tables.contains_key(&second.to_string())
            && matches!(self.database.table(&second)?, Existing::Ours { .. })
        {
            return Err(file.error(title, refusal(&second, table)));
        }
        Ok(())
    }

    /// A dimension's rows are known by their checksums alone, so nothing may change those.
    fn check_stored(&mut self, plan: &TablePlan, has_rows: bool) -> Result<(), String> {
        let columns = plan
            .columns
            .iter()
            .map(|column| (column.name().to_owned(), (column.stored.column_type, column.is_checksummed)));
        let planned: Option<BTreeMap<String, (ColumnType, bool)>> =
            matches!(plan.mode, Mode::Dimension).then(|| columns.collect());
        let entry = self.layout.main_tables.entry(plan.name.to_string()).or_default();
        let stored = std::mem::replace(&mut entry.dimension, planned.clone());
        let Some(planned) = planned.filter(|_| has_rows) else { return Ok(()) };
        let refusal = |change: String| {
            Err(format!(
                "{change}, which would change the checksums of the dimension {}; load into a table with a new name",
                plan.name
            ))
        };
        let Some(stored) = stored else { return refusal("the table was filled in another mode".to_owned()) };
        for (name, (old, was_checksummed)) in stored {
            let is_alike = |new: ColumnType| {
                new == old || (new.is_text() && old.is_text()) || (new.is_exact_number() && old.is_exact_number())
            };
            match planned.get(&name) {
                // It comes and goes with on_unknown, and is NULL whenever it is not there.
                None if name.ends_with("_extra") => {}
                None => return refusal(format!("the column {name} would be removed or renamed")),
                Some(&(new, _)) if !is_alike(new) => {
                    return refusal(format!("the column {name} would go from {old} to {new}"));
                }
                Some(&(_, is_checksummed)) if is_checksummed != was_checksummed => {
                    return refusal(format!("ignore_changes would change for the column {name}"));
                }
                Some(_) => {}
            }
        }
        Ok(())
    }

    fn parent_column(&self, plan: &TablePlan) -> Option<(String, ColumnType)> {
        Some(("_parent_id".to_owned(), self.tables[plan.parent()?].id()?.column_type))
    }

    fn spec(&self, plan: &TablePlan) -> TableSpec {
        let system =
            |name: &str, column_type: ColumnType, applies: bool| applies.then(|| (name.to_owned(), column_type));
        let parent = self.parent_column(plan);
        let first = [
            system("_id", ColumnType::BigInt, true),
            parent.clone(),
            system("_load_id", ColumnType::BigInt, true),
            system("_pos", ColumnType::Integer, parent.is_some()),
            system(
                "_hash",
                ColumnType::Checksum,
                matches!(plan.mode, Mode::Upsert { .. } | Mode::Dimension | Mode::Child { .. }),
            ),
            system("_deleted_at", ColumnType::Timestamp, plan.marks_deletion()),
        ];
        let own = plan.columns.iter().map(|column| (column.name().to_owned(), column.stored.column_type));
        let mut spec = TableSpec::new(plan.name.clone(), first.into_iter().flatten().chain(own).collect());
        let names = |columns: &[usize]| {
            columns.iter().map(|&index| plan.columns[index].name().to_owned()).collect::<Vec<String>>()
        };
        let mut pointers: Vec<(String, usize)> =
            plan.parent().map(|parent| ("_parent_id".to_owned(), parent)).into_iter().collect();
        pointers.extend(plan.columns.iter().filter_map(|column| Some((column.name().to_owned(), column.refers_to?))));
        spec.indexes = match plan.mode {
            Mode::Dimension => vec![vec!["_hash".to_owned()]],
            Mode::Upsert { .. } => vec![names(plan.key())],
            _ => Vec::new(),
        };
        let by_scope = names(plan.scope());
        spec.indexes.extend((!by_scope.is_empty() && !names(plan.key()).starts_with(&by_scope)).then_some(by_scope));
        spec.indexes.extend(
            plan.watermark().into_iter().flat_map(|watermark| names(&watermark.columns)).map(|column| vec![column]),
        );
        if plan.parent().is_some() {
            // With the parent alone, finding each of its keyed children would read all of them.
            spec.indexes.push([vec!["_parent_id".to_owned()], names(plan.key())].concat());
        }
        let references = pointers.iter().filter(|(column, _)| column != "_parent_id");
        spec.indexes.extend(references.map(|(column, _)| vec![column.clone()]));
        let declared = pointers.into_iter().filter(|_| self.settings.foreign_keys);
        spec.foreign_keys = declared
            .filter_map(|(column, target)| {
                Some(ForeignKey {
                    column,
                    table: self.tables[target].name.clone(),
                    key: self.tables[target].id()?.name,
                })
            })
            .collect();
        spec
    }

    fn history(&mut self, plan: &TablePlan, span: Range<usize>) -> Result<TableSpec> {
        let (name, file) = (plan.name.with_suffix(HISTORY), self.file);
        let id = plan.id().ok_or_else(|| {
            file.error(span.clone(), format!("history needs {} to have a primary key of one column", plan.name))
        })?;
        let is_taken = matches!(self.database.table(&name)?, Existing::Users(_) | Existing::OtherFeeds(..))
            || file.tables().contains_key(name.to_string().as_str());
        if is_taken || name.name.len() > MAX_NAME_BYTES {
            return Err(file.error(span, format!("history needs the name {name}, which is taken or too long")));
        }
        let own = plan.columns.iter().map(|column| (column.name().to_owned(), column.stored.column_type));
        let system = [
            ("_load_id", ColumnType::BigInt),
            ("_valid_from", ColumnType::Timestamp),
            ("_valid_to", ColumnType::Timestamp),
        ];
        let first = std::iter::once(("_id".to_owned(), id.column_type))
            .chain(self.parent_column(plan).filter(|_| plan.user_table().is_none()));
        let columns =
            first.chain(system.map(|(name, column_type)| (name.to_owned(), column_type))).chain(own).collect();
        Ok(TableSpec { has_primary_key: false, indexes: vec![vec!["_id".to_owned()]], ..TableSpec::new(name, columns) })
    }
}

/// A column whose types disagree becomes text, in which "10" comes before "9".
fn check_order(plan: &TablePlan, stored: &Table) -> Result<(), String> {
    let ordering = plan.version().iter().chain(plan.watermark().into_iter().flat_map(|watermark| &watermark.columns));
    let mut pairs =
        ordering.filter_map(|&index| Some((&plan.columns[index].stored, stored.column(plan.columns[index].name())?)));
    match pairs.find(|(new, old)| old.column_type.widen(new.column_type).is_text()) {
        Some((new, old)) => Err(format!(
            "{}.{} is stored as {}, so it cannot order rows as {}; map the value to a column with a new name",
            plan.name, old.name, old.column_type, new.column_type
        )),
        None => Ok(()),
    }
}

fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && name.trim() == name && !name.contains(|c: char| c.is_control() || c > '\u{FFFF}')
}

fn check_column_name(name: &str) -> Result<(), String> {
    if name.starts_with('_') || is_reserved_column(&name.to_lowercase()) {
        return Err(format!("the column name {} is kept for xmlstage or the database", Quoted(name)));
    }
    match name.len() <= MAX_NAME_BYTES && is_plain_name(name) {
        true => Ok(()),
        false => Err(format!(
            "{} cannot name a column: it must have 1 to {MAX_NAME_BYTES} bytes, with no control characters, no emoji and no spaces at its ends; \
             columns can give it another name",
            Quoted(name)
        )),
    }
}

/// A table that takes all of its element does not know its columns until a file has had that.
fn check_user_table(plan: &mut TablePlan, knows_columns: bool) -> Result<(), String> {
    let (Owner::User(table), name) = (&plan.owner, &plan.name) else { return Ok(()) };
    if plan.columns.is_empty() && knows_columns {
        return Err(format!("no column of the table {name} is named like a part of the element; list the columns"));
    }
    if let Some(column) =
        table.unfilled(|column| plan.columns.iter().any(|mapped| mapped.name() == column)).filter(|_| knows_columns)
    {
        return Err(format!("the column {name}.{column} is NOT NULL and has no default, but nothing is mapped to it"));
    }
    if let Some(column) = plan.columns.iter().find(|column| column.stored.is_generated) {
        return Err(format!("the database always generates {name}.{}, so nothing can be mapped to it", column.name()));
    }
    if plan.marks_deletion()
        && table.part.column("_deleted_at").is_none_or(|column| column.column_type != ColumnType::Timestamp)
    {
        return Err(format!(
            "a soft delete needs a timestamp column _deleted_at in {name}, which xmlstage did not make and never alters"
        ));
    }
    if plan.delete_missing().is_some() && plan.key().is_empty() && table.id().is_none() {
        return Err(format!("delete_missing needs a key, or a primary key of one column in {name}"));
    }
    if let Mode::Child { parent, link, .. } = &mut plan.mode {
        // Of several that point upwards, the nearest is the parent.
        let levels_up = |input: &Input, column: usize| match &input.sources[column] {
            Source::Reference(link, _) => link.element.selector.as_ref()?.expression.levels_up(),
            _ => None,
        };
        let candidates = (0..plan.columns.len()).filter(|&column| plan.columns[column].refers_to == Some(*parent));
        let ranked = candidates.filter_map(|column| {
            let levels: Option<usize> = plan.inputs.iter().map(|input| levels_up(input, column)).sum();
            Some((levels? == 0, levels?, column))
        });
        *link = ranked.min().map(|(.., column)| column);
        if link.is_none() {
            return Err(format!(
                "the table {name} needs a column that points at its parent's row, as in {{ ref = \"PARENT\", at = \"..\" }}"
            ));
        }
    }
    Ok(())
}
