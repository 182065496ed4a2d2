//! MySQL's expressions and statements.

use super::Mysql;
use crate::sql::engine::declared::DeclaredType;
use crate::sql::engine::{Expressions, Savepoint, SessionStatements, Statements, standard};
use crate::sql::{Assignment, Ident, Sql, assignment_list};
use crate::table::{Collation, ColumnLimit, StoredColumn, TableName};
use crate::value::{ColumnType, Value};

impl Mysql {
    /// The collation that compares byte for byte, trailing spaces included.
    fn exact_collation(&self) -> &'static str {
        if self.is_mariadb { "utf8mb4_nopad_bin" } else { "utf8mb4_0900_bin" }
    }
}

impl Expressions for Mysql {
    fn literal(&self, value: Value<'_>) -> Sql {
        standard::literal(value)
    }

    fn read(&self, stored: &Sql, column: &StoredColumn) -> Sql {
        let exact = self.exact_collation();
        let has_other_collation = matches!(&column.collation, Some(Collation::OfCharset { name, .. }) if name != exact);
        if DeclaredType::parse(&column.declared).word == "bit" {
            sql!("({stored} + 0)", stored)
        } else if column.is_foreign || has_other_collation {
            // Two binary collations do not mix, so the text gets the collation of the managed tables.
            sql!("CAST({stored} AS char) COLLATE {exact}", stored, exact)
        } else {
            stored.clone()
        }
    }

    fn copy(&self, stored: &Sql, _: &StoredColumn) -> Sql {
        stored.clone()
    }

    fn write(&self, value: &Sql, _: &StoredColumn) -> Sql {
        value.clone()
    }

    fn cast_text(&self, text: &Sql, _: &StoredColumn) -> Sql {
        text.clone()
    }

    fn collated(&self, value: &Sql, column: &StoredColumn) -> Sql {
        if let Some(Collation::OfCharset { charset, name }) = &column.collation {
            sql!("CONVERT({value} USING {}) COLLATE {}", Sql::unchecked(charset), Sql::unchecked(name), value)
        } else if column.limits.contains(&ColumnLimit::SinglePrecision) {
            sql!("CAST({value} AS float)", value)
        } else {
            value.clone()
        }
    }

    fn ordered(&self, stored: &Sql, _: &StoredColumn) -> Sql {
        stored.clone()
    }

    fn sort_key(&self, expression: &Sql, _: ColumnType) -> Sql {
        expression.clone()
    }

    fn is_at_least(&self, expression: &Sql, floor: &Sql, _: ColumnType) -> Sql {
        sql!("{expression} >= {floor}", expression, floor)
    }

    /// The zero date sorts before all others.
    fn is_not_before(&self, time: &Sql, floor: &Sql) -> Sql {
        sql!("({time} >= {floor} OR {time} < DATE '0001-01-01')", time, floor)
    }

    fn equals_exactly(&self, stored: &Sql, value: &Sql, column: &StoredColumn) -> Sql {
        let bytes = |text: &Sql| sql!("CAST(CONVERT({text} USING utf8mb4) AS binary)", text);
        let collated_equality = sql!("{stored} = {}", self.collated(value, column), stored);
        if column.declared == "json" {
            sql!("{} = {}", bytes(stored), bytes(&sql!("CAST({value} AS json)", value)))
        } else if column.is_foreign || !column.column_type.is_text() {
            collated_equality
        } else {
            sql!("{collated_equality} AND {} = {}", bytes(stored), bytes(value), collated_equality)
        }
    }

    /// A copied text has a different collation from its column, so each index needs its own comparison.
    fn equals_copy(&self, stored: &Sql, copy: &Sql, column: &StoredColumn) -> Sql {
        let equals = self.equals_exactly(stored, copy, column);
        if column.column_type.is_text() && !column.is_foreign {
            sql!("{equals} AND {copy} = {}", self.read(stored, column), equals, copy)
        } else {
            equals
        }
    }

    fn is_same(&self, stored: &Sql, value: &Sql, column: &StoredColumn) -> Sql {
        self.equals_exactly(stored, value, column)
    }

    fn would_change(&self, _: &Sql, _: &StoredColumn) -> Option<Sql> {
        None
    }

    /// A sort looks at no more than `max_sort_length` bytes, so long values are hashed.
    fn grouping_key(&self, value: &Sql, column: &StoredColumn) -> Sql {
        let collated = self.collated(value, column);
        if let Some(Collation::OfCharset { name, .. }) = &column.collation {
            let pads = !name.contains("nopad") && !name.contains("0900");
            let text = if pads { sql!("rtrim({collated})", collated) } else { collated };
            sql!("sha2(coalesce(weight_string({text}), CAST({text} AS binary)), 256)", text)
        } else if column.column_type == ColumnType::Binary {
            sql!("sha2({collated}, 256)", collated)
        } else {
            collated
        }
    }

    fn comparable(&self, column: &StoredColumn, _: &StoredColumn) -> Sql {
        Sql::of(Ident(&column.name))
    }

    fn is_among_tuples(&self, columns: &[Sql], tuples: &[Vec<Sql>]) -> Sql {
        sql!("({}) IN ({})", Sql::list(columns), standard::tuple_list(tuples))
    }
}

impl Statements for Mysql {
    fn limited(&self, query: &Sql, rows: u64) -> Sql {
        standard::limited(query, rows)
    }

    fn savepoint(&self, name: &'static str) -> Savepoint {
        standard::savepoint(name)
    }

    fn session(&self) -> SessionStatements {
        SessionStatements {
            allow_hash_joins: self.is_mariadb.then_some(
                "SET SESSION join_cache_level = 4, join_buffer_size = 67108864, join_buffer_space_limit = 268435456",
            ),
            commit_asynchronously: None,
            check_deferred_constraints: None,
            // The target may consume rows too slowly for the server's default timeout.
            prepare_source: Some("SET SESSION net_write_timeout = 3600"),
            begin_snapshot: &[
                "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
                "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY",
            ],
        }
    }

    fn update(&self, table: &TableName, assignments: &[Assignment], from: &Sql, condition: &Sql) -> Sql {
        sql!(
            "UPDATE {from}\nJOIN {table} AS m ON {condition}\nSET {}",
            assignment_list(assignments, "m."),
            from,
            table,
            condition
        )
    }

    /// MariaDB turns subqueries into joins only in a multi-table DELETE.
    fn delete(&self, table: &TableName, condition: &Sql) -> Sql {
        sql!("DELETE {table} FROM {table} WHERE {condition}", table, condition)
    }

    fn delete_matched(&self, table: &TableName, _: &[String], from: &Sql, condition: &Sql) -> Sql {
        sql!("DELETE m FROM {from}\nJOIN {table} AS m ON {condition}", from, table, condition)
    }

    fn overriding_identity(&self) -> &'static str {
        ""
    }

    fn truncate(&self, table: &TableName) -> Sql {
        sql!("TRUNCATE TABLE {table}", table)
    }

    /// TRUNCATE would commit.
    fn clear(&self, table: &TableName) -> Sql {
        sql!("DELETE FROM {table}", table)
    }

    fn analyze(&self, _: &TableName, _: &[&str]) -> Option<Sql> {
        None
    }

    fn expect_indexes(&self, _: bool, _: bool) -> Option<Sql> {
        None
    }

    /// InnoDB refreshes statistics automatically, but only some seconds after a table has been filled.
    fn refresh_statistics(&self, table: &TableName) -> Option<Sql> {
        Some(sql!("ANALYZE LOCAL TABLE {table}", table))
    }

    fn for_update(&self) -> &'static str {
        " FOR UPDATE"
    }

    /// A read takes the metadata lock, and fails with error 1412 if the table was rebuilt after the snapshot began.
    fn lock_for_snapshot(&self, table: &TableName, _: bool) -> Option<Sql> {
        Some(sql!("SELECT 1 FROM {table} LIMIT 1", table))
    }
}
