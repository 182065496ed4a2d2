//! The columns that a written table lists, and where each one's value comes from.

use std::ops::Range;

use indexmap::IndexMap;

use super::casts::{cast, parse_type};
use super::origins::{Bound, Origin};
use super::written::Planner;
use super::{ColumnPlan, Field, Link, Reading, Source, Spot};
use crate::error::Result;
use crate::problem::{Quoted, suggestion};
use crate::shape::feed::{ColumnOptions, Meta, TableSection};
use crate::shape::table::{StoredColumn, TableName};
use crate::shape::xpath::Pattern;
use crate::value::{ColumnType, Notation};

/// A column, with a source for each of the table's inputs.
pub(super) struct Mapped {
    pub column: ColumnPlan,
    pub sources: Vec<Source>,
    /// The inputs that write its values in another way than its cast says.
    pub notations: Vec<(usize, Notation)>,
    pub span: Range<usize>,
    pub is_listed: bool,
    /// The layout has nothing that it selects, so its type is a guess.
    pub is_unseen: bool,
}

impl Mapped {
    pub fn new(column: ColumnPlan, sources: Vec<Source>, span: Range<usize>) -> Self {
        Self { column, sources, notations: Vec::new(), span, is_listed: false, is_unseen: false }
    }

    /// Fits the column to one that already exists.
    pub fn adopt(&mut self, stored: &StoredColumn) {
        if self.column.stored.column_type == ColumnType::Timestamp && stored.column_type == ColumnType::Date {
            self.read_as(Reading::Day);
        }
        // A SQLite column with no declared type takes anything.
        let column_type = if stored.declared.is_empty() && stored.column_type == ColumnType::Numeric {
            self.column.stored.column_type
        } else {
            stored.column_type
        };
        self.column.stored = stored.clone();
        self.column.stored.column_type = column_type;
    }

    /// Has the fields that would be in their XSD type read in another way.
    fn read_as(&mut self, reading: Reading) {
        let replaced = if reading == Reading::Day { &[Reading::Typed][..] } else { &[Reading::Typed, Reading::AsSent] };
        for source in &mut self.sources {
            if let Source::Field(field, _) = source
                && field.selector.as_ref().is_some_and(|own| replaced.contains(&own.reading))
            {
                *field = field.clone().with_reading(reading);
            }
        }
    }

    fn cast_to(&mut self, to: ColumnType, notation: Notation) {
        match to {
            ColumnType::Date => self.read_as(Reading::Day),
            ColumnType::Binary => self.read_as(Reading::Bytes),
            _ => {}
        }
        self.column = ColumnPlan { cast: Some((to, notation)), ..ColumnPlan::new(self.column.name(), to) };
    }
}

/// The table being planned, with the columns that it has so far.
#[derive(Clone, Copy)]
pub(super) struct Unfinished<'a> {
    pub name: &'a TableName,
    pub columns: &'a [Mapped],
}

/// A column as it is written in one place of a feed, and the indexes of the origins that it is for there.
struct Definition<'f> {
    options: &'f ColumnOptions,
    span: Range<usize>,
    origins: Vec<usize>,
}

impl Planner<'_> {
    /// Those of the table and of its sources, in the order in which they are written.
    pub(super) fn listed_columns(
        &mut self,
        table: &TableName,
        section: &TableSection,
        origins: &[Origin<'_>],
    ) -> Result<Vec<Mapped>> {
        let mut definitions: IndexMap<&str, Vec<Definition<'_>>> = IndexMap::new();
        for (name, spec) in section.listed_columns() {
            let is_meant = |origin: &Origin<'_>| {
                let own = origin.columns.and_then(|columns| columns.get(name));
                own.or_else(|| section.columns.as_ref()?.get(name)).is_some_and(|own| std::ptr::eq(own, spec))
            };
            let origins = (0..origins.len()).filter(|&index| is_meant(&origins[index])).collect();
            let definition = Definition { options: &spec.get_ref().0, span: name.span(), origins };
            definitions.entry(name.get_ref()).or_default().push(definition);
        }
        // Lookups come last, so that one into this very table finds its columns.
        definitions.sort_by_key(|_, all| all.iter().any(|own| own.options.lookup.is_some()));
        let mut columns: Vec<Mapped> = Vec::new();
        for (name, all) in definitions {
            let mut parts = Vec::new();
            for own in &all {
                let meant: Vec<Origin<'_>> = own.origins.iter().map(|&index| origins[index].clone()).collect();
                let so_far = Unfinished { name: table, columns: &columns };
                parts.push(self.mapped(name, own.options, own.span.clone(), &meant, so_far)?);
            }
            columns.push(self.combine(&all, parts, origins.len())?);
        }
        columns.sort_by_key(|mapped| mapped.span.start);
        Ok(columns)
    }

    /// One column from what each of its definitions makes of it.
    fn combine(&self, definitions: &[Definition<'_>], mut parts: Vec<Mapped>, origin_count: usize) -> Result<Mapped> {
        let first = parts.iter().find(|part| part.column.cast.is_some()).unwrap_or(&parts[0]);
        let mut whole = Mapped::new(first.column.clone(), vec![Source::Null; origin_count], parts[0].span.clone());
        (whole.is_listed, whole.is_unseen) = (true, parts.iter().all(|part| part.is_unseen));
        if self.file.is_for_sync() {
            return Ok(Mapped { is_listed: true, ..parts.remove(0) });
        }
        let seen = parts.iter().filter(|part| !part.is_unseen).map(|part| part.column.stored.column_type);
        if let Some(common) = seen.reduce(ColumnType::widen).filter(|_| whole.column.cast.is_none()) {
            whole.column =
                ColumnPlan { refers_to: whole.column.refers_to, ..ColumnPlan::new(whole.column.name(), common) };
        }
        for (definition, mut part) in definitions.iter().zip(parts) {
            let cast_type = |mapped: &Mapped| mapped.column.cast.as_ref().map(|&(to, _)| to);
            if let (Some(to), None) = (cast_type(&whole), cast_type(&part)) {
                part.cast_to(to, Notation::default());
            }
            if cast_type(&part) != cast_type(&whole) || part.column.refers_to != whole.column.refers_to {
                let reason =
                    format!("{}: the sources must agree on its type, and on the table of a ref", whole.column.name());
                return Err(self.file.error(part.span, reason));
            }
            let notation = part.column.cast.clone().filter(|_| part.column.cast != whole.column.cast);
            for (&index, source) in definition.origins.iter().zip(part.sources) {
                whole.sources[index] = source;
                whole.notations.extend(notation.clone().map(|(_, notation)| (index, notation)));
            }
        }
        Ok(whole)
    }

    pub(super) fn mapped(
        &mut self,
        name: &str,
        options: &ColumnOptions,
        span: Range<usize>,
        origins: &[Origin<'_>],
        own: Unfinished<'_>,
    ) -> Result<Mapped> {
        let file = self.file;
        let wrong = |reason: String| file.error(span.clone(), format!("{name}: {reason}"));
        check_keys(options).map_err(wrong)?;
        let same = |source: Source, column_type: ColumnType| {
            let sources = vec![source; if file.is_for_sync() { 1 } else { origins.len() }];
            Mapped::new(ColumnPlan::new("", column_type), sources, span.clone())
        };
        let mut mapped = if let Some(name) = options.path.as_ref().filter(|_| file.is_for_sync()) {
            self.source_column(own.name, name, span.clone())?
        } else if options.reference.is_some() && file.is_for_sync() {
            return Err(wrong("ref is for XML; a lookup links the tables of a sync".to_owned()));
        } else if let Some(text) = &options.path {
            let bound = self.bind(name, text, span.clone(), origins)?;
            self.selected(text, bound, span.clone())?
        } else if let Some(constant) = &options.constant {
            same(Source::Constant(constant.text.clone()), parse_type(constant.type_name).map_err(wrong)?)
        } else if let Some(meta) = options.meta {
            if meta.is_lineage() && file.is_for_sync() {
                return Err(wrong("the rows of a SQL source have no line and no member".to_owned()));
            }
            let column_type = match meta {
                Meta::FileName | Meta::Member => ColumnType::Text,
                Meta::LoadId | Meta::Line => ColumnType::BigInt,
                Meta::LoadedAt => ColumnType::Timestamp,
            };
            same(Source::Meta(meta), column_type)
        } else if let Some(table) = &options.reference {
            let at = options.at.as_deref().unwrap_or(".");
            let bound = self.bind(name, at, span.clone(), origins)?;
            self.reference(table, at, bound, span.clone())?
        } else {
            self.lookup(options, span.clone(), origins, own)?
        };
        let column_type = mapped.column.stored.column_type;
        mapped.column = ColumnPlan { refers_to: mapped.column.refers_to, ..ColumnPlan::new(name, column_type) };
        if let Some((to, notation)) = cast(options).map_err(wrong)? {
            mapped.cast_to(to, notation);
        }
        if let Some(constant) = &options.constant {
            let (to, notation) = mapped.column.cast.clone().unwrap_or((column_type, Notation::default()));
            let mut scratch = String::new();
            let checked = self.converter.cast(constant.text.as_str().into(), to, &notation, &mut scratch, &mut None);
            checked.map_err(|violation| wrong(violation.message))?;
        }
        Ok(mapped)
    }

    /// A column that selects nodes has their type if all agree. Any other is text.
    fn selected(&mut self, text: &str, bound: Vec<Bound>, span: Range<usize>) -> Result<Mapped> {
        let type_of = |spot: &Spot| match spot {
            Spot::Element(element) => element.value_type(self.layout),
            Spot::Value(_, column_type) => Some(*column_type),
            Spot::Document | Spot::Unknown => Some(ColumnType::Text),
        };
        let (spots, is_plain) =
            (bound.iter().flat_map(|own| &own.spots), bound.iter().all(|own| own.expression.is_plain()));
        let common = spots.clone().filter_map(type_of).reduce(ColumnType::widen);
        if let (Some(Spot::Element(element)), None, true) = (spots.clone().next(), common, is_plain) {
            let reason = format!("<{}> has no text of its own", element.name(self.layout).local);
            self.note_unknown(reason, span.clone())?;
        }
        let selects_nodes = bound.iter().all(|own| own.expression.selects_nodes());
        let column_type = common.filter(|_| selects_nodes).unwrap_or(ColumnType::Text);
        let is_typed = !self.settings.has_loose_paths && (is_plain || !column_type.is_text());
        let reading = if is_typed { Reading::Typed } else { Reading::AsSent };
        let source = |bound: Bound| {
            let field = Field::selected(text, bound.expression, reading);
            Source::Field(field.of_date_time(column_type == ColumnType::Timestamp), bound.label)
        };
        let mapped = Mapped::new(ColumnPlan::new("", column_type), bound.into_iter().map(source).collect(), span);
        Ok(Mapped { is_unseen: selects_nodes && common.is_none(), ..mapped })
    }

    fn reference(&mut self, table: &str, at: &str, bound: Vec<Bound>, span: Range<usize>) -> Result<Mapped> {
        let (index, id) = self.referred(table, span.clone())?;
        let rows: Vec<&Pattern> = self.tables[index].patterns().collect();
        let becomes_row = |own: &Bound| {
            own.expression.selects_nodes() && own.patterns.iter().any(|own| rows.iter().any(|row| row.overlaps(own)))
        };
        if let Some(first) = bound.first().filter(|_| !bound.iter().any(becomes_row)) {
            let last_name = |pattern: &Pattern| pattern.0.last().and_then(|hop| hop.test.local.clone());
            let known: Vec<_> = rows.iter().filter_map(|row| last_name(row)).collect();
            let own = first.patterns.first().and_then(last_name).unwrap_or_default();
            let (nearest, place) = (suggestion(&own, known.iter().map(|name| &**name)), Quoted(&first.label));
            return Err(self
                .file
                .error(span, format!("at leads to {place}, which is not in the from of {table}{nearest}")));
        }
        let source = |own: Bound| {
            Source::Reference(
                Link { table: index, element: Field::selected(at, own.expression, Reading::Key) },
                own.label,
            )
        };
        let column = ColumnPlan { refers_to: Some(index), ..ColumnPlan::new("", id.column_type) };
        Ok(Mapped::new(column, bound.into_iter().map(source).collect(), span))
    }
}

/// A column has one kind of source, and only the keys that go with it.
fn check_keys(options: &ColumnOptions) -> Result<(), String> {
    let kinds = [
        options.path.is_some(),
        options.constant.is_some(),
        options.meta.is_some(),
        options.reference.is_some(),
        options.lookup.is_some(),
    ];
    if kinds.into_iter().filter(|&is_given| is_given).count() != 1 {
        return Err("give exactly one of path, const, meta, ref and lookup".to_owned());
    }
    if options.at.is_some() && options.reference.is_none() {
        return Err("at goes with ref".to_owned());
    }
    if (options.matches.is_some() || options.value.is_some() || options.missing.is_some()) && options.lookup.is_none() {
        return Err("match, value and missing go with lookup".to_owned());
    }
    Ok(())
}
