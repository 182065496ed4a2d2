//! Each engine's column types, what they hold, and how many of them fit in a row.

use super::{Dialect, StoredColumn};
use crate::value::{Capacity, ColumnType};

/// Past this a MySQL `varchar` would take too much of the 65,535 bytes that a row may declare.
const MYSQL_VARCHAR: u32 = 4000;
const POSTGRES_VARCHAR: u32 = 10_485_760;

/// The room that columns take in a row.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Room {
    /// Within the page.
    inline: usize,
    /// By MySQL's count of declared sizes.
    declared: usize,
}

impl Dialect {
    pub(super) fn capacity(self) -> Capacity {
        match self {
            Self::Sqlite => Capacity {
                engine: "SQLite",
                nan: false,
                row_bytes: (999_000_000, "size of a row"),
                ..Capacity::UNLIMITED
            },
            Self::Postgres => {
                Capacity { engine: "PostgreSQL", nul: false, digits: |_| (131_072, 16_383), ..Capacity::UNLIMITED }
            }
            Self::Mysql { packet_bytes, .. } => Capacity {
                engine: "MySQL",
                infinity: false,
                nan: false,
                digits: |column| {
                    let (precision, scale) = mysql_decimal(column);
                    (precision - scale, scale)
                },
                row_bytes: (packet_bytes.saturating_sub(64 << 10), "the server's max_allowed_packet"),
                ..Capacity::UNLIMITED
            },
        }
    }

    /// The type that a column gets, which is also what reading the schema back gives.
    pub fn physical(self, wanted: ColumnType) -> ColumnType {
        match (self, wanted) {
            (Self::Sqlite, ColumnType::Decimal(..) | ColumnType::Whole) => ColumnType::Numeric,
            (Self::Postgres, ColumnType::Varchar(length)) if length > POSTGRES_VARCHAR => ColumnType::Text,
            (Self::Postgres, ColumnType::Decimal(1001.., _) | ColumnType::Whole) => ColumnType::Numeric,
            (Self::Mysql { .. }, ColumnType::Varchar(length)) if length > MYSQL_VARCHAR => ColumnType::Text,
            (Self::Mysql { .. }, ColumnType::Decimal(..) | ColumnType::Whole | ColumnType::Numeric) => {
                let (precision, scale) = mysql_decimal(wanted);
                ColumnType::Decimal(precision, scale)
            }
            _ => wanted,
        }
    }

    /// A physical type as DDL spells it.
    pub(super) fn type_name(self, physical: ColumnType) -> String {
        let name = match (self, physical) {
            (_, ColumnType::Varchar(length)) => return format!("varchar({length})"),
            // No declared type means no affinity, so SQLite never turns a long number into a double.
            (Self::Sqlite, ColumnType::Decimal(..) | ColumnType::Whole | ColumnType::Numeric) => "",
            (_, ColumnType::Decimal(precision, scale)) => return format!("numeric({precision},{scale})"),
            (_, ColumnType::Whole | ColumnType::Numeric) => "numeric",
            (Self::Mysql { .. }, ColumnType::Text) => "longtext",
            (_, ColumnType::Text) => "text",
            (_, ColumnType::Integer) => "integer",
            (_, ColumnType::BigInt) => "bigint",
            (_, ColumnType::Double) => "double precision",
            (_, ColumnType::Boolean) => "boolean",
            (_, ColumnType::Date) => "date",
            (Self::Sqlite, ColumnType::Timestamp) => "timestamp",
            (Self::Postgres, ColumnType::Timestamp) => "timestamptz",
            (Self::Mysql { .. }, ColumnType::Timestamp) => "datetime(6)",
            (Self::Sqlite, ColumnType::Binary | ColumnType::Checksum) => "blob",
            (Self::Postgres, ColumnType::Binary | ColumnType::Checksum) => "bytea",
            (Self::Mysql { .. }, ColumnType::Binary) => "longblob",
            (Self::Mysql { .. }, ColumnType::Checksum) => "binary(32)",
        };
        name.to_owned()
    }

    /// No column counts for less than a text one, so that any of them can still be widened to text.
    fn room(self, physical: ColumnType) -> Room {
        match (self, physical) {
            // 2,000 columns at most.
            (Self::Sqlite, _) => Room { inline: 4, declared: 0 },
            // Values of up to 24 bytes stay in the row, and are aligned.
            (Self::Postgres, ColumnType::Checksum) => Room { inline: 36, declared: 0 },
            (Self::Postgres, _) => Room { inline: 28, declared: 0 },
            // InnoDB moves a value out of the page only if its column is declared over 255 bytes.
            (Self::Mysql { .. }, ColumnType::Varchar(length)) => {
                let bytes = 4 * length as usize + 2;
                Room { inline: if length < 64 { bytes.max(42) } else { 42 }, declared: bytes.max(32) }
            }
            (Self::Mysql { .. }, _) => Room { inline: 42, declared: 32 },
        }
    }

    pub(super) fn room_of<'a>(self, columns: impl Iterator<Item = &'a StoredColumn>) -> Room {
        columns.fold(Room::default(), |sum, column| self.plus(sum, column.column_type, 1))
    }

    pub(super) fn plus(self, used: Room, physical: ColumnType, times: usize) -> Room {
        let each = self.room(physical);
        Room { inline: used.inline + each.inline * times, declared: used.declared + each.declared * times }
    }
}

impl Room {
    pub(super) fn fits(self) -> bool {
        self.inline <= 7900 && self.declared <= 64_000
    }
}

/// MySQL has at most 65 digits, 30 of them after the point.
fn mysql_decimal(column: ColumnType) -> (u32, u32) {
    match column {
        ColumnType::Decimal(precision, scale) => {
            let kept = scale.min(30);
            ((precision.saturating_sub(scale).saturating_add(kept)).clamp(1, 65), kept)
        }
        ColumnType::Whole => (65, 0),
        _ => (65, 30),
    }
}
