//! Keeps only the newest edition of each document whose pages are the rows of a table.
//!
//! The pages of one edition need not have one version, so a lower version alone does not outdate a page. A page is
//! outdated by a newer one that cannot be of its edition. The result depends on the pages alone, not on their order.

use std::collections::{BTreeMap, HashMap};

use crate::error::{Error, Result};
use crate::rows::State;
use crate::shape::plan::{ColumnId, PageColumns, WatermarkValue};
use crate::sql::Sql;
use crate::sql::db::Db;
use crate::store::merge::edits::{DocumentDigest, FormerRows, document_digest};
use crate::store::merge::target::Target;
use crate::value::{ColumnType, OpenRow, Row, Rows, Value};

const IDS_PER_STATEMENT: usize = 1000;

#[derive(Debug)]
struct DocumentPage {
    number: Option<WatermarkValue>,
    is_last: bool,
    /// One for each version column.
    versions: Vec<Option<WatermarkValue>>,
}

impl DocumentPage {
    /// Reads a row that starts with the [`page_columns`].
    fn read(row: Row<'_>, version_columns: usize) -> Self {
        let is_last = match row.get(1) {
            Value::Boolean(is_last) => is_last,
            number => WatermarkValue::of(number).is_some_and(|number| number != WatermarkValue::default()),
        };
        let versions = (0..version_columns).map(|index| WatermarkValue::of(row.get(2 + index))).collect();
        Self { number: WatermarkValue::of(row.get(0)), is_last, versions }
    }

    /// The first version that is not NULL counts, and the later columns break a tie.
    fn is_newer_than(&self, other: &Self) -> bool {
        let version = |page: &Self| page.versions.iter().copied().flatten().next();
        version(self).cmp(&version(other)).then_with(|| self.versions.cmp(&other.versions)).is_gt()
    }

    fn outdates(&self, other: &Self, within: Option<WatermarkValue>) -> bool {
        let ends_before = |last: &Self, later: &Self| last.is_last && last.number < later.number;
        // A later page may follow at any distance, but is not generated long before an earlier one.
        let is_far_apart = match (self.versions.first(), other.versions.first(), within) {
            (Some(&Some(newer)), Some(&Some(older)), Some(within)) => {
                self.number < other.number && newer.minus(older) > within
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
    page: DocumentPage,
}

struct StoredPage {
    /// Holds one value.
    id: OpenRow,
    page: DocumentPage,
}

#[derive(Default)]
struct PagedDocument {
    delivered: Vec<DeliveredPage>,
    stored: Vec<StoredPage>,
}

/// The ids of the delivered and the stored pages that a load's pages have outdated.
#[derive(Default)]
pub struct OutdatedPages {
    delivered: Vec<i64>,
    stored: Vec<OpenRow>,
}

impl OutdatedPages {
    /// Marks the outdated rows of the work table as older. Call before the rows are classified.
    pub fn find_and_mark(db: &mut Db, target: &Target<'_>, former: &FormerRows) -> Result<Self> {
        let mut outdated = Self::default();
        let Some(pages) = &target.plan.pages else { return Ok(outdated) };
        let mut documents = read_delivered(db, target, pages)?;
        StoredPageQuery::by_delivered_page(target, &documents).run(db, target, pages, &mut documents)?;
        StoredPageQuery::by_former_row(target, former).run(db, target, pages, &mut documents)?;
        documents.into_values().for_each(|document| outdated.add(document, pages.within));
        let work = &target.workspace.work.first()?.name;
        for ids in outdated.delivered.chunks(IDS_PER_STATEMENT) {
            db.execute(&sql!(
                "UPDATE {work} SET _skip = {} WHERE _id IN ({})",
                State::OlderVersion,
                Sql::list(ids),
                work
            ))?;
        }
        Ok(outdated)
    }

    fn add(&mut self, document: PagedDocument, within: Option<WatermarkValue>) {
        let PagedDocument { delivered, stored } = document;
        let all = || delivered.iter().map(|row| &row.page).chain(stored.iter().map(|row| &row.page));
        let (stale, live): (Vec<&DeliveredPage>, Vec<_>) =
            delivered.iter().partition(|row| all().any(|page| page.outdates(&row.page, within)));
        self.delivered.extend(stale.iter().map(|row| row.work_id));
        for StoredPage { id, page } in stored {
            let is_updated = live.iter().any(|row| row.page.number == page.number);
            if !is_updated && delivered.iter().any(|row| row.page.outdates(&page, within)) {
                self.stored.push(id);
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.delivered.is_empty() && self.stored.is_empty()
    }

    /// The ids of the stored pages to delete, in batches that each fit one statement.
    pub fn stored_id_batches(&self) -> impl Iterator<Item = Rows> {
        self.stored.chunks(IDS_PER_STATEMENT).map(|ids| {
            let mut batch = Rows::new(1);
            ids.iter().for_each(|id| batch.push(id.view().get(0)));
            batch
        })
    }
}

/// The columns of the page number, the last-page flag and the versions.
fn page_columns(target: &Target<'_>, pages: &PageColumns) -> Vec<ColumnId> {
    [&[pages.number, pages.last], target.plan.version()].concat()
}

fn read_delivered(
    db: &mut Db,
    target: &Target<'_>,
    pages: &PageColumns,
) -> Result<HashMap<DocumentDigest, PagedDocument>> {
    let page_columns = page_columns(target, pages);
    let key = target.plan.key();
    let columns = [&page_columns, key].concat();
    let outputs = Sql::list(target.delivered_values(&columns));
    let types: Vec<ColumnType> = target.types_of(&columns).chain([ColumnType::BigInt]).collect();
    let query = sql!("SELECT {outputs}, w._id FROM {} WHERE w._skip = 0", target.workspace.work_rows(), outputs);
    let mut documents = HashMap::<DocumentDigest, PagedDocument>::new();
    db.query(&query, &types, &mut |rows| {
        for row in rows.iter() {
            let key_values: HashMap<ColumnId, Value<'_>> =
                key.iter().zip(page_columns.len()..).map(|(&column, offset)| (column, row.get(offset))).collect();
            let digest = document_digest(target, |column| key_values[&column]);
            let page = DocumentPage::read(row, target.plan.version().len());
            let work_id = row.integer(columns.len())?;
            documents.entry(digest).or_default().delivered.push(DeliveredPage { work_id, page });
        }
        Ok(())
    })?;
    Ok(documents)
}

/// A query for stored pages, in which `id` tells the document of each page.
struct StoredPageQuery {
    from: Sql,
    id: &'static str,
    documents: BTreeMap<i64, DocumentDigest>,
}

impl StoredPageQuery {
    /// Finds each document's stored pages through its first delivered page.
    fn by_delivered_page(target: &Target<'_>, documents: &HashMap<DocumentDigest, PagedDocument>) -> Self {
        let is_same_document = target.plan.document_key().into_iter().map(|column| target.equals_delivered(column));
        let from = sql!("{} JOIN {} ON {}", target.workspace.work_rows(), target.stored(), Sql::all(is_same_document));
        let by_work_id =
            documents.iter().filter_map(|(&digest, document)| Some((document.delivered.first()?.work_id, digest)));
        Self { from, id: "w._id", documents: by_work_id.collect() }
    }

    fn by_former_row(target: &Target<'_>, former: &FormerRows) -> Self {
        Self { from: target.stored_rows(), id: "m._id", documents: former.documents.clone() }
    }

    fn run(
        &self,
        db: &mut Db,
        target: &Target<'_>,
        pages: &PageColumns,
        found: &mut HashMap<DocumentDigest, PagedDocument>,
    ) -> Result<()> {
        let mut columns: Vec<_> = page_columns(target, pages).into_iter().map(|id| &target.columns[id]).collect();
        columns.push(target.required_id()?);
        let outputs = Sql::list(columns.iter().map(|column| target.read_stored(column)));
        let types: Vec<_> = columns.iter().map(|column| column.column_type).chain([ColumnType::BigInt]).collect();
        let Self { from, id, documents } = self;
        for ids in Vec::from_iter(documents.keys()).chunks(IDS_PER_STATEMENT) {
            let query =
                sql!("SELECT {outputs}, {id} FROM {from} WHERE {id} IN ({})", Sql::list(ids), outputs, id, from);
            for row in db.fetch(&query, &types)?.iter() {
                let digest = documents.get(&row.integer(columns.len())?);
                let digest = digest.ok_or_else(|| Error::internal("a stored page has no document"))?;
                let page = DocumentPage::read(row, target.plan.version().len());
                let mut id = OpenRow::default();
                id.reset(1);
                id.set(0, row.get(columns.len() - 1));
                found.entry(*digest).or_default().stored.push(StoredPage { id, page });
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(number: i64, is_last: bool, versions: [Option<i64>; 2]) -> DocumentPage {
        let versions = versions.map(|version| WatermarkValue::of(version.into())).into();
        DocumentPage { number: WatermarkValue::of(number.into()), is_last, versions }
    }

    #[test]
    fn page_outdates_only_an_older_one_of_another_edition() {
        let within = WatermarkValue::of(Value::Integer(10));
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
