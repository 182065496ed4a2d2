//! Derives from a column's source the test of whether a partial row mentions the column.

use crate::shape::plan::{ColumnSource, Field, FieldReading, Presence, Selector};
use crate::shape::xpath::{Expr, Function, NodeTest};

/// A field with the effective boolean value of an expression. `name` must identify the expression.
pub(super) fn test_field(name: &str, test: Expr) -> Field {
    let truth = Expr::Call(Function::Not, vec![Expr::Call(Function::Not, vec![test])]);
    Field::selected(Selector::new(name, truth, FieldReading::AsSent))
}

/// `keys` are the paths of the columns that every row has. A lookup is absent if any of its values is.
pub(super) fn presence_of(source: &ColumnSource, keys: &[&Expr]) -> Presence {
    let selectors: Vec<&Selector> = source.selectors().collect();
    match source {
        ColumnSource::Null => Presence::UnlessNull,
        _ if selectors.iter().any(|selector| selector.reading == FieldReading::Extra) => Presence::UnlessNull,
        _ if selectors.is_empty() => Presence::Always,
        _ => {
            let texts: Vec<&str> = selectors.iter().map(|selector| selector.text.as_str()).collect();
            let tests = selectors.iter().map(|selector| is_mentioned(&selector.expression, keys));
            let field = test_field(&format!("present({})", texts.join(", ")), Expr::And(tests.collect()));
            // A load that was staged before a file brought the column has no such field, and no value either.
            Presence::Tested(field.undelivered().optional())
        }
    }
}

/// A function gives a value even for no input, as `normalize-space(name)` does, so the paths within it are tested. The
/// key and the row's ancestors are there in every row, so they count only where there is no other path.
fn is_mentioned(expression: &Expr, keys: &[&Expr]) -> Expr {
    let is_own = |path: &Expr| path.rise() == 0 && !keys.iter().any(|key| is_same_path(key, path));
    let test = test_paths(expression, &is_own).or_else(|| test_paths(expression, &|_| true));
    test.unwrap_or(Expr::Call(Function::True, Vec::new()))
}

/// `None` if no path of the expression counts.
fn test_paths(expression: &Expr, counts: &dyn Fn(&Expr) -> bool) -> Option<Expr> {
    if matches!(expression, Expr::Context | Expr::Current | Expr::Root | Expr::Step(_) | Expr::Path { .. }) {
        return counts(expression).then(|| test_path(expression));
    }
    if let Expr::Filter(filtered, _) = expression
        && !matches!(**filtered, Expr::Sequence(_) | Expr::Union(_))
    {
        return counts(expression).then(|| test_path(expression));
    }
    let tests: Vec<Expr> = expression.operands().iter().filter_map(|operand| test_paths(operand, counts)).collect();
    match expression {
        _ if tests.is_empty() => None,
        // Arithmetic gives nothing unless it has both operands.
        Expr::Arithmetic(..) => Some(Expr::And(tests)),
        _ => Some(Expr::Or(tests)),
    }
}

/// A nil element on the way speaks for all that it would hold.
fn test_path(path: &Expr) -> Expr {
    let stages = path.stages();
    let above = (1..stages.len()).map(|length| Expr::path(stages[..length].to_vec())).filter(Expr::only_descends);
    let nil_tests = above.map(|element| Expr::Call(Function::IsNil, vec![element]));
    Expr::Or([Expr::Call(Function::IsSent, vec![path.clone()])].into_iter().chain(nil_tests).collect())
}

/// Only paths of plain names are compared.
fn is_same_path(left: &Expr, right: &Expr) -> bool {
    let name = |stage: &Expr| match stage {
        Expr::Step(step) if step.predicates.is_empty() => match &step.test {
            NodeTest::Name(name, _) => Some((step.axis, name.clone())),
            NodeTest::Text | NodeTest::Node => None,
        },
        _ => None,
    };
    let [left, right] = [left, right].map(|path| path.stages().iter().map(name).collect::<Option<Vec<_>>>());
    left.is_some() && left == right
}
