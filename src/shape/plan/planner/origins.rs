//! Checks a table's `from` paths, and the expressions that are evaluated for their elements, against the layout.

use std::ops::Range;

use indexmap::IndexMap;
use toml::Spanned;

use super::Planner;
use super::draft::{BoundExpr, FromPath};
use super::explorer::Explorer;
use crate::error::Result;
use crate::problem::{Quoted, suggestion};
use crate::shape::feed::{AbsolutePath, ColumnSpecs, FeedFile, OneOrMany, TableSection};
use crate::shape::plan::node::{LayoutNode, LayoutNodes};
use crate::shape::plan::{PathLabel, UnmatchedPath};
use crate::shape::xpath::{Expr, NodeKind, PathPattern, Reach, ResultUse};

/// The root elements that a feed's tables take rows from.
#[derive(Default, Clone)]
pub struct RootNames {
    /// Each root's local name, with a span in the feed file that names it.
    pub named: IndexMap<String, Range<usize>>,
    /// Whether a `from` starts with `//` or `*`.
    pub takes_any: bool,
}

impl RootNames {
    pub fn of(file: &FeedFile) -> Self {
        let mut roots = Self::default();
        let of_deletes = file.tables().values().flat_map(|section| &section.deletes).map(|deletes| &deletes.from);
        for from in file.tables().values().flat_map(TableSection::row_paths).map(|(from, _)| from).chain(of_deletes) {
            // The planner reports a path that does not parse.
            let paths = from.get_ref().0.iter().filter_map(|text| AbsolutePath::parse(text, file).ok());
            for pattern in paths.flat_map(|path| path.patterns) {
                roots.takes_any |= pattern.root().is_none();
                roots.named.extend(pattern.root().map(|name| (name.to_owned(), from.span())));
            }
        }
        roots
    }
}

impl<'a> Planner<'a> {
    pub(super) fn origins(
        &mut self,
        row_paths: impl Iterator<Item = (&'a Spanned<OneOrMany>, Option<&'a ColumnSpecs>)>,
    ) -> Result<Vec<FromPath<'a>>> {
        let file = self.file;
        let document = LayoutNodes::from_iter((!self.settings.has_loose_paths).then_some(LayoutNode::Document));
        let mut origins: Vec<FromPath<'a>> = Vec::new();
        for (from, columns) in row_paths {
            let error = |reason: String| file.error(from.span(), reason);
            if from.get_ref().0.is_empty() {
                return Err(error("from is empty".to_owned()));
            }
            for text in &from.get_ref().0 {
                if origins.iter().any(|other| other.text.trim() == text.trim()) {
                    return Err(error(format!("from names {} twice", Quoted(text))));
                }
                let path = AbsolutePath::of_elements(text, file).map_err(|reason| error(format!("from: {reason}")))?;
                let warnings = self.plan.unmatched_paths.len();
                let nodes = self.explore(text, &[(&path.expression, &document)], from.span())?.remove(0);
                if path.patterns.iter().all(|pattern| self.is_expected_later(pattern)) {
                    self.plan.unmatched_paths.truncate(warnings);
                }
                origins.push(FromPath { text, path, nodes, columns });
            }
        }
        Ok(origins)
    }

    /// Whether a path is for a kind of file that has not arrived yet, such as the orders after a first catalogue. Only
    /// a named feed takes several roots. The path is more likely a mistake if it starts at a nested element or above a
    /// known root, or if it would lead on from a known root of a similar name.
    fn is_expected_later(&self, pattern: &PathPattern) -> bool {
        let Some(root) = pattern.root() else { return false };
        let layout = &*self.layout;
        let has_child = |table: usize, local: &str| layout.child_names(table).iter().any(|name| *name.local == *local);
        let is_nested = (0..layout.tables.len()).any(|table| has_child(table, root));
        let next_step = pattern.0.get(1).and_then(|step| step.test.local.as_deref());
        let is_meant = |&known: &usize| {
            let name = &*layout.tables[known].element.local;
            let is_similar = !suggestion(root, [name]).is_empty();
            name == root
                || Some(name) == next_step
                || (is_similar && next_step.is_none_or(|local| has_child(known, local)))
        };
        self.settings.keys().name.is_some() && !is_nested && !layout.roots.iter().any(is_meant)
    }

    /// The roots of a path that the layout has so far. The table's `from` has reported any that it lacks.
    pub(super) fn root_nodes(&self, path: &AbsolutePath) -> LayoutNodes {
        let document = LayoutNodes::from_iter((!self.settings.has_loose_paths).then_some(LayoutNode::Document));
        Explorer::new(self.layout, false).follow(&path.expression, &document)
    }

    /// Parses an expression and binds it to each origin. `name` is the column or the requirement that it is for.
    pub(super) fn bind(
        &mut self,
        name: &str,
        text: &str,
        span: Range<usize>,
        origins: &[FromPath<'_>],
    ) -> Result<Vec<BoundExpr>> {
        let file = self.file;
        let error = |reason: String| file.error(span.clone(), format!("{name}: {reason}"));
        let parsed = file.expression(text).map_err(error)?;
        let mut bound = Vec::new();
        for origin in origins {
            let expression = self.relative_to_row(&parsed, text, origin).map_err(error)?;
            let patterns = Reach::default().add(&expression, &origin.path.patterns, ResultUse::Presence);
            let patterns = patterns.map_err(|mistake| error(mistake.describe(text)))?;
            let is_within_root =
                |pattern: &PathPattern| pattern.0.first().is_some_and(|hop| hop.kind == NodeKind::Element);
            if expression.is_plain() && !patterns.iter().any(is_within_root) {
                return Err(error(format!("{} leads above the root", Quoted(text))));
            }
            let label = value_label(&expression, &patterns, origin);
            bound.push(BoundExpr { expression, patterns, nodes: LayoutNodes::new(), label });
        }
        let forms: Vec<_> = bound.iter().zip(origins).map(|(bound, from)| (&bound.expression, &from.nodes)).collect();
        let nodes = self.explore(text, &forms, span)?;
        Ok(bound.into_iter().zip(nodes).map(|(bound, nodes)| BoundExpr { nodes, ..bound }).collect())
    }

    /// An absolute path through a row's ancestors is evaluated from the row, so that it need not wait for the end of
    /// the document. Where such an ancestor can repeat, XPath means all of them and the user most likely one, so
    /// the path is refused. A stored feed keeps the relative meaning, by which earlier releases mapped its rows.
    fn relative_to_row(&self, path: &Expr, text: &str, origin: &FromPath<'_>) -> Result<Expr, String> {
        let from = &origin.path.expression;
        let shared = path.steps_shared_with(from);
        let up = match from.child_steps() {
            Some(steps) if shared > 0 => steps.len() - shared,
            _ => return Ok(path.clone()),
        };
        let may_repeat =
            self.settings.has_loose_paths || origin.nodes.iter().any(|node| self.repeats_within(node, shared));
        if shared == 1 || !may_repeat || self.settings.is_stored {
            return Ok(path.made_relative(shared, up));
        }
        let rest = text.trim().splitn(shared + 2, '/').nth(shared + 1);
        let relative: Vec<&str> = std::iter::repeat_n("..", up).chain(rest).collect();
        let relative = if relative.is_empty() { ".".to_owned() } else { relative.join("/") };
        Err(format!(
            "{} selects from every such element of the document; write {} for the value of the row's own",
            Quoted(text),
            Quoted(&relative)
        ))
    }

    /// Whether any of the first `levels` elements on the path to a node can repeat.
    fn repeats_within(&self, node: &LayoutNode, levels: usize) -> bool {
        let LayoutNode::Element(element) = node else { return true };
        let route: Vec<usize> = element.ancestors.iter().copied().chain([element.table]).take(levels).collect();
        route.windows(2).any(|pair| self.can_repeat(pair[0], pair[1]))
    }

    /// Follows each form of one expression from its context, and returns the nodes that each form selects.
    fn explore(&mut self, text: &str, forms: &[(&Expr, &LayoutNodes)], span: Range<usize>) -> Result<Vec<LayoutNodes>> {
        let is_plain = forms.iter().all(|(expression, _)| expression.is_plain());
        let mut explorer = Explorer::new(self.layout, is_plain);
        explorer.applies_predicates = self.settings.has_rows();
        let nodes: Vec<_> =
            forms.iter().map(|(expression, context)| explorer.follow_from_rows(expression, context)).collect();
        if let Some(mistake) = &explorer.error {
            return Err(self.file.error(span, mistake.describe(text)));
        }
        // An expression that gives a result may well allow for names that no file has had yet.
        let selects_nodes = forms.iter().all(|(expression, _)| expression.selects_nodes());
        let has_result = !is_plain && (!selects_nodes || nodes.iter().any(|nodes| !nodes.is_empty()));
        let unknown = explorer.unknown_names().find(|name| self.is_strict || !has_result || name.has_suggestion);
        if let Some(name) = unknown {
            // A plain path is short enough that the message needs no position.
            let reason = if is_plain { name.mistake.reason.clone() } else { name.mistake.describe(text) };
            self.report_unmatched(reason, name.element.clone(), span)?;
        }
        Ok(nodes)
    }

    /// Reports a path that the layout lacks. Unless the layout is complete, a later file may bring it, so this warns.
    pub(super) fn report_unmatched(
        &mut self,
        reason: String,
        element: Option<String>,
        span: Range<usize>,
    ) -> Result<()> {
        // A table from `rows` would have no columns.
        if self.is_strict || (self.settings.has_rows() && !self.layout.roots.is_empty()) {
            return Err(self.file.error(span, reason));
        }
        let warning = format!("{}: in the files so far, {reason}", self.file.location(span));
        self.plan.unmatched_paths.push(UnmatchedPath { warning, element });
        Ok(())
    }
}

/// Names the value where it has only one path, and otherwise its row. `patterns` are those of the expression's nodes.
fn value_label(expression: &Expr, patterns: &[PathPattern], origin: &FromPath<'_>) -> PathLabel {
    if let [only] = patterns {
        return only.to_string().into();
    }
    let mut label = origin.label();
    for (path, row) in label.by_place.iter_mut().zip(origin.path.patterns.chunks(1)) {
        if let Ok([only]) = Reach::default().add(expression, row, ResultUse::Presence).as_deref() {
            *path = only.to_string();
        }
    }
    label
}
