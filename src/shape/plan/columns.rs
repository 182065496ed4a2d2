//! The columns of a written table, and where each one's value comes from.

use std::ops::Range;

use indexmap::IndexMap;

use super::path::{NameTest, Path, leads_to};
use super::resolve::{Miss, Place, Resolver};
use super::written::{Element, Planner};
use super::{ColumnPlan, Field, Link, Pick, Selector, Source, Step};
use crate::error::Result;
use crate::problem::{Quoted, suggestion};
use crate::shape::feed::{ColumnOptions, Meta};
use crate::shape::layout::{Folded, Part};
use crate::shape::table::{StoredColumn, TableName};
use crate::value::{ColumnType, Notation};

const TYPE_NAMES: [&str; 9] =
    ["text", "varchar", "integer", "bigint", "decimal", "double", "boolean", "date", "timestamp"];

/// A column, with a source for each of the table's inputs.
pub(super) struct Mapped {
    pub column: ColumnPlan,
    pub sources: Vec<Source>,
    pub span: Range<usize>,
}

impl Mapped {
    /// Fits the column to one that already exists.
    pub fn adopt(&mut self, stored: &StoredColumn) {
        // A SQLite column with no declared type takes anything.
        let column_type = if stored.declared.is_empty() && stored.column_type == ColumnType::Numeric {
            self.column.stored.column_type
        } else {
            stored.column_type
        };
        self.column.stored = stored.clone();
        self.column.stored.column_type = column_type;
    }
}

/// The table being planned, with the columns that it has so far.
#[derive(Clone, Copy)]
pub(super) struct Unfinished<'a> {
    pub name: &'a TableName,
    pub columns: &'a [Mapped],
}

impl Planner<'_> {
    pub(super) fn mapped(
        &mut self,
        name: &str,
        options: &ColumnOptions,
        span: Range<usize>,
        elements: &[Element],
        own: Unfinished<'_>,
    ) -> Result<Mapped> {
        let file = self.file;
        let wrong = |reason: String| file.error(span.clone(), format!("{name}: {reason}"));
        check_keys(options).map_err(wrong)?;
        let same = |source: Source, column_type: ColumnType| Mapped {
            column: ColumnPlan::new("", column_type),
            sources: vec![source; if file.is_for_sync() { 1 } else { elements.len() }],
            span: span.clone(),
        };
        let mut mapped = if let Some(name) = options.path.as_ref().filter(|_| file.is_for_sync()) {
            self.source_column(own.name, name, span.clone())?
        } else if options.reference.is_some() && file.is_for_sync() {
            return Err(wrong("ref is for XML; a lookup links the tables of a sync".to_owned()));
        } else if let Some(path) = &options.path {
            self.selected(&Path::parse(path, file).map_err(wrong)?, span.clone(), elements)?
        } else if let Some(constant) = &options.constant {
            same(Source::Constant(constant.text.clone()), parse_type(constant.type_name).map_err(wrong)?)
        } else if let Some(meta) = options.meta {
            let column_type = match meta {
                Meta::FileName => ColumnType::Text,
                Meta::LoadId => ColumnType::BigInt,
                Meta::LoadedAt => ColumnType::Timestamp,
            };
            same(Source::Meta(meta), column_type)
        } else if let Some(table) = &options.reference {
            let at = Path::parse(options.at.as_deref().unwrap_or("."), file).map_err(wrong)?;
            self.reference(table, &at, span.clone(), elements)?
        } else {
            self.lookup(options, span.clone(), elements, own)?
        };
        let cast = cast(options).map_err(wrong)?;
        let column_type = cast.as_ref().map_or(mapped.column.stored.column_type, |&(to, _)| to);
        if let Some(constant) = &options.constant {
            let (notation, mut scratch) =
                (cast.clone().map(|(_, notation)| notation).unwrap_or_default(), String::new());
            let checked =
                self.converter.cast(constant.text.as_str().into(), column_type, &notation, &mut scratch, &mut None);
            checked.map_err(|violation| wrong(violation.message))?;
        }
        mapped.column = ColumnPlan {
            refers_to: mapped.column.refers_to.filter(|_| cast.is_none()),
            cast,
            ..ColumnPlan::new(name, column_type)
        };
        Ok(mapped)
    }

    fn selected(&mut self, path: &Path, span: Range<usize>, elements: &[Element]) -> Result<Mapped> {
        let resolver = Resolver { layout: self.layout };
        let resolve = |element: &Element| {
            let (selector, column) =
                resolver.value(resolver.element(&element.route, &element.place, path)?, path.attribute())?;
            let field = Field::selected(format!("value {}", path.text), selector);
            Ok((Source::Field(field, path.describe(&element.names)), column.column_type))
        };
        let resolved: Vec<Result<(Source, ColumnType), Miss>> = elements.iter().map(resolve).collect();
        let column_type = resolved
            .iter()
            .flatten()
            .map(|&(_, column_type)| column_type)
            .reduce(ColumnType::widen)
            .unwrap_or(ColumnType::Text);
        let sources = self
            .settle(resolved, span.clone())?
            .into_iter()
            .map(|found| found.map_or(Source::Null, |(source, _)| source));
        Ok(Mapped { column: ColumnPlan::new("", column_type), sources: sources.collect(), span })
    }

    fn reference(&mut self, table: &str, at: &Path, span: Range<usize>, elements: &[Element]) -> Result<Mapped> {
        let (index, id) = self.referred(table, span.clone())?;
        let resolver = Resolver { layout: self.layout };
        let becomes_row = |context: &[NameTest]| {
            let names = at.elements(context).filter(|_| at.attribute().is_none());
            names.is_some_and(|names| {
                self.from_paths[index].iter().any(|from| from.len() == names.len() && leads_to(from, &names))
            })
        };
        if let Some(context) =
            self.current_paths.first().filter(|_| !self.current_paths.iter().any(|context| becomes_row(context)))
        {
            let last_steps = self.from_paths[index].iter().filter_map(|from| Some(from.last()?.local.as_str()));
            let nearest = at
                .elements(context)
                .and_then(|names| Some(suggestion(&names.last()?.local, last_steps)))
                .unwrap_or_default();
            return Err(self.file.error(
                span,
                format!("at leads to {}, which is not in the from of {table}{nearest}", Quoted(&at.describe(context))),
            ));
        }
        let resolve = |element: &Element| {
            let key = resolver.key(resolver.element(&element.route, &element.place, at)?);
            let link =
                Link { table: index, element: Field::selected(format!("key {}", at.text), key), is_certain: false };
            Ok(Source::Reference(link, at.describe(&element.names)))
        };
        let resolved = elements.iter().map(resolve).collect();
        let sources = self.settle(resolved, span.clone())?.into_iter().map(|found| found.unwrap_or(Source::Null));
        Ok(Mapped {
            column: ColumnPlan { refers_to: Some(index), ..ColumnPlan::new("", id.column_type) },
            sources: sources.collect(),
            span,
        })
    }

    /// The columns of a table that lists none: all that fold into its elements.
    pub(super) fn folded(&mut self, table: &TableName, span: Range<usize>, elements: &[Element]) -> Vec<Mapped> {
        let mut columns: IndexMap<String, Mapped> = IndexMap::new();
        for (input, Element { route, place, names: path, .. }) in elements.iter().enumerate() {
            let mut folded = self.layout.folded_columns(route.table());
            folded.retain(|each| self.is_mapped_by_default(each, place));
            let names = match &place.leaf {
                None => self.layout.name_folded(&table.to_string(), &folded),
                Some(_) => self.layout.name_simple(&table.to_string(), &folded),
            };
            for (name, each) in names.into_iter().zip(folded) {
                let column = &self.layout.tables[each.table].columns[each.column];
                let steps = each.route.iter().map(|&table| Step { table, tests: Vec::new(), repeats: false }).collect();
                let selector = Selector { steps, ..Selector::at_step(route.depth(), Pick::Column(each.column)) };
                let key = match place.leaf {
                    None => self.layout.folded_key(&each),
                    Some(_) => self.layout.simple_key(&each),
                };
                let field = Field::selected(format!("column {key}"), selector);
                let own: String = path.iter().take(route.steps.len()).map(|name| format!("/{}", name.local)).collect();
                let mapped = columns.entry(name).or_insert_with_key(|name| Mapped {
                    column: ColumnPlan::new(name, column.column_type),
                    sources: vec![Source::Null; elements.len()],
                    span: span.clone(),
                });
                mapped.column.stored.column_type = mapped.column.stored.column_type.widen(column.column_type);
                mapped.sources[input] =
                    Source::Field(field, format!("{own}{}{}", self.layout.path(&each.route), column.path()));
            }
        }
        columns.into_values().collect()
    }

    fn is_mapped_by_default(&self, folded: &Folded, place: &Place) -> bool {
        let column = &self.layout.tables[folded.table].columns[folded.column];
        let may_fill = !column.on_demand
            || (column.part == Part::Extra && self.settings.on_unknown == crate::shape::feed::OnUnknown::Keep);
        may_fill
            && place.leaf.as_ref().is_none_or(|leaf| folded.route.is_empty() && column.child.as_ref() == Some(leaf))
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

fn cast(options: &ColumnOptions) -> Result<Option<(ColumnType, Notation)>, String> {
    let to = options.type_name.as_deref().map(parse_type).transpose()?;
    if options.format.is_some() && !matches!(to, Some(ColumnType::Date | ColumnType::Timestamp)) {
        return Err("format goes with type = \"date\" or \"timestamp\"".to_owned());
    }
    if let Some(format) = &options.format {
        let sample = jiff::Timestamp::UNIX_EPOCH.to_zoned_datetime(jiff::tz::TimeZone::UTC);
        jiff::fmt::strtime::format(format, &sample)
            .map_err(|cause| format!("the format {} is not valid: {cause}", Quoted(format)))?;
    }
    let decimal_comma = match options.decimal_mark.as_deref() {
        Some(_) if !to.is_some_and(|to| to.is_exact_number() || to == ColumnType::Double) => {
            return Err("decimal_mark goes with a numeric type".to_owned());
        }
        None | Some(".") => false,
        Some(",") => true,
        Some(other) => return Err(format!("decimal_mark is \",\" or \".\", not {}", Quoted(other))),
    };
    Ok(to.map(|to| (to, Notation { format: options.format.clone(), decimal_comma })))
}

fn parse_type(text: &str) -> Result<ColumnType, String> {
    let compact = text.replace(' ', "").to_ascii_lowercase();
    let (word, sizes) = compact.strip_suffix(')').and_then(|text| text.split_once('(')).unwrap_or((&compact, ""));
    let sizes: Option<Vec<u32>> = sizes.split_terminator(',').map(|size| size.parse().ok()).collect();
    Ok(match (word, sizes.as_deref()) {
        ("text", Some([])) => ColumnType::Text,
        ("varchar", Some(&[length @ 1..=u32::MAX])) => ColumnType::Varchar(length),
        ("integer", Some([])) => ColumnType::Integer,
        ("bigint", Some([])) => ColumnType::BigInt,
        ("decimal", Some([])) => ColumnType::Numeric,
        ("decimal", Some(&[precision @ 1..=u32::MAX])) => ColumnType::Decimal(precision, 0),
        ("decimal", Some(&[precision @ 1..=u32::MAX, scale])) if scale <= precision => {
            ColumnType::Decimal(precision, scale)
        }
        ("double", Some([])) => ColumnType::Double,
        ("boolean", Some([])) => ColumnType::Boolean,
        ("date", Some([])) => ColumnType::Date,
        ("timestamp", Some([])) => ColumnType::Timestamp,
        _ => {
            let known = "text, varchar(n), integer, bigint, decimal(p,s), double, boolean, date and timestamp";
            return Err(format!("{} is no type; there are {known}{}", Quoted(text), suggestion(word, TYPE_NAMES)));
        }
    })
}
