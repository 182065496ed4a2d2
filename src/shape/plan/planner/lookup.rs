//! Plans lookups: columns that take their value from the one matching row of another table.

use std::ops::Range;

use super::Planner;
use super::draft::{ColumnDraft, FromPath, PartialTable};
use crate::error::Result;
use crate::problem::suggestion;
use crate::shape::feed::{ColumnOptions, Missing};
use crate::shape::plan::existing::find_column;
use crate::shape::plan::{AsOf, ColumnPlan, ColumnSource, ExistingTable, KeyedTable, Lookup, Owner};
use crate::table::validity::LAST_DAY;
use crate::table::{StoredColumn, TableName, Validity};
use crate::value::ColumnType;

/// The table that a lookup reads.
struct LookupTarget {
    name: TableName,
    columns: Vec<StoredColumn>,
    /// `None` if there is no database to ask, and the plan does not say.
    is_managed: Option<bool>,
    keyed: Option<KeyedTable>,
}

impl LookupTarget {
    fn column(&self, name: &str) -> Result<StoredColumn, String> {
        match self.is_managed {
            None => Ok(find_column(&self.name, &self.columns, name)
                .map_or(StoredColumn::new(name, ColumnType::Text), Clone::clone)),
            Some(_) => find_column(&self.name, &self.columns, name).cloned(),
        }
    }

    fn validity(&self) -> Option<&Validity> {
        self.keyed.as_ref()?.validity.as_ref()
    }
}

impl Planner<'_> {
    pub(super) fn lookup_column(
        &mut self,
        options: &ColumnOptions,
        span: Range<usize>,
        origins: &[FromPath<'_>],
        partial: PartialTable<'_>,
    ) -> Result<ColumnDraft> {
        let file = self.file;
        let error = |reason: String| file.error(span.clone(), reason);
        let matches = options.matches.as_ref().filter(|matches| !matches.is_empty());
        let (Some(table), Some(matches), Some(value)) = (&options.lookup, matches, &options.value) else {
            let example = "{ lookup = \"country\", match = { iso = \"@country\" }, value = \"id\" }";
            return Err(error(format!("a lookup needs match and value, as in {example}")));
        };
        let missing = options.missing.unwrap_or_default();
        let name = self.lookup_table(table)?;
        let target = self.lookup_target(name, missing, partial)?.map_err(error)?;
        let value = target.column(value).map_err(error)?;
        let mut keys = Vec::new();
        for (name, spec) in matches {
            let stored = target.column(name).map_err(error)?;
            if spec.0.lookup.is_some() {
                return Err(error("a lookup cannot match on another lookup".to_owned()));
            }
            let mut key = self.column(name, &spec.0, span.clone(), origins, partial)?;
            key.adopt(&stored);
            keys.push(key);
        }
        let matched: Vec<&str> = keys.iter().map(|key| key.column.name()).collect();
        let validity = validity_for(&target, options, &matched).map_err(error)?;
        let mut time = None;
        if let Some((as_of, validity)) = options.as_of.as_deref().zip(validity.as_ref()) {
            if as_of.0.lookup.is_some() || as_of.0.reference.is_some() {
                return Err(error("as_of takes a path, a const or a meta".to_owned()));
            }
            let bounds = [&validity.valid_from, &validity.valid_to].map(|name| target.column(name).map_err(error));
            let [from, to] = bounds;
            time = Some((self.column("as_of", &as_of.0, span.clone(), origins, partial)?, validity, [from?, to?]));
        }
        if missing == Missing::Insert {
            check_insert(&target, validity.as_ref(), &matched).map_err(error)?;
            check_placeholder_value(&target, &value, &matched).map_err(error)?;
        }
        let sources = (0..keys[0].sources.len()).map(|input| {
            let as_of = time.as_ref().map(|(time, validity, bounds)| AsOf {
                column: time.column.clone(),
                as_timestamp: None,
                source: time.sources[input].clone(),
                validity: (*validity).clone(),
                bounds: bounds.clone(),
            });
            ColumnSource::Lookup(Box::new(Lookup {
                table: target.name.clone(),
                keys: keys.iter().map(|key| (key.column.clone(), key.sources[input].clone())).collect(),
                value: value.clone(),
                missing,
                as_of,
                is_managed: target.is_managed == Some(true),
            }))
        });
        Ok(ColumnDraft::new(ColumnPlan::new("", value.column_type), sources.collect(), span))
    }

    /// A lookup's table is sought in the feed's schema first, and then on the search path.
    fn lookup_table(&mut self, name: &str) -> Result<TableName> {
        let in_schema = self.layout.qualified(name);
        let is_there = self.layout.schema.is_none()
            || self.file.tables().contains_key(name)
            || !matches!(self.database.table(&in_schema)?, ExistingTable::Absent(_) | ExistingTable::Unknown);
        Ok(if is_there { in_schema } else { TableName::parse(name) })
    }

    /// The inner error is a mistake in the feed file.
    fn lookup_target(
        &mut self,
        name: TableName,
        missing: Missing,
        partial: PartialTable<'_>,
    ) -> Result<Result<LookupTarget, String>> {
        let (columns, is_managed) = match (self.database.table(&name)?, self.planned_columns(&name, partial)) {
            (ExistingTable::User(user), _) => (user.part.columns, Some(false)),
            (ExistingTable::Unknown, Some(planned)) if missing != Missing::Insert => (planned, Some(true)),
            (ExistingTable::Unknown, planned) => (planned.unwrap_or_default(), None),
            (ExistingTable::Absent(others), None) => {
                let nearest = suggestion(&name.name, others.iter().map(String::as_str));
                return Ok(Err(format!("the database has no table {name}{nearest}")));
            }
            // The stored columns come first, since they may be wider than the planned ones.
            (ExistingTable::Managed { table: stored, .. } | ExistingTable::OtherFeed(_, stored), planned) => {
                let stored = stored.parts.into_iter().take(1).flat_map(|part| part.columns);
                (stored.chain(planned.into_iter().flatten()).collect(), Some(true))
            }
            (ExistingTable::Absent(_), Some(planned)) => (planned, Some(true)),
        };
        let keyed = if name == *partial.name { None } else { self.keyed_table(&name)? };
        Ok(Ok(LookupTarget { name, columns, is_managed, keyed }))
    }

    /// What this plan, or else the ledger, says of a table that is filled by key.
    pub(super) fn keyed_table(&mut self, name: &TableName) -> Result<Option<KeyedTable>> {
        let Some(table) = self.plan.tables.iter().find(|table| table.name == *name) else {
            return self.database.keyed_table(name);
        };
        Ok(table.as_keyed())
    }

    /// The columns that the plan so far gives a table. `None` if the plan does not write the table.
    fn planned_columns(&self, table: &TableName, partial: PartialTable<'_>) -> Option<Vec<StoredColumn>> {
        match self.plan.tables.iter().find(|planned| planned.name == *table).map(|planned| &planned.owner) {
            Some(Owner::Managed(spec)) => {
                Some(spec.columns.iter().map(|(name, column_type)| StoredColumn::new(name, *column_type)).collect())
            }
            Some(Owner::User(_)) => Some(Vec::new()),
            None if table == partial.name => {
                let columns = partial.columns.iter().map(|draft| draft.column.stored.clone());
                Some(columns.chain([StoredColumn::new("_id", ColumnType::BigInt)]).collect())
            }
            None => None,
        }
    }
}

/// The bounds that a lookup compares its time with. `None` if it has no `as_of`.
fn validity_for(target: &LookupTarget, options: &ColumnOptions, matched: &[&str]) -> Result<Option<Validity>, String> {
    let table = &target.name;
    match (&options.as_of, &options.between, target.validity()) {
        (None, _, Some(validity)) => {
            let is_mapped =
                |name: &str| target.keyed.iter().flat_map(|keyed| &keyed.columns).any(|column| column == name);
            let picks_version = |name: &&str| {
                *name == validity.valid_from || Some(*name) == validity.is_current.as_deref() || !is_mapped(name)
            };
            if !matched.iter().any(picks_version) {
                return Err(format!(
                    "{table} has a row for each version of a key, so the lookup needs as_of, with its time"
                ));
            }
            if options.missing == Some(Missing::Insert) {
                return Err(format!("missing = \"insert\" needs as_of, and a match on just the key of {table}"));
            }
            Ok(None)
        }
        (None, ..) => Ok(None),
        (Some(_), Some([from, to]), Some(known))
            if !known.valid_from.eq_ignore_ascii_case(from) || !known.valid_to.eq_ignore_ascii_case(to) =>
        {
            Err(format!(
                "the versions of {table} lie between {} and {}; leave between out",
                known.valid_from, known.valid_to
            ))
        }
        (Some(_), _, Some(known)) => Ok(Some(known.clone())),
        (Some(_), Some([from, to]), None) => declared_validity(&target.column(from)?, &target.column(to)?).map(Some),
        // With no database, the bounds are never read.
        (Some(_), None, None) if target.is_managed.is_none() => {
            let unknown = StoredColumn::new("", ColumnType::Text);
            declared_validity(&unknown, &unknown).map(Some)
        }
        (Some(_), None, None) => Err(format!(
            "no feed has filled {table} with mode = \"scd2\", so as_of needs the columns that bound its rows, \
             as in between = [\"valid_from\", \"valid_to\"]"
        )),
    }
}

/// The bounds that `between` names. Text is read as ISO 8601.
fn declared_validity(from: &StoredColumn, to: &StoredColumn) -> Result<Validity, String> {
    for column in [from, to] {
        if !matches!(column.column_type, ColumnType::Date | ColumnType::Timestamp) && !column.column_type.is_text() {
            return Err(format!("between needs dates or timestamps, but {} is {}", column.name, column.column_type));
        }
    }
    Ok(Validity {
        valid_from: from.name.clone(),
        valid_to: to.name.clone(),
        is_current: None,
        open_end: to.is_required.then_some(LAST_DAY),
        time_type: if from.column_type == ColumnType::Date { ColumnType::Date } else { ColumnType::Timestamp },
    })
}

/// Checks that `missing = "insert"` can add a row, and that a later delivery would find it.
fn check_insert(target: &LookupTarget, validity: Option<&Validity>, matched: &[&str]) -> Result<(), String> {
    let table = &target.name;
    let Some(is_managed) = target.is_managed else { return Ok(()) };
    let is_filled = |name: &str| matched.contains(&name) || validity.is_some_and(|validity| validity.has_column(name));
    let mut required = target.columns.iter().filter(|column| column.is_required && !column.has_default);
    if !is_managed && let Some(column) = required.find(|column| !is_filled(&column.name)) {
        let column = &column.name;
        return Err(format!("missing = \"insert\" cannot fill {table}.{column}, which is NOT NULL and has no default"));
    }
    match &target.keyed {
        None if is_managed => Err(format!(
            "missing = \"insert\" adds rows only to a table of your own, or to one that a feed fills with \
             mode = \"upsert\" or \"scd2\", and {table} is neither"
        )),
        Some(keyed) if is_managed || validity.is_some() => {
            if keyed.key.len() == matched.len() && keyed.key.iter().all(|name| matched.contains(&name.as_str())) {
                return Ok(());
            }
            let key = keyed.key.join(", ");
            Err(format!("a delivery finds a placeholder in {table} by its key, so match must have just that: {key}"))
        }
        _ => Ok(()),
    }
}

/// Only facts with `as_of` follow a placeholder's first delivery. Any other would keep the placeholder's NULL.
fn check_placeholder_value(target: &LookupTarget, value: &StoredColumn, matched: &[&str]) -> Result<(), String> {
    let name = value.name.as_str();
    if target.is_managed != Some(true) || target.validity().is_some() || name == "_id" || matched.contains(&name) {
        return Ok(());
    }
    Err(format!("a placeholder in {} has no {name} yet, so missing = \"insert\" needs value = \"_id\"", target.name))
}
