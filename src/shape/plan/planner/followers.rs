//! Plans how a fact's `as_of` lookups follow the late versions of an `scd2` table.

use std::collections::BTreeMap;

use super::Planner;
use super::draft::{ColumnDraft, ColumnDrafts};
use crate::error::Result;
use crate::problem::Quoted;
use crate::shape::feed::{ColumnOptions, Missing, TableSection};
use crate::shape::plan::{
    ColumnId, ColumnPlan, ColumnSource, ExistingTable, FactLink, FieldReading, Follower, Increment, KeyPart,
    KeyedTable, Lookup, Mode,
};
use crate::table::TableName;
use crate::value::{ColumnType, Notation};

fn lookups(draft: &ColumnDraft) -> impl Iterator<Item = (usize, &Lookup)> + Clone {
    draft.sources.iter().enumerate().filter_map(|(input, source)| Some((input, source.lookup()?)))
}

impl Planner<'_> {
    /// Gives each `as_of` the type of the fact's own column, and returns the columns that follow late versions.
    pub(super) fn link_facts(
        &mut self,
        section: &TableSection,
        mode: &Mode,
        columns: &mut ColumnDrafts,
    ) -> Result<Vec<Follower>> {
        let mut followers = Vec::new();
        for id in columns.keys() {
            let Some(lookup) = lookups(&columns[id]).find(|(_, lookup)| lookup.as_of.is_some()) else { continue };
            let lookup = lookup.1.clone();
            let own_time = own_time_column(columns, id, &lookup);
            if let Some(time) = own_time {
                adopt_time(columns, id, time);
            }
            let dimension = self.keyed_table(&lookup.table)?.filter(|table| table.validity.is_some());
            let draft = &columns[id];
            let time = own_time.ok_or_else(|| lacks_time_column(section, draft.column.name(), &lookup));
            let time =
                match time.and_then(|time| self.check_follower(section, mode, columns, id, &lookup).map(|()| time)) {
                    Ok(time) => time,
                    // A table that `between` describes has no late versions, unless a feed comes to fill it.
                    Err(_) if dimension.is_none() => continue,
                    Err(reason) => {
                        return Err(self.file.error(draft.span.clone(), format!("{}: {reason}", draft.column.name())));
                    }
                };
            let version_id = self.id_column(&lookup.table)?;
            let Some(link) = fact_link(columns, id, &lookup, dimension.as_ref(), &version_id) else { continue };
            followers.push(Follower {
                column: draft.column.name().to_owned(),
                dimension: lookup.table.to_string(),
                value: lookup.value.name.clone(),
                as_of: columns[time].column.name().to_owned(),
                timezone: self.settings.keys().timezone.clone(),
                missing: lookup.missing,
                link,
            });
        }
        Ok(followers)
    }

    fn id_column(&mut self, table: &TableName) -> Result<String> {
        Ok(match self.database.table(table)? {
            ExistingTable::User(user) => user.id().map(|id| id.name.clone()).unwrap_or_default(),
            _ => "_id".to_owned(),
        })
    }

    /// Refuses a table in which a late version could not simply change the column.
    fn check_follower(
        &self,
        section: &TableSection,
        mode: &Mode,
        columns: &ColumnDrafts,
        id: ColumnId,
        lookup: &Lookup,
    ) -> Result<(), String> {
        let is_alike = |(_, other): (usize, &Lookup)| {
            (&other.table, &other.value.name, other.missing) == (&lookup.table, &lookup.value.name, lookup.missing)
        };
        if !lookups(&columns[id]).all(is_alike) {
            return Err("the sources must agree on the table, value and missing of a lookup with as_of".to_owned());
        }
        let identifies = match mode {
            Mode::Upsert { key, increment, .. } => key.contains(&id) || increment.scope.contains(&id),
            Mode::Child { key, .. } => key.contains(&id),
            Mode::Replace { scope } | Mode::Append(Increment { scope, .. }) => scope.contains(&id),
            Mode::Dimension => true,
            Mode::Scd2(_) => false,
        };
        let is_versioned = match mode {
            Mode::Child { parent, .. } => self.plan.is_versioned(*parent),
            other => matches!(other, Mode::Scd2(_)),
        };
        let rules = [
            (identifies, "so it cannot identify a row, in a key, a scope or mode = \"dimension\"; use the natural key"),
            (is_versioned, "which would change this table's own versions; store the natural key, and join by time"),
            (
                section.history.as_ref().is_some_and(|history| *history.get_ref()),
                "which this table's history would miss",
            ),
            (section.partial.is_some(), "by a key and a time, and a partial row may have only one of the two"),
        ];
        match rules.into_iter().find(|(is_broken, _)| *is_broken) {
            Some((_, reason)) => Err(format!("a late version of {} changes this column, {reason}", lookup.table)),
            None => Ok(()),
        }
    }
}

fn lacks_time_column(section: &TableSection, column: &str, lookup: &Lookup) -> String {
    let spec = section.listed_columns().find(|(name, _)| name.get_ref().eq_ignore_ascii_case(column));
    let as_of = spec.and_then(|(_, spec)| spec.get_ref().0.as_of.as_deref()).map(|as_of| &as_of.0);
    let example = match as_of {
        Some(ColumnOptions { path: Some(path), type_name: None, .. }) => format!("as_of_date = {}", Quoted(path)),
        Some(ColumnOptions { path: Some(path), .. }) => format!("as_of_date, with the same cast of {}", Quoted(path)),
        _ => "as_of_date, with the same source as as_of".to_owned(),
    };
    format!(
        "a late version of {} may change the row that this points at, so the table must store its as_of time too, \
         in full and outside ignore_changes; \
         add a column such as {example}",
        lookup.table
    )
}

/// The column that stores the time of the lookup in `column`. A change in it alone must be written too.
fn own_time_column(columns: &ColumnDrafts, column: ColumnId, lookup: &Lookup) -> Option<ColumnId> {
    let as_of = lookup.as_of.as_ref()?;
    let is_load_time = matches!(as_of.source, ColumnSource::Meta(_));
    let find = |takes_date: bool| {
        let is_suitable = |fact_column: &ColumnPlan| {
            (fact_column.is_checksummed || is_load_time) && (takes_date || fact_column.value_type() != ColumnType::Date)
        };
        own_column(
            columns,
            column,
            |lookup| lookup.as_of.as_ref().map(|as_of| (&as_of.column, &as_of.source)),
            is_suitable,
        )
    };
    // Where versions start at a time of day, a date would lose the part of a timestamp that decides.
    match (as_of.validity.time_type, as_of.column.value_type()) {
        (ColumnType::Timestamp, ColumnType::Timestamp) => find(false),
        (ColumnType::Timestamp, _) => find(false).or_else(|| find(true)),
        _ => find(true),
    }
}

/// The column that stores, for every input, a value that the lookup in `column` seeks.
fn own_column(
    columns: &ColumnDrafts,
    column: ColumnId,
    sought: impl Fn(&Lookup) -> Option<(&ColumnPlan, &ColumnSource)>,
    is_suitable: impl Fn(&ColumnPlan) -> bool,
) -> Option<ColumnId> {
    columns.position(|fact_column| {
        is_suitable(&fact_column.column)
            && lookups(&columns[column]).all(|(input, lookup)| {
                sought(lookup).is_some_and(|(plan, source)| {
                    let has_cast = plan.cast.is_none()
                        || plan.cast == fact_column.cast_of(input)
                        || is_plain_cast(plan, &fact_column.column);
                    has_cast && is_same_source(source, &fact_column.sources[input])
                })
            })
    })
}

/// Whether a cast with no format gives what the column's type gives anyway.
fn is_plain_cast(sought: &ColumnPlan, fact_column: &ColumnPlan) -> bool {
    sought.cast == Some((fact_column.value_type(), Notation::default()))
}

fn is_same_source(left: &ColumnSource, right: &ColumnSource) -> bool {
    match (left, right) {
        (ColumnSource::Field(left, left_path), ColumnSource::Field(right, right_path)) => {
            match left.selector.as_ref().zip(right.selector.as_ref()) {
                Some((left, right)) => {
                    let is_folded = right.reading == FieldReading::Staged && left.expression.is_plain();
                    left.text == right.text || (is_folded && left_path == right_path)
                }
                None => left.name == right.name,
            }
        }
        (ColumnSource::Constant(left), ColumnSource::Constant(right)) => left == right,
        (ColumnSource::Meta(left), ColumnSource::Meta(right)) => left == right,
        _ => false,
    }
}

/// Makes the lookup read its time exactly as the column `time` stores it, so that a stored fact gives the same answer.
fn adopt_time(columns: &mut ColumnDrafts, column: ColumnId, time: ColumnId) {
    for input in 0..columns[column].sources.len() {
        let plan = ColumnPlan { cast: columns[time].cast_of(input), ..columns[time].column.clone() };
        let source = columns[time].sources[input].clone();
        if let ColumnSource::Lookup(lookup) = &mut columns[column].sources[input]
            && let Some(as_of) = &mut lookup.as_of
        {
            let is_cut = plan.value_type() == ColumnType::Date && as_of.column.value_type() != ColumnType::Date;
            if is_cut && as_of.validity.time_type == ColumnType::Timestamp {
                let cast = plan.cast.clone().map(|(_, notation)| (ColumnType::Timestamp, notation));
                as_of.as_timestamp = Some(ColumnPlan { cast, ..ColumnPlan::new(plan.name(), ColumnType::Timestamp) });
            }
            as_of.column = plan;
            as_of.source = source;
        }
    }
}

/// `None` if nothing in a stored fact shows its key. The column then keeps the value that it copied.
fn fact_link(
    columns: &ColumnDrafts,
    column: ColumnId,
    lookup: &Lookup,
    dimension: Option<&KeyedTable>,
    version_id: &str,
) -> Option<FactLink> {
    let has_same_keys = |other: &Lookup| {
        let is_same = |((left, from_left), (right, from_right)): (&(ColumnPlan, _), &(ColumnPlan, _))| {
            left.name() == right.name() && is_same_source(from_left, from_right)
        };
        other.keys.len() == lookup.keys.len() && other.keys.iter().zip(&lookup.keys).all(is_same)
    };
    let has_id = |draft: &&ColumnDraft| {
        lookups(draft)
            .any(|(_, other)| other.table == lookup.table && other.value.name == version_id && has_same_keys(other))
    };
    let by_id = [&columns[column]].into_iter().chain(columns).find(has_id);
    let by_id = by_id.map(|draft| FactLink::Id(draft.column.name().to_owned()));
    let by_key = || key_parts(columns, column, lookup, dimension?).map(FactLink::Key);
    // A NULL points at no version, so only the key can find such a fact again.
    if lookup.missing == Missing::Null { by_key().or(by_id) } else { by_id.or_else(by_key) }
}

fn key_parts(
    columns: &ColumnDrafts,
    column: ColumnId,
    lookup: &Lookup,
    dimension: &KeyedTable,
) -> Option<BTreeMap<String, KeyPart>> {
    if lookup.keys.len() != dimension.key.len() {
        return None;
    }
    let part = |name: &String| {
        let index = lookup.keys.iter().position(|(key, _)| key.name() == name)?;
        let (key, source) = &lookup.keys[index];
        // Under another type the fact might spell the key differently, unless it keeps the text.
        let keeps_key = |fact_column: &ColumnPlan| {
            fact_column.value_type().family() == key.value_type().family() || fact_column.value_type().is_text()
        };
        let fact_column =
            own_column(columns, column, |lookup| lookup.keys.get(index).map(|(key, source)| (key, source)), keeps_key);
        let fact_column = fact_column.map(|id| &columns[id].column);
        let is_constant = |other: &Lookup| other.keys.get(index).is_some_and(|key| is_same_source(&key.1, source));
        let part = match (fact_column, source) {
            (Some(fact_column), _) => KeyPart::Column(fact_column.name().to_owned()),
            (None, ColumnSource::Constant(text)) if lookups(&columns[column]).all(|(_, other)| is_constant(other)) => {
                KeyPart::Constant(text.clone())
            }
            _ => return None,
        };
        Some((name.clone(), part))
    };
    let parts: BTreeMap<String, KeyPart> = dimension.key.iter().map(part).collect::<Option<_>>()?;
    parts.values().any(|part| matches!(part, KeyPart::Column(_))).then_some(parts)
}
