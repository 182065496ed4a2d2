//! A column that follows a dimension, as it is stored.

use jiff::tz::TimeZone;

use crate::error::{Error, Result};
use crate::shape::feed::zone;
use crate::shape::plan::{FactLink, Follower, KeyPart};
use crate::sql::db::Db;
use crate::store::ledger::mappings::Mapping;
use crate::store::ledger::{self, mappings};
use crate::table::{StoredColumn, StoredTable, TableName};
use crate::value::{Capacity, Converter, Notation, Value};

pub struct FactColumn {
    pub name: TableName,
    pub table: StoredTable,
    pub follower: Follower,
    pub column: StoredColumn,
    pub as_of: StoredColumn,
    /// The column with a version's id, or those with parts of the dimension's key in the order of the parts' names.
    pub(super) link: Vec<StoredColumn>,
    /// `None` for a user table with no primary key of one column.
    pub id: Option<StoredColumn>,
    /// `_hash` and the columns that it covers, sorted by name, if the table has checksums.
    pub(super) checksum: Option<(StoredColumn, Vec<StoredColumn>)>,
    pub(super) converter: Converter,
}

/// A table that xmlstage made, with all its parts, or else a user table. Also returns the column with a row's id.
pub(super) fn open_table(db: &mut Db, name: &TableName) -> Result<(StoredTable, Option<StoredColumn>)> {
    let mut table = db.table(name)?;
    let mut id = "_id".to_owned();
    if table.column("_load_id").is_none() || !ledger::owners(db)?.contains_key(&name.to_string()) {
        table.parts.truncate(1);
        let primary = db.indexes(name)?.into_iter().find(|index| index.is_primary && index.columns.len() == 1);
        let Some(column) = primary.and_then(|mut index| index.columns.pop()) else { return Ok((table, None)) };
        id = column;
    }
    let id = table.column(&id).cloned();
    Ok((table, id))
}

fn lost_column(table: &TableName, follower: &Follower) -> Error {
    Error::Usage(format!(
        "{table}.{} cannot follow the versions of {}, since {} or a column with its key is gone; \
         restore that, or load the table once with a feed file that has the new name",
        follower.column, follower.dimension, follower.as_of
    ))
}

impl FactColumn {
    /// The columns of all feeds that follow a dimension. A column that has been dropped is left out.
    pub fn all_of(db: &mut Db, dimension: &TableName) -> Result<Vec<Self>> {
        let mut columns: Vec<Self> = Vec::new();
        for (name, mapping) in mappings::with_followers(db)? {
            let name = TableName::parse(&name);
            for follower in
                mapping.followers.iter().filter(|follower| TableName::parse(&follower.dimension).may_be(dimension))
            {
                // Several feeds may fill one table of facts.
                if !columns.iter().any(|known| known.name == name && known.follower == *follower) {
                    let (table, id) = open_table(db, &name)?;
                    if table.column(&follower.column).is_none() {
                        continue;
                    }
                    let fact = Self::new(name.clone(), table, id, follower, &mapping, db.capacity());
                    columns.push(fact.ok_or_else(|| lost_column(&name, follower))?);
                }
            }
        }
        Ok(columns)
    }

    fn new(
        name: TableName,
        table: StoredTable,
        id: Option<StoredColumn>,
        follower: &Follower,
        mapping: &Mapping,
        capacity: Capacity,
    ) -> Option<Self> {
        let column = |name: &String| table.column(name).cloned();
        let link = match &follower.link {
            FactLink::Id(name) => vec![column(name)?],
            FactLink::Key(parts) => {
                let names =
                    parts.values().filter_map(|part| if let KeyPart::Column(name) = part { Some(name) } else { None });
                names.map(column).collect::<Option<_>>()?
            }
        };
        let is_managed = id.as_ref().is_some_and(|id| id.name == "_id");
        let hash = table.column("_hash").filter(|_| is_managed && ["upsert", "child"].contains(&&*mapping.mode));
        let covered = mapping.columns.iter().filter(|(_, mapped)| mapped.is_checksummed);
        let checksum = hash.map(|hash| (hash.clone(), covered.filter_map(|(name, _)| column(name)).collect()));
        let zone = follower.timezone.as_deref().map_or(Some(TimeZone::UTC), zone::parse)?;
        Some(Self {
            column: column(&follower.column)?,
            as_of: column(&follower.as_of)?,
            link,
            id,
            checksum,
            converter: Converter { zone, capacity },
            follower: follower.clone(),
            name,
            table,
        })
    }

    /// The columns that find the facts to change. With no id, facts with the same link and time change together.
    pub fn locator(&self) -> Vec<&StoredColumn> {
        self.id.as_ref().map_or_else(|| self.link.iter().chain([&self.as_of]).collect(), |id| vec![id])
    }

    /// The columns that the journal keeps of a changed fact.
    pub fn journalled_columns(&self) -> Vec<StoredColumn> {
        let hash = self.checksum.as_ref().map(|(hash, _)| hash);
        let columns = [&self.column, &self.as_of].into_iter().chain(&self.id).chain(hash);
        columns.cloned().collect()
    }

    /// Calls `visit` with a value of the dimension in the type of one of the fact's columns.
    pub(super) fn with_cast<T>(
        &self,
        value: Value<'_>,
        to: &StoredColumn,
        visit: impl FnOnce(Value<'_>) -> T,
    ) -> Result<T> {
        let mut scratch = String::new();
        let cast = self.converter.cast(value, to.column_type, &Notation::default(), &mut scratch, &mut None);
        cast.map(visit)
            .map_err(|violation| Error::Data(format!("{} (for {}.{})", violation.message, self.name, to.name)))
    }
}
