//! Finds stored rows by a list of their keys.

use crate::sql::engine::Engine;
use crate::sql::{Ident, Sql};
use crate::table::StoredColumn;

/// The condition that a row has one of the keys. It uses the columns' collations, so that their indexes apply.
pub fn has_any_key(engine: &dyn Engine, columns: &[&StoredColumn], keys: &[Vec<Sql>]) -> Sql {
    let stored = |column: &&StoredColumn| {
        let name = Sql::of(Ident(&column.name));
        if column.is_foreign { engine.read(&name, column) } else { name }
    };
    let sought = |(literal, column): (&Sql, &&StoredColumn)| {
        if column.is_foreign { literal.clone() } else { engine.collated(literal, column) }
    };
    let names: Vec<Sql> = columns.iter().map(stored).collect();
    let tuples: Vec<Vec<Sql>> = keys.iter().map(|key| key.iter().zip(columns).map(sought).collect()).collect();
    match names.as_slice() {
        [name] => sql!("{name} IN ({})", Sql::list(tuples.iter().flatten()), name),
        _ => engine.is_among_tuples(&names, &tuples),
    }
}
