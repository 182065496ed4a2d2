//! The inputs of a table that is filled from XML, each with the streams that the mapper makes for it.

use super::columns::Mapped;
use super::origins::{Bound, Origin};
use super::written::Planner;
use super::{Field, InRecord, Input, Link, Numbering, Reading, Selection, Selector, Spot, Stream, TablePlan};
use crate::shape::xpath::{Expr, Hop, Kind, Pattern};

/// A table as far as it is planned when its inputs are made.
pub(super) struct Draft<'a> {
    /// What its streams' names start with.
    pub title: &'a str,
    pub columns: &'a [Mapped],
    /// Those that a table of the user's has no place for, but may have by the time of the merge.
    pub spare_columns: &'a [Mapped],
    pub parent: Option<usize>,
    /// Each with its name, and its form for each origin.
    pub requirements: &'a [(String, Vec<Bound>)],
}

impl Planner<'_> {
    pub(super) fn element_inputs(&self, table: &Draft<'_>, origins: &[Origin<'_>]) -> Vec<Input> {
        let mut inputs: Vec<Input> =
            (0..origins.len()).map(|index| self.element_input(table, index, &origins[index])).collect();
        if let Some(parent) = table.parent {
            self.number_children(&mut inputs, origins, &self.tables[parent]);
        }
        inputs
    }

    /// The input for the table's origin with this index.
    fn element_input(&self, table: &Draft<'_>, index: usize, origin: &Origin<'_>) -> Input {
        let parent =
            table.parent.map(|table| Link { table, element: Field::selected("", Expr::Context, Reading::Parent) });
        let requirements = table.requirements.iter().map(|(name, each)| (name.clone(), each[index].expression.clone()));
        let selection = Selection {
            spots: origin.spots.iter().cloned().collect(),
            parent: table.parent,
            requirements: requirements.collect(),
            ..Selection::of(origin.path.clone())
        };
        let mapped = table.columns.iter().flat_map(|mapped| mapped.sources[index].fields());
        let spare = table.spare_columns.iter().flat_map(|mapped| mapped.sources[index].fields());
        let spare: Vec<Field> = spare.cloned().map(undelivered).collect();
        let fields = parent.iter().map(|link| &link.element).chain(mapped).chain(&spare);
        let notation =
            |mapped: &Mapped| mapped.notations.iter().find(|(own, _)| *own == index).map(|(_, own)| own.clone());
        let in_record = self.in_record(&origin.path.patterns);
        let parent_is_outside = |table: usize| {
            let above =
                self.tables[table].patterns().filter(|own| origin.path.patterns.iter().any(|row| own.may_enclose(row)));
            let nearest = above.max_by_key(|pattern| pattern.0.len()).cloned();
            self.in_record(nearest.as_slice()) != InRecord::Always
        };
        Input {
            rows: Stream::new(format!("{} from {}", table.title, origin.text.trim()), Some(selection), fields),
            scopes: None,
            scope_stream_columns: Vec::new(),
            sources: table.columns.iter().map(|mapped| mapped.sources[index].clone()).collect(),
            notations: table.columns.iter().map(notation).collect(),
            deletes: false,
            path: origin.label(),
            in_record,
            has_own_records: in_record != InRecord::Never && table.parent.is_some_and(parent_is_outside),
            has_given_positions: false,
            has_grouped_rows: false,
            parent,
        }
    }

    fn in_record(&self, patterns: &[Pattern]) -> InRecord {
        match self.settings.rejected_unit.as_deref().map(Pattern::of_path) {
            Some(record) if patterns.iter().all(|own| record.encloses(own)) => InRecord::Always,
            Some(record) if patterns.iter().any(|own| record.may_enclose(own)) => InRecord::Sometimes,
            _ => InRecord::Never,
        }
    }

    /// The mapper can give the children their places, unless records are taken out or several inputs share a parent.
    fn number_children(&self, inputs: &mut [Input], origins: &[Origin<'_>], parent: &TablePlan) {
        let holds = |outer: &Pattern, inner: &Pattern| outer.then(Hop::any(Kind::Element, true)).overlaps(inner);
        let parents_nest = parent.patterns().any(|outer| parent.patterns().any(|inner| holds(outer, inner)));
        let is_under = |origin: &Origin<'_>, own: &Pattern| origin.path.patterns.iter().any(|row| own.may_enclose(row));
        let parents_meet = |own: &Pattern| origins.iter().filter(|origin| is_under(origin, own)).count() > 1;
        let are_counted = !parent.patterns().any(parents_meet) && inputs.iter().all(|input| !input.has_own_records);
        for (input, origin) in inputs.iter_mut().zip(origins) {
            input.has_grouped_rows = !parents_nest && origins.len() == 1;
            input.has_given_positions = are_counted || (origins.len() == 1 && self.is_only_repeat(origin, parent));
            if let Some(selection) = input.rows.selection.as_mut().filter(|_| are_counted) {
                selection.numbering = Numbering::Counted;
            }
        }
    }

    /// Whether an element's place among its siblings of one name is its place among its parent's rows too.
    fn is_only_repeat(&self, origin: &Origin<'_>, parent: &TablePlan) -> bool {
        let (Some(steps), [own]) = (origin.path.expression.child_steps(), origin.path.patterns.as_slice()) else {
            return false;
        };
        let outer = parent.patterns().filter(|outer| outer.0.len() < own.0.len() && outer.encloses(own));
        let Some(levels) = outer.map(|outer| outer.0.len()).max().filter(|_| origin.path.expression.is_plain()) else {
            return false;
        };
        let never_repeats = |spot: &Spot| match spot {
            Spot::Element(element) if element.leaf.is_none() && element.is_rooted => {
                let repeats = |pair: &[usize]| {
                    self.layout.tables[pair[0]].children.iter().any(|edge| edge.table == pair[1] && edge.repeats)
                };
                !element.above.windows(2).skip(levels - 1).any(repeats)
            }
            _ => false,
        };
        let is_known = !origin.spots.is_empty() || own.0.len() == levels + 1;
        steps[steps.len() - 1].predicates.is_empty() && is_known && origin.spots.iter().all(never_repeats)
    }
}

fn undelivered(field: Field) -> Field {
    Field { selector: field.selector.map(|selector| Selector { is_delivered: false, ..selector }), ..field }
}
