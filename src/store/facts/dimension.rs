//! Reads the versions of changed keys and the facts of those keys, and decides which version each fact belongs to.

use std::collections::{HashMap, HashSet};

use super::fact_column::{FactColumn, open_table};
use super::moves::{Moves, StoredFact};
use crate::error::{Error, Result};
use crate::shape::feed::Missing;
use crate::shape::plan::{FactLink, KeyPart};
use crate::sql::db::Db;
use crate::sql::{Ident, Sql};
use crate::store::key_search::has_any_key;
use crate::table::validity::{MICROS_PER_DAY, in_force, time_value};
use crate::table::{InForce, Interval, StoredColumn, StoredTable, TableName, Validity};
use crate::value::{Checksum, ColumnType, Digest, OpenRow, Row, Rows, Spool, Value};

const KEYS_PER_QUERY: usize = 2000;

/// Keys of a dimension whose versions have changed.
pub struct ChangedKeys(Spool);

impl ChangedKeys {
    pub fn new(key_columns: usize) -> Self {
        Self(Spool::new(key_columns + 1))
    }

    /// `since` is the earliest time at which the versions differ, or `None` if the key had no version before.
    pub fn push<'v>(&mut self, key: impl Iterator<Item = Value<'v>>, since: Option<i64>) -> Result<()> {
        self.0.push_row(&key.chain([since.into()]).collect::<Vec<Value<'_>>>())
    }

    pub fn is_empty(&self) -> bool {
        self.0.row_count() == 0
    }
}

/// The ids, as text, of versions that are about to be removed.
pub type Leaving = HashSet<String>;

pub struct Dimension {
    table: StoredTable,
    pub id: StoredColumn,
    /// Sorted by name.
    pub key: Vec<StoredColumn>,
    validity: Validity,
    pub facts: Vec<FactColumn>,
}

/// The versions of some keys.
struct KeyVersions {
    /// For each key: the time from which its facts are wanted, and its versions with their indexes in `values`.
    keys: HashMap<Digest, (i64, Vec<(Interval, usize)>)>,
    key_of_id: HashMap<String, Digest>,
    /// For each version: its id, and the value that the facts take from it.
    values: Rows,
}

fn key_digest<'v>(checksum: &mut Checksum, key: impl Iterator<Item = Value<'v>>) -> Digest {
    crate::value::digest(checksum.of(key.map(|value| ("", value))))
}

impl Dimension {
    /// `None` if no stored fact follows the table.
    pub fn open(db: &mut Db, name: &TableName, key: &[String], validity: &Validity) -> Result<Option<Self>> {
        let mut facts = Vec::new();
        for fact in FactColumn::all_of(db, name)? {
            if db.count_up_to(&fact.name, 1)? > 0 {
                facts.push(fact);
            }
        }
        if facts.is_empty() {
            return Ok(None);
        }
        let (table, Some(id)) = open_table(db, name)? else { return Ok(None) };
        // A column that finds its key through another must be changed while that other still has its old value.
        facts.sort_by_key(|fact| fact.follower.link == FactLink::Id(fact.column.name.clone()));
        let mut key: Vec<StoredColumn> =
            key.iter().map(|name| stored_column(&table, name).cloned()).collect::<Result<_>>()?;
        key.sort_by(|left, right| left.name.cmp(&right.name));
        Ok(Some(Self { table, id, key, validity: validity.clone(), facts }))
    }

    /// Adds the keys of some rows `m` of the table or of its shadow. `rows` is `FROM … WHERE …`.
    pub fn add_keys(&self, db: &mut Db, rows: &Sql, keys: &mut ChangedKeys) -> Result<()> {
        let outputs =
            Sql::list(self.key.iter().map(|column| db.engine.read(&sql!("m.{}", Ident(&column.name)), column)));
        let types: Vec<ColumnType> = self.key.iter().map(|column| column.column_type).collect();
        db.query(&sql!("SELECT DISTINCT {outputs} {rows}", outputs, rows), &types, &mut |page| {
            page.iter().try_for_each(|row| keys.push((0..types.len()).map(|index| row.get(index)), Some(i64::MIN)))
        })
    }

    /// Finds the facts of the keys that have a wrong value in a column. `keys` are in the order of [`Self::key`].
    ///
    /// While versions are `leaving`, the result only keeps facts from pointing at those, and another call must follow.
    pub fn moves<'f>(
        &self,
        db: &mut Db,
        fact: &'f FactColumn,
        keys: &ChangedKeys,
        leaving: &Leaving,
    ) -> Result<Moves<'f>> {
        let mut moves = Moves::new(fact);
        let is_by_id = matches!(fact.follower.link, FactLink::Id(_));
        for page in keys.0.pages() {
            let page = page?;
            // No fact has the id of a new key's version.
            let keys: Vec<Row<'_>> =
                page.iter().filter(|key| !is_by_id || !key.get(self.key.len()).is_null()).collect();
            for batch in keys.chunks(KEYS_PER_QUERY) {
                let versions = self.read_versions(db, fact, batch, leaving)?;
                if let Some(condition) = self.fact_condition(db, fact, batch, &versions)? {
                    self.compare_facts(db, &condition, &versions, !leaving.is_empty(), &mut moves)?;
                }
            }
        }
        Ok(moves)
    }

    fn read_versions(
        &self,
        db: &mut Db,
        fact: &FactColumn,
        keys: &[Row<'_>],
        leaving: &Leaving,
    ) -> Result<KeyVersions> {
        let width = self.key.len();
        let mut checksum = Checksum::default();
        let mut found = KeyVersions { keys: HashMap::new(), key_of_id: HashMap::new(), values: Rows::new(2) };
        for key in keys {
            let digest = key_digest(&mut checksum, (0..width).map(|index| key.get(index)));
            found.keys.insert(digest, (key.get(width).as_integer().unwrap_or(i64::MIN), Vec::new()));
        }
        let literals: Vec<Vec<Sql>> =
            keys.iter().map(|key| (0..width).map(|index| db.literal(key.get(index))).collect()).collect();
        let mut columns: Vec<&StoredColumn> = self.key.iter().collect();
        let condition = has_any_key(db.engine, &columns, &literals);
        columns.push(&self.id);
        for name in [&fact.follower.value, &self.validity.valid_from, &self.validity.valid_to] {
            columns.push(stored_column(&self.table, name)?);
        }
        let (query, types) = select(db, &self.table, &columns, "", &condition);
        db.query(&query, &types, &mut |page| {
            for row in page.iter() {
                let digest = key_digest(&mut checksum, (0..width).map(|index| row.get(index)));
                // The collation may have let other keys through.
                let Some((_, versions)) = found.keys.get_mut(&digest) else { continue };
                let id = row.get(width).to_string();
                if !leaving.contains(&id) {
                    versions.push((self.validity.interval(row.get(width + 2), row.get(width + 3)), found.values.len()));
                }
                found.key_of_id.insert(id, digest);
                found.values.push_row(&[row.get(width), row.get(width + 1)]);
            }
            Ok(())
        })?;
        found.keys.values_mut().for_each(|(_, versions)| versions.sort_unstable());
        Ok(found)
    }

    /// Selects the facts of the keys, and some others. `None` if there can be none.
    fn fact_condition(
        &self,
        db: &Db,
        fact: &FactColumn,
        keys: &[Row<'_>],
        versions: &KeyVersions,
    ) -> Result<Option<Sql>> {
        // A fact cannot have a value that its column does not hold.
        let literal =
            |value: Value<'_>, column: &StoredColumn| fact.with_cast(value, column, |value| db.literal(value)).ok();
        let tuple = |values: Vec<Value<'_>>| {
            values
                .into_iter()
                .zip(&fact.link)
                .map(|(value, column)| literal(value, column))
                .collect::<Option<Vec<Sql>>>()
        };
        let tuples: Vec<Vec<Sql>> = match &fact.follower.link {
            FactLink::Id(_) => versions.values.iter().filter_map(|version| tuple(vec![version.get(0)])).collect(),
            FactLink::Key(parts) => {
                let stored = parts.values().enumerate().filter(|(_, part)| matches!(part, KeyPart::Column(_)));
                keys.iter().filter_map(|key| tuple(stored.clone().map(|(index, _)| key.get(index)).collect())).collect()
            }
        };
        if tuples.is_empty() {
            return Ok(None);
        }
        let mut conditions = Vec::new();
        // As text, a key of another type has many spellings.
        let is_respelt = |(part, key): (&KeyPart, &StoredColumn)| match part {
            KeyPart::Column(name) => {
                !key.column_type.is_text() && fact.table.column(name).is_some_and(|stored| stored.column_type.is_text())
            }
            KeyPart::Constant(_) => false,
        };
        if !matches!(&fact.follower.link, FactLink::Key(parts) if parts.values().zip(&self.key).any(is_respelt)) {
            conditions.push(has_any_key(db.engine, &Vec::from_iter(&fact.link), &tuples));
        }
        // The margin covers any time zone.
        let floor = versions.keys.values().map(|(since, _)| since.saturating_sub(2 * MICROS_PER_DAY)).min();
        if let (Some(floor @ 0..), ColumnType::Date | ColumnType::Timestamp) = (floor, fact.as_of.column_type) {
            let floor = db.literal(time_value(floor, fact.as_of.column_type));
            conditions.push(sql!("{} >= {floor}", fact.table.at("m", &fact.as_of.name), floor));
        }
        Ok(Some(Sql::all(conditions)))
    }

    fn compare_facts(
        &self,
        db: &mut Db,
        condition: &Sql,
        versions: &KeyVersions,
        is_interim: bool,
        moves: &mut Moves<'_>,
    ) -> Result<()> {
        let fact = moves.fact;
        let distinct = if fact.id.is_some() { "" } else { "DISTINCT " };
        let (query, types) = select(db, &fact.table, &moves.read_columns(), distinct, condition);
        let by_id = matches!(fact.follower.link, FactLink::Id(_));
        let is_null_allowed = fact.follower.missing == Missing::Null && !fact.column.is_required;
        // A NULL cuts a fact off from its key. Only the journal can then restore the link, by the fact's id.
        let may_clear_in_gap = is_null_allowed && (!by_id || (fact.id.is_some() && !is_interim));
        let mut checksum = Checksum::default();
        db.query(&query, &types, &mut |page| {
            for row in page.iter().map(StoredFact) {
                let key = self.key_of_fact(fact, row, versions, &mut checksum);
                let Some((since, of_key)) = key.and_then(|key| versions.keys.get(&key)) else { continue };
                let time = self.validity.time_of(row.as_of(), &fact.converter).ok().flatten();
                let Some(time) = time.filter(|time| time >= since) else { continue };
                let value = |version: usize| versions.values.row(version).get(1);
                match in_force(of_key, time) {
                    InForce::One(version) => moves.set(row, value(version))?,
                    InForce::Nearest(_) if may_clear_in_gap => {
                        moves.unlinked += u64::from(by_id);
                        moves.set(row, Value::Null)?;
                    }
                    InForce::Nearest(version) => {
                        moves.stranded += u64::from(fact.follower.missing != Missing::Insert && !is_interim);
                        moves.set(row, value(version))?;
                    }
                    InForce::NoVersions if is_null_allowed => moves.set(row, Value::Null)?,
                    InForce::NoVersions | InForce::Several => {}
                }
            }
            Ok(())
        })
    }

    fn key_of_fact(
        &self,
        fact: &FactColumn,
        row: StoredFact<'_>,
        versions: &KeyVersions,
        checksum: &mut Checksum,
    ) -> Option<Digest> {
        let FactLink::Key(parts) = &fact.follower.link else {
            return versions.key_of_id.get(&row.link(0).to_string()).copied();
        };
        let mut key = OpenRow::default();
        key.reset(parts.len());
        let mut stored = (0..).map(|index| row.link(index));
        for (index, (part, column)) in parts.values().zip(&self.key).enumerate() {
            let value = match part {
                KeyPart::Column(_) => stored.next().into(),
                KeyPart::Constant(text) => text.as_str().into(),
            };
            // No version has a key that its column does not hold.
            if fact.with_cast(value, column, |value| key.set(index, value)).is_err() {
                return None;
            }
        }
        Some(key_digest(checksum, (0..parts.len()).map(|index| key.view().get(index))))
    }
}

fn stored_column<'t>(table: &'t StoredTable, name: &str) -> Result<&'t StoredColumn> {
    match table.column(name) {
        Some(column) => Ok(column),
        None => {
            Err(Error::Usage(format!("{} no longer has the column {name}, which facts depend on", table.first()?.name)))
        }
    }
}

fn select(
    db: &Db,
    table: &StoredTable,
    columns: &[&StoredColumn],
    modifier: &'static str,
    condition: &Sql,
) -> (Sql, Vec<ColumnType>) {
    let outputs = Sql::list(columns.iter().map(|column| db.engine.read(&table.at("m", &column.name), column)));
    let query =
        sql!("SELECT {modifier}{outputs} FROM {} WHERE {condition}", table.joined("m"), modifier, outputs, condition);
    (query, columns.iter().map(|column| column.column_type).collect())
}
