//! Keeps only the newest edition of each document whose pages are the rows of a table.
//!
//! The pages of one edition need not have one version, so a lower version alone does not outdate a page. A page is
//! outdated by a newer one that cannot be of its edition. That depends on the pages alone, and not on their order.

use std::collections::{BTreeMap, HashMap};

use crate::error::{Error, Result};
use crate::rows::State;
use crate::shape::plan::{Level, Pages};
use crate::sql::db::Db;
use crate::sql::id_list;
use crate::store::merge::conditions::own_id;
use crate::store::merge::edits::{Digest, FormerRows, document_digest};
use crate::store::merge::target::Target;
use crate::value::{ColumnType, Row, Value};

const IDS_PER_STATEMENT: usize = 1000;

#[derive(Debug)]
struct Page {
    number: Option<Level>,
    is_last: bool,
    /// One for each version column.
    versions: Vec<Option<Level>>,
}

impl Page {
    /// From the columns of [`page_columns`], which start the row.
    fn read(row: Row<'_>, version_columns: usize) -> Self {
        let is_last = match row.get(1) {
            Value::Boolean(is_last) => is_last,
            number => Level::of(number).is_some_and(|number| number != Level::default()),
        };
        let versions = (0..version_columns).map(|index| Level::of(row.get(2 + index))).collect();
        Self { number: Level::of(row.get(0)), is_last, versions }
    }

    /// The first version that is not NULL counts, and the later columns break a tie.
    fn is_newer_than(&self, other: &Self) -> bool {
        let version = |page: &Self| page.versions.iter().copied().flatten().next();
        version(self).cmp(&version(other)).then_with(|| self.versions.cmp(&other.versions)).is_gt()
    }

    fn outdates(&self, other: &Self, within: Option<Level>) -> bool {
        let ends_before = |last: &Self, later: &Self| last.is_last && last.number < later.number;
        // A later page may follow at any distance, but is not made long before an earlier one.
        let is_far_apart = match (self.versions.first(), other.versions.first(), within) {
            (Some(&Some(newer)), Some(&Some(older)), Some(within)) => {
                self.number < other.number && newer.less(older) > within
            }
            _ => false,
        };
        let is_other_edition =
            self.number == other.number || ends_before(self, other) || ends_before(other, self) || is_far_apart;
        is_other_edition && self.is_newer_than(other)
    }
}

struct DeliveredPage {
    work_id: i64,
    page: Page,
}

struct StoredPage {
    /// As SQL.
    id: String,
    page: Page,
}

#[derive(Default)]
struct Document {
    delivered: Vec<DeliveredPage>,
    stored: Vec<StoredPage>,
}

/// What a load's pages have outdated.
#[derive(Default)]
pub struct OutdatedPages {
    delivered: Vec<i64>,
    stored: Vec<String>,
}

impl OutdatedPages {
    /// Comes before the work table is classified, and marks its outdated rows as older.
    pub fn settle(db: &mut Db, target: &Target<'_>, former: &FormerRows) -> Result<Self> {
        let mut outdated = Self::default();
        let Some(pages) = &target.plan.pages else { return Ok(outdated) };
        let mut documents = read_delivered(db, target, pages)?;
        add_stored(db, target, pages, &mut documents)?;
        add_former(db, target, pages, former, &mut documents)?;
        documents.values().for_each(|document| outdated.add(document, pages.within));
        let work = target.scratch.work.first()?.name.sql();
        for ids in outdated.delivered.chunks(IDS_PER_STATEMENT) {
            let ids = id_list(ids.iter().copied());
            db.execute(&format!("UPDATE {work} SET _skip = {} WHERE _id IN ({ids})", State::Older))?;
        }
        Ok(outdated)
    }

    fn add(&mut self, Document { delivered, stored }: &Document, within: Option<Level>) {
        let all = || delivered.iter().map(|row| &row.page).chain(stored.iter().map(|row| &row.page));
        let (stale, live): (Vec<&DeliveredPage>, Vec<&DeliveredPage>) =
            delivered.iter().partition(|row| all().any(|page| page.outdates(&row.page, within)));
        self.delivered.extend(stale.iter().map(|row| row.work_id));
        for StoredPage { id, page } in stored {
            let is_updated = live.iter().any(|row| row.page.number == page.number);
            if !is_updated && delivered.iter().any(|row| row.page.outdates(page, within)) {
                self.stored.push(id.clone());
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.delivered.is_empty() && self.stored.is_empty()
    }

    /// Conditions for the stored pages that go.
    pub fn conditions(&self, target: &Target<'_>) -> Result<Vec<String>> {
        self.stored
            .chunks(IDS_PER_STATEMENT)
            .map(|ids| Ok(format!("{} IN ({})", own_id(target)?, ids.join(", "))))
            .collect()
    }
}

/// The number, the mark of the last page, and the versions.
fn page_columns(target: &Target<'_>, pages: &Pages) -> Vec<usize> {
    [&[pages.number, pages.last], target.plan.version()].concat()
}

fn read_delivered(db: &mut Db, target: &Target<'_>, pages: &Pages) -> Result<HashMap<Digest, Document>> {
    let page_columns = page_columns(target, pages);
    let key = target.plan.key();
    let columns = || page_columns.iter().chain(key).copied();
    let values: Vec<String> = columns().map(|column| target.delivered(column)).collect();
    let types: Vec<ColumnType> =
        columns().map(|column| target.columns[column].column_type).chain([ColumnType::BigInt]).collect();
    let sql = format!("SELECT {}, w._id FROM {} WHERE w._skip = 0", values.join(", "), target.scratch.work.joined("w"));
    let mut documents = HashMap::<Digest, Document>::new();
    db.query(&sql, &types, &mut |rows| {
        for row in rows.iter() {
            let key_values: HashMap<usize, Value<'_>> =
                key.iter().zip(page_columns.len()..).map(|(&column, place)| (column, row.get(place))).collect();
            let digest = document_digest(target, |column| key_values[&column]);
            let page = Page::read(row, target.plan.version().len());
            let work_id = row.integer(types.len() - 1);
            documents.entry(digest).or_default().delivered.push(DeliveredPage { work_id, page });
        }
        Ok(())
    })?;
    Ok(documents)
}

/// Finds each document's stored pages through the first of its delivered ones.
fn add_stored(
    db: &mut Db,
    target: &Target<'_>,
    pages: &Pages,
    documents: &mut HashMap<Digest, Document>,
) -> Result<()> {
    let is_equal = |column: usize| {
        let stored = &target.columns[column];
        target.equals(&target.stored_column(stored), &target.delivered(column), stored)
    };
    let is_same_document: Vec<String> = target.plan.document_key().into_iter().map(is_equal).collect();
    let work = target.scratch.work.joined("w");
    let from = format!("{work}\nJOIN {} ON {}", target.stored(), is_same_document.join(" AND "));
    let by_work_id =
        documents.iter().filter_map(|(&digest, document)| Some((document.delivered.first()?.work_id, digest)));
    let search = Search { from, id: "w._id", documents: by_work_id.collect() };
    search.run(db, target, pages, documents)
}

fn add_former(
    db: &mut Db,
    target: &Target<'_>,
    pages: &Pages,
    former: &FormerRows,
    documents: &mut HashMap<Digest, Document>,
) -> Result<()> {
    let search = Search { from: target.table.joined("m"), id: "m._id", documents: former.documents.clone() };
    search.run(db, target, pages, documents)
}

/// A query for stored pages `m`, in which an id tells the document of each.
struct Search {
    from: String,
    id: &'static str,
    documents: BTreeMap<i64, Digest>,
}

impl Search {
    fn run(
        &self,
        db: &mut Db,
        target: &Target<'_>,
        pages: &Pages,
        found: &mut HashMap<Digest, Document>,
    ) -> Result<()> {
        let mut columns: Vec<_> = page_columns(target, pages).into_iter().map(|index| &target.columns[index]).collect();
        columns.push(target.required_id()?);
        let values: Vec<String> =
            columns.iter().map(|column| target.engine.read(&target.stored_column(column), column)).collect();
        let types: Vec<ColumnType> =
            columns.iter().map(|column| column.column_type).chain([ColumnType::BigInt]).collect();
        let Self { from, id, documents } = self;
        for ids in documents.keys().copied().collect::<Vec<i64>>().chunks(IDS_PER_STATEMENT) {
            let ids = id_list(ids.iter().copied());
            let sql = format!("SELECT {}, {id}\nFROM {from}\nWHERE {id} IN ({ids})", values.join(", "));
            for row in db.fetch(&sql, &types)?.iter() {
                let digest = documents.get(&row.integer(columns.len()));
                let digest = digest.ok_or_else(|| Error::internal("a stored page has no document"))?;
                let page = Page::read(row, target.plan.version().len());
                let id = target.engine.literal(row.get(columns.len() - 1));
                found.entry(*digest).or_default().stored.push(StoredPage { id, page });
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(number: i64, is_last: bool, versions: [Option<i64>; 2]) -> Page {
        let versions = versions.map(|version| Level::of(version.into())).into();
        Page { number: Level::of(number.into()), is_last, versions }
    }

    #[test]
    fn page_outdates_only_an_older_one_of_another_edition() {
        let within = Level::of(Value::Integer(10));
        for (newer, older, outdates) in [
            (page(1, false, [Some(2), None]), page(1, false, [Some(1), None]), true),
            (page(1, false, [Some(1), Some(2)]), page(1, false, [Some(1), Some(1)]), true),
            (page(1, false, [Some(1), None]), page(1, true, [Some(1), None]), false),
            (page(2, true, [Some(2), None]), page(1, false, [Some(1), None]), false),
            (page(1, false, [Some(2), None]), page(2, true, [Some(1), None]), false),
            (page(1, true, [Some(2), None]), page(2, true, [Some(1), None]), true),
            (page(2, true, [Some(2), None]), page(1, true, [Some(1), None]), true),
            (page(2, true, [Some(20), None]), page(1, false, [Some(1), None]), false),
            (page(1, false, [Some(20), None]), page(2, true, [Some(1), None]), true),
            (page(2, true, [None, Some(20)]), page(1, false, [None, Some(1)]), false),
        ] {
            assert_eq!(newer.outdates(&older, within), outdates, "{newer:?} {older:?}");
            assert!(!older.outdates(&newer, within));
        }
    }
}
