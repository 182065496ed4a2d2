//! Gives the layout's columns the types that `types` chooses for them.

use std::collections::HashMap;

use super::explorer::Explorer;
use crate::error::Result;
use crate::problem::Quoted;
use crate::read::model::{Model, Name};
use crate::shape::feed::{ChosenType, Settings};
use crate::shape::layout::{ElementPart, Layout, LayoutChanges};
use crate::shape::plan::node::{LayoutNode, LayoutNodes};
use crate::shape::xpath::{Axis, Expr, NodeTest, Step};

/// A column, by its table's index in the layout and its own in the table.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ColumnPlace {
    table: usize,
    column: usize,
}

/// Applies each choice whose path the layout has. The columns of `stored` hold data, and so can only be widened.
pub fn choose_types(
    layout: &mut Layout,
    stored: &Layout,
    settings: &Settings,
    changes: &mut LayoutChanges,
) -> Result<()> {
    let mut choices: HashMap<ColumnPlace, &ChosenType> = HashMap::new();
    for chosen in &settings.chosen_types {
        for place in columns_of(layout, chosen).unwrap_or_default() {
            if let Some(earlier) = choices.insert(place, chosen).filter(|earlier| contradict(earlier, chosen)) {
                let reason = format!(
                    "{} and {} share a column, which cannot have two types",
                    Quoted(&earlier.text),
                    Quoted(&chosen.text)
                );
                return Err(settings.error("types", reason));
            }
            let ColumnPlace { table, column } = place;
            if let Some(old) = stored.tables.get(table).and_then(|table| table.columns.get(column)) {
                if !chosen.column_type.holds(old.column_type) {
                    let reason = format!(
                        "{} is stored as {}, which cannot become {}; a new --db or --name starts afresh",
                        Quoted(&chosen.text),
                        old.column_type,
                        chosen.column_type
                    );
                    return Err(settings.error("types", reason));
                }
                changes.retyped |= old.column_type != chosen.column_type;
            }
            let column = &mut layout.tables[table].columns[column];
            column.column_type = chosen.column_type;
            column.is_chosen = true;
        }
    }
    Ok(())
}

/// A later choice overrides an earlier one only for a value that both paths select.
fn contradict(earlier: &ChosenType, later: &ChosenType) -> bool {
    let overlaps =
        earlier.path.patterns.iter().any(|path| later.path.patterns.iter().any(|other| path.overlaps(other)));
    earlier.column_type != later.column_type && !overlaps
}

/// Refuses a choice whose path none of the layouts has. An empty layout has seen no file, and so proves nothing.
pub fn check_type_paths(layouts: &[&Layout], xsd: Option<&Model>, settings: &Settings) -> Result<()> {
    let is_unseen_root = |local: &str| {
        let mut seen = layouts.iter().flat_map(|layout| layout.root_names());
        xsd.is_some_and(|xsd| xsd.global_elements.keys().any(|name| *name.local == *local))
            && !seen.any(|name| *name.local == *local)
    };
    let is_for_other_files =
        |chosen: &ChosenType| chosen.path.patterns.iter().any(|path| path.root().is_some_and(is_unseen_root));
    for chosen in settings.chosen_types.iter().filter(|chosen| !is_for_other_files(chosen)) {
        let searches =
            layouts.iter().filter(|layout| !layout.roots.is_empty()).map(|layout| columns_of(layout, chosen));
        let reasons: Option<Vec<String>> = searches.map(Result::err).collect();
        if let Some(reason) = reasons.into_iter().flatten().next() {
            return Err(settings.error("types", reason));
        }
    }
    Ok(())
}

/// The columns of the values that a path selects, or the reason that there are none.
fn columns_of(layout: &Layout, chosen: &ChosenType) -> Result<Vec<ColumnPlace>, String> {
    let expression = &chosen.path.expression;
    let mut explorer = Explorer::new(layout, expression.is_plain());
    let mut columns = Vec::new();
    for node in explorer.follow(expression, &LayoutNodes::from([LayoutNode::Document])) {
        let (element, parts) = match &node {
            LayoutNode::Element(element) => (element, vec![ElementPart::Text]),
            LayoutNode::Value(element, _) => {
                let names = layout.tables[element.table].attribute_names(element.leaf.as_ref());
                let is_selected = |name: &&_| selects_attribute(expression, name);
                (element, names.into_iter().filter(is_selected).cloned().map(ElementPart::Attribute).collect())
            }
            LayoutNode::Document | LayoutNode::Unknown => continue,
        };
        let table = element.table;
        let found = parts.iter().filter_map(|part| layout.tables[table].column(element.leaf.as_ref(), part));
        columns.extend(found.map(|column| ColumnPlace { table, column }));
    }
    let mistake = explorer.error.as_ref().or(explorer.unknown_names().next().map(|name| &name.mistake));
    match mistake {
        Some(mistake) if columns.is_empty() || explorer.error.is_some() => Err(mistake.reason.clone()),
        None if columns.is_empty() => {
            Err(format!("{} has no column, since it has no text of its own", Quoted(&chosen.text)))
        }
        _ => Ok(columns),
    }
}

/// Whether the last step of a path, or of one of a union's paths, accepts an attribute's name.
fn selects_attribute(expression: &Expr, name: &Name) -> bool {
    expression.parts().any(|part| {
        matches!(part, Expr::Step(Step { axis: Axis::Attribute, test: NodeTest::Name(test, _), .. }) if test.accepts(name))
    })
}
