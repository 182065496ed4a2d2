//! Plans the columns that a table lists, and the source of each column's value.

use std::ops::Range;

use indexmap::IndexMap;

use super::Planner;
use super::casts::cast;
use super::draft::{BoundExpr, ColumnDraft, FromPath, PartialTable};
use crate::error::Result;
use crate::problem::{Quoted, suggestion};
use crate::shape::feed::{ColumnOptions, Meta, TableSection};
use crate::shape::plan::{ColumnPlan, ColumnSource, ElementLink, Field, FieldReading, LayoutNode, Selector};
use crate::shape::xpath::PathPattern;
use crate::table::TableName;
use crate::value::{ColumnType, Notation};

/// One definition of a column in the feed file. Each entry of `sources` may define the column differently.
struct ColumnDefinition<'f> {
    options: &'f ColumnOptions,
    span: Range<usize>,
    /// The indexes of the origins that the definition applies to.
    origins: Vec<usize>,
}

impl Planner<'_> {
    /// The columns of the table and of its `sources`, in the order of the feed file.
    pub(super) fn listed_columns(
        &mut self,
        table: &TableName,
        section: &TableSection,
        origins: &[FromPath<'_>],
    ) -> Result<Vec<ColumnDraft>> {
        let mut by_name: IndexMap<&str, Vec<ColumnDefinition<'_>>> = IndexMap::new();
        for (name, spec) in section.listed_columns() {
            let applies_to = |origin: &FromPath<'_>| {
                let in_force = origin.columns.into_iter().chain(&section.columns).find_map(|specs| specs.get(name));
                in_force.is_some_and(|in_force| std::ptr::eq(in_force, spec))
            };
            let origins = (0..origins.len()).filter(|&index| applies_to(&origins[index])).collect();
            let definition = ColumnDefinition { options: &spec.get_ref().0, span: name.span(), origins };
            by_name.entry(name.get_ref()).or_default().push(definition);
        }
        // Lookups come last, so that a lookup into this same table finds its columns.
        by_name.sort_by_key(|_, definitions| definitions.iter().any(|definition| definition.options.lookup.is_some()));
        let mut columns: Vec<ColumnDraft> = Vec::new();
        for (name, definitions) in by_name {
            let mut parts = Vec::new();
            for definition in &definitions {
                let origins: Vec<_> = definition.origins.iter().map(|&index| origins[index].clone()).collect();
                let partial = PartialTable { name: table, columns: &columns };
                parts.push(self.column(name, definition.options, definition.span.clone(), &origins, partial)?);
            }
            let column = self.combine(&definitions, parts, origins.len())?;
            columns.push(ColumnDraft { is_listed: true, ..column });
        }
        columns.sort_by_key(|draft| draft.span.start);
        Ok(columns)
    }

    /// Combines the `parts` of a column, one for each of its definitions.
    fn combine(
        &self,
        definitions: &[ColumnDefinition<'_>],
        mut parts: Vec<ColumnDraft>,
        origin_count: usize,
    ) -> Result<ColumnDraft> {
        if self.file.is_for_sync() {
            return Ok(parts.remove(0));
        }
        let first = parts.iter().find(|part| part.column.cast.is_some()).unwrap_or(&parts[0]);
        let mut whole = ColumnDraft::null(first.column.clone(), origin_count, parts[0].span.clone());
        whole.is_unseen = parts.iter().all(|part| part.is_unseen);
        let seen_types = parts.iter().filter(|part| !part.is_unseen).map(|part| part.column.stored.column_type);
        if whole.column.cast.is_none()
            && let Some(common) = seen_types.reduce(ColumnType::widen)
        {
            whole.column.stored.column_type = common;
        }
        for (definition, mut part) in definitions.iter().zip(parts) {
            if let (Some(to), None) = (whole.cast_type(), part.cast_type()) {
                part.cast_to(to, Notation::default());
            }
            if part.cast_type() != whole.cast_type() || part.column.refers_to != whole.column.refers_to {
                let reason =
                    format!("{}: the sources must agree on its type, and on the table of a ref", whole.column.name());
                return Err(self.file.error(part.span, reason));
            }
            let other_cast = part.column.cast.filter(|cast| Some(cast) != whole.column.cast.as_ref());
            for (&index, source) in definition.origins.iter().zip(part.sources) {
                whole.sources[index] = source;
                whole.notations[index] = other_cast.clone().map(|(_, notation)| notation);
            }
        }
        Ok(whole)
    }

    /// Plans one definition of a column.
    pub(super) fn column(
        &mut self,
        name: &str,
        options: &ColumnOptions,
        span: Range<usize>,
        origins: &[FromPath<'_>],
        partial: PartialTable<'_>,
    ) -> Result<ColumnDraft> {
        let file = self.file;
        let error = |reason: String| file.error(span.clone(), format!("{name}: {reason}"));
        check_keys(options).map_err(error)?;
        let in_every_input = |source: ColumnSource, column_type: ColumnType| {
            let sources = vec![source; if file.is_for_sync() { 1 } else { origins.len() }];
            ColumnDraft::new(ColumnPlan::new("", column_type), sources, span.clone())
        };
        let mut draft = if let Some(path) = &options.path {
            if file.is_for_sync() {
                self.source_column(partial.name, path, span.clone())?
            } else {
                let bound = self.bind(name, path, span.clone(), origins)?;
                self.path_column(path, bound, span.clone())?
            }
        } else if let Some(constant) = &options.constant {
            in_every_input(
                ColumnSource::Constant(constant.text.clone()),
                ColumnType::parse(constant.type_name).map_err(error)?,
            )
        } else if let Some(meta) = options.meta {
            if meta.is_lineage() && file.is_for_sync() {
                return Err(error("the rows of a SQL source have no line and no member".to_owned()));
            }
            let column_type = match meta {
                Meta::FileName | Meta::Member => ColumnType::Text,
                Meta::LoadId | Meta::Line => ColumnType::BigInt,
                Meta::LoadedAt => ColumnType::Timestamp,
            };
            in_every_input(ColumnSource::Meta(meta), column_type)
        } else if let Some(table) = &options.reference {
            if file.is_for_sync() {
                return Err(error("ref is for XML; a lookup links the tables of a sync".to_owned()));
            }
            let at = options.at.as_deref().unwrap_or(".");
            let bound = self.bind(name, at, span.clone(), origins)?;
            self.reference_column(table, at, bound, span.clone())?
        } else {
            self.lookup_column(options, span.clone(), origins, partial)?
        };
        let column_type = draft.column.stored.column_type;
        draft.column = ColumnPlan { refers_to: draft.column.refers_to, ..ColumnPlan::new(name, column_type) };
        if let Some((to, notation)) = cast(options).map_err(error)? {
            draft.cast_to(to, notation);
        }
        if let Some(constant) = &options.constant {
            let (to, notation) = draft.column.cast.clone().unwrap_or((column_type, Notation::default()));
            let mut scratch = String::new();
            let checked = self.converter.cast(constant.text.as_str().into(), to, &notation, &mut scratch, &mut None);
            checked.map_err(|violation| error(violation.message))?;
        }
        Ok(draft)
    }

    /// A column that selects nodes has their common type. Any other expression gives text.
    fn path_column(&mut self, text: &str, bound: Vec<BoundExpr>, span: Range<usize>) -> Result<ColumnDraft> {
        let type_of = |node: &LayoutNode| match node {
            LayoutNode::Element(element) => element.value_type(self.layout),
            LayoutNode::Value(_, column_type) => Some(*column_type),
            LayoutNode::Document | LayoutNode::Unknown => Some(ColumnType::Text),
        };
        let mut nodes = bound.iter().flat_map(|bound| &bound.nodes);
        let common = nodes.clone().filter_map(type_of).reduce(ColumnType::widen);
        let is_plain = bound.iter().all(|bound| bound.expression.is_plain());
        if is_plain
            && common.is_none()
            && let Some(LayoutNode::Element(element)) = nodes.next()
        {
            let reason = format!("<{}> has no text of its own", element.name(self.layout).local);
            self.report_unmatched(reason, None, span.clone())?;
        }
        let selects_nodes = bound.iter().all(|bound| bound.expression.selects_nodes());
        let column_type = if selects_nodes && let Some(common) = common { common } else { ColumnType::Text };
        let is_typed = !self.settings.has_loose_paths && (is_plain || !column_type.is_text());
        let reading = if is_typed { FieldReading::Typed } else { FieldReading::AsSent };
        let is_date_time = column_type == ColumnType::Timestamp;
        let sources = bound.into_iter().map(|bound| {
            let selector = Selector { is_date_time, ..Selector::new(text, bound.expression, reading) };
            ColumnSource::Field(Field::selected(selector), bound.label)
        });
        let draft = ColumnDraft::new(ColumnPlan::new("", column_type), sources.collect(), span);
        Ok(ColumnDraft { is_unseen: selects_nodes && common.is_none(), ..draft })
    }

    fn reference_column(
        &mut self,
        name: &str,
        at: &str,
        bound: Vec<BoundExpr>,
        span: Range<usize>,
    ) -> Result<ColumnDraft> {
        let (table, id) = self.refer_to(name, span.clone())?;
        let rows: Vec<&PathPattern> = self.plan.tables[table].patterns().collect();
        let is_row = |pattern: &PathPattern| rows.iter().any(|row| row.overlaps(pattern));
        let selects_row = |bound: &BoundExpr| bound.expression.selects_nodes() && bound.patterns.iter().any(is_row);
        if !bound.iter().any(selects_row)
            && let Some(first) = bound.first()
        {
            let last_name = |pattern: &PathPattern| pattern.0.last().and_then(|hop| hop.test.local.clone());
            let known: Vec<_> = rows.iter().filter_map(|row| last_name(row)).collect();
            let selected = first.patterns.first().and_then(last_name).unwrap_or_default();
            let nearest = suggestion(&selected, known.iter().map(|name| &**name));
            let reason =
                format!("at leads to {}, which is not in the from of {name}{nearest}", Quoted(&first.label.text));
            return Err(self.file.error(span, reason));
        }
        let sources = bound.into_iter().map(|bound| {
            let element = Field::selected(Selector::new(at, bound.expression, FieldReading::Key));
            ColumnSource::Reference(ElementLink { table, element }, bound.label)
        });
        let column = ColumnPlan { refers_to: Some(table), ..ColumnPlan::new("", id.column_type) };
        Ok(ColumnDraft::new(column, sources.collect(), span))
    }
}

/// Checks that a column has one kind of source, and only the keys that go with that kind.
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
    if options.as_of.is_some() && options.lookup.is_none() {
        return Err("as_of goes with lookup".to_owned());
    }
    if options.between.is_some() && options.as_of.is_none() {
        return Err("between goes with as_of".to_owned());
    }
    Ok(())
}
