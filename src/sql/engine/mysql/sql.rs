//! MySQL's expressions and statements.

use super::Mysql;
use crate::shape::table::{Bound, Collation, StoredColumn, TableName};
use crate::sql::engine::declared::Declared;
use crate::sql::engine::{Expressions, Statements, standard};
use crate::sql::{Assignment, assignment_list, quote};
use crate::value::{ColumnType, Value};

impl Mysql {
    /// The collation that compares byte for byte, trailing spaces included.
    fn exact_collation(&self) -> &'static str {
        if self.is_mariadb { "utf8mb4_nopad_bin" } else { "utf8mb4_0900_bin" }
    }
}

impl Expressions for Mysql {
    fn literal(&self, value: Value<'_>) -> String {
        standard::literal(value)
    }

    fn read(&self, stored: &str, column: &StoredColumn) -> String {
        let exact = self.exact_collation();
        let has_other_collation = matches!(&column.collation, Some(Collation::OfCharset { name, .. }) if name != exact);
        if Declared::parse(&column.declared).word == "bit" {
            format!("({stored} + 0)")
        } else if column.is_foreign || has_other_collation {
            // Two binary collations do not mix, so text is given ours.
            format!("CAST({stored} AS char) COLLATE {exact}")
        } else {
            stored.to_owned()
        }
    }

    fn copy(&self, stored: &str, _: &StoredColumn) -> String {
        stored.to_owned()
    }

    fn write(&self, ours: &str, _: &StoredColumn) -> String {
        ours.to_owned()
    }

    fn parsed_for(&self, text: &str, _: &StoredColumn) -> String {
        text.to_owned()
    }

    fn collated(&self, ours: &str, column: &StoredColumn) -> String {
        if let Some(Collation::OfCharset { charset, name }) = &column.collation {
            format!("CONVERT({ours} USING {charset}) COLLATE {name}")
        } else if column.bounds.contains(&Bound::SinglePrecision) {
            format!("CAST({ours} AS float)")
        } else {
            ours.to_owned()
        }
    }

    fn ordered(&self, stored: &str, _: &StoredColumn) -> String {
        stored.to_owned()
    }

    fn sort_key(&self, expression: &str, _: ColumnType) -> String {
        expression.to_owned()
    }

    fn is_at_least(&self, expression: &str, floor: &str, _: ColumnType) -> String {
        format!("{expression} >= {floor}")
    }

    /// The zero date sorts before all others.
    fn is_not_before(&self, time: &str, floor: &str) -> String {
        format!("({time} >= {floor} OR {time} < DATE '0001-01-01')")
    }

    fn equals_exactly(&self, stored: &str, ours: &str, column: &StoredColumn) -> String {
        let bytes = |text: &str| format!("CAST(CONVERT({text} USING utf8mb4) AS binary)");
        let near = format!("{stored} = {}", self.collated(ours, column));
        if column.declared == "json" {
            format!("{} = {}", bytes(stored), bytes(&format!("CAST({ours} AS json)")))
        } else if column.is_foreign || !column.column_type.is_text() {
            near
        } else {
            format!("{near} AND {} = {}", bytes(stored), bytes(ours))
        }
    }

    /// A copy of a text has another collation than its column, so each index needs its own comparison.
    fn equals_copy(&self, stored: &str, copy: &str, column: &StoredColumn) -> String {
        let equals = self.equals_exactly(stored, copy, column);
        if column.column_type.is_text() && !column.is_foreign {
            format!("{equals} AND {copy} = {}", self.read(stored, column))
        } else {
            equals
        }
    }

    fn is_same(&self, stored: &str, ours: &str, column: &StoredColumn) -> String {
        self.equals_exactly(stored, ours, column)
    }

    fn would_change(&self, _: &str, _: &StoredColumn) -> Option<String> {
        None
    }

    /// A sort looks at no more than `max_sort_length` bytes, so long values are hashed.
    fn grouping_key(&self, ours: &str, column: &StoredColumn) -> String {
        let collated = self.collated(ours, column);
        if let Some(Collation::OfCharset { name, .. }) = &column.collation {
            let pads = !name.contains("nopad") && !name.contains("0900");
            let text = if pads { format!("rtrim({collated})") } else { collated };
            format!("sha2(coalesce(weight_string({text}), CAST({text} AS binary)), 256)")
        } else if column.column_type == ColumnType::Binary {
            format!("sha2({collated}, 256)")
        } else {
            collated
        }
    }

    fn comparable(&self, column: &StoredColumn, _: &StoredColumn) -> String {
        quote(&column.name)
    }

    fn is_among_tuples(&self, columns: &[String], tuples: &[Vec<String>]) -> String {
        format!("({}) IN ({})", columns.join(", "), standard::tuple_list(tuples))
    }
}

impl Statements for Mysql {
    fn update(&self, table: &TableName, assignments: &[Assignment], from: &str, condition: &str) -> String {
        format!("UPDATE {from}\nJOIN {} AS m ON {condition}\nSET {}", table.sql(), assignment_list(assignments, "m."))
    }

    /// MariaDB turns subqueries into joins only in the form for several tables.
    fn delete(&self, table: &TableName, condition: &str) -> String {
        format!("DELETE {0} FROM {0} WHERE {condition}", table.sql())
    }

    fn delete_matched(&self, table: &TableName, _: &[String], from: &str, condition: &str) -> String {
        format!("DELETE m FROM {from}\nJOIN {} AS m ON {condition}", table.sql())
    }

    fn overriding_identity(&self) -> &'static str {
        ""
    }

    fn truncate(&self, table: &TableName) -> String {
        format!("TRUNCATE TABLE {}", table.sql())
    }

    /// TRUNCATE would commit.
    fn clear(&self, table: &TableName) -> String {
        format!("DELETE FROM {}", table.sql())
    }

    fn analyze(&self, _: &TableName, _: &[&str]) -> Option<String> {
        None
    }

    fn expect_indexes(&self, _: bool, _: bool) -> Option<String> {
        None
    }

    /// InnoDB does this by itself, but only some seconds after a table has been filled.
    fn refresh_statistics(&self, table: &TableName) -> Option<String> {
        Some(format!("ANALYZE LOCAL TABLE {}", table.sql()))
    }

    fn allow_hash_joins(&self) -> Option<&'static str> {
        self.is_mariadb.then_some(
            "SET SESSION join_cache_level = 4, join_buffer_size = 67108864, join_buffer_space_limit = 268435456",
        )
    }

    fn commit_asynchronously(&self) -> Option<&'static str> {
        None
    }

    fn check_deferred_constraints(&self) -> Option<&'static str> {
        None
    }

    fn for_update(&self) -> &'static str {
        " FOR UPDATE"
    }

    /// The target may be slower to take rows than the server's usual patience.
    fn prepare_source(&self) -> Option<&'static str> {
        Some("SET SESSION net_write_timeout = 3600")
    }

    fn begin_snapshot(&self) -> &'static [&'static str] {
        &["SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY"]
    }

    /// A read takes the metadata lock, and fails with error 1412 if the table was rebuilt after the snapshot began.
    fn lock_for_snapshot(&self, table: &TableName, _: bool) -> Option<String> {
        Some(format!("SELECT 1 FROM {} LIMIT 1", table.sql()))
    }
}
