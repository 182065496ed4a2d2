//! Plans the inputs of a table that is filled from XML, each with the stream that the mapper produces for it.

use super::Planner;
use super::draft::{FromPath, TableDraft};
use crate::shape::plan::{
    ElementLink, Field, FieldReading, InRecord, Input, LayoutNode, Numbering, RowSelection, Selector, Stream, TableId,
    TablePlan,
};
use crate::shape::xpath::{Expr, NodeKind, PathPattern, PatternStep};

impl Planner<'_> {
    pub(super) fn element_inputs(&self, table: &TableDraft<'_>, origins: &[FromPath<'_>]) -> Vec<Input> {
        let mut inputs: Vec<Input> =
            origins.iter().enumerate().map(|(index, origin)| self.element_input(table, index, origin)).collect();
        if let Some(parent) = table.parent {
            self.number_children(&mut inputs, origins, &self.plan.tables[parent]);
        }
        inputs
    }

    /// The input for the table's origin with this index.
    fn element_input(&self, table: &TableDraft<'_>, index: usize, origin: &FromPath<'_>) -> Input {
        let parent_key = Field::selected(Selector::new("", Expr::Context, FieldReading::Parent));
        let parent = table.parent.map(|table| ElementLink { table, element: parent_key });
        let requirements =
            table.requirements.iter().map(|rule| (rule.name.clone(), rule.tests[index].expression.clone()));
        let selection = RowSelection {
            nodes: origin.nodes.iter().cloned().collect(),
            parent: table.parent,
            requirements: requirements.collect(),
            ..RowSelection::of(origin.path.clone())
        };
        let mapped = table.columns.iter().flat_map(|draft| draft.sources[index].fields());
        let spare = table.spare_columns.iter().flat_map(|draft| draft.sources[index].fields());
        let spare: Vec<Field> = spare.cloned().map(Field::undelivered).collect();
        let place = Field::selected(Selector::new("", Expr::Context, FieldReading::Place)).undelivered().optional();
        let place = (origin.path.patterns.len() > 1).then_some(place);
        let fields = parent.iter().map(|link| &link.element).chain(mapped).chain(&spare).chain(&place);
        let in_record = self.in_record(&origin.path.patterns);
        let may_be_outside_record = |parent: TableId| {
            let enclosing = self.plan.tables[parent].patterns().filter(|outer| origin.may_be_within(outer));
            let nearest = enclosing.max_by_key(|pattern| pattern.0.len()).cloned();
            self.in_record(nearest.as_slice()) != InRecord::Always
        };
        Input {
            table: self.plan.tables.next_key(),
            partial: None,
            rows: Stream::new(format!("{} from {}", table.title, origin.text.trim()), Some(selection), fields),
            scopes: None,
            scope_stream_columns: Vec::new(),
            sources: table.columns.iter().map(|draft| draft.sources[index].clone()).collect(),
            notations: table.columns.iter().map(|draft| draft.notations[index].clone()).collect(),
            is_delete: false,
            path: origin.label(),
            place,
            in_record,
            rejects_without_parent: in_record != InRecord::Never && table.parent.is_some_and(may_be_outside_record),
            has_given_positions: false,
            has_grouped_rows: false,
            parent,
        }
    }

    fn in_record(&self, patterns: &[PathPattern]) -> InRecord {
        let records: Vec<_> = self.settings.reject_record_paths.iter().map(|path| PathPattern::of_path(path)).collect();
        let is_enclosed = |pattern| records.iter().any(|record| record.encloses(pattern));
        let may_be_enclosed = |pattern| records.iter().any(|record| record.may_enclose(pattern));
        if !records.is_empty() && patterns.iter().all(is_enclosed) {
            InRecord::Always
        } else if patterns.iter().any(may_be_enclosed) {
            InRecord::Sometimes
        } else {
            InRecord::Never
        }
    }

    /// The mapper can number a parent's children, unless some may be rejected or several inputs share a parent.
    fn number_children(&self, inputs: &mut [Input], origins: &[FromPath<'_>], parent: &TablePlan) {
        let contains = |outer: &PathPattern, inner: &PathPattern| {
            outer.then(PatternStep::any(NodeKind::Element, true)).overlaps(inner)
        };
        let parents_nest = parent.patterns().any(|outer| parent.patterns().any(|inner| contains(outer, inner)));
        let is_shared = |outer: &PathPattern| origins.iter().filter(|origin| origin.may_be_within(outer)).count() > 1;
        let are_counted = !parent.patterns().any(is_shared) && inputs.iter().all(|input| !input.rejects_without_parent);
        for (input, origin) in inputs.iter_mut().zip(origins) {
            input.has_grouped_rows = !parents_nest && origins.len() == 1;
            input.has_given_positions = are_counted || (origins.len() == 1 && self.ordinal_is_position(origin, parent));
            if are_counted && let Some(selection) = &mut input.rows.selection {
                selection.numbering = Numbering::Counted;
            }
        }
    }

    /// Whether an element's ordinal among its siblings of the same name is also its position among its parent's rows.
    fn ordinal_is_position(&self, origin: &FromPath<'_>, parent: &TablePlan) -> bool {
        let from = &origin.path.expression;
        let (Some(steps), [row]) = (from.child_steps(), origin.path.patterns.as_slice()) else { return false };
        let enclosing = parent.patterns().filter(|outer| outer.0.len() < row.0.len() && outer.encloses(row));
        let Some(parent_depth) = enclosing.map(|outer| outer.0.len()).max() else { return false };
        let never_repeats = |node: &LayoutNode| match node {
            LayoutNode::Element(element) if element.leaf.is_none() && element.is_rooted => {
                !element.ancestors.windows(2).skip(parent_depth - 1).any(|pair| self.can_repeat(pair[0], pair[1]))
            }
            _ => false,
        };
        let is_known = !origin.nodes.is_empty() || row.0.len() == parent_depth + 1;
        let is_unfiltered = from.is_plain() && steps[steps.len() - 1].predicates.is_empty();
        is_unfiltered && is_known && origin.nodes.iter().all(never_repeats)
    }
}
