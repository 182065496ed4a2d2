//! Goes through the mapped rows of one of a table's inputs, and follows their pointers.

use crate::error::{Error, Result};
use crate::shape::map::row::{self, FIRST_FIELD};
use crate::shape::plan::{Input, Link, Source};
use crate::value::{Cursor, Row, Rows, Spool};

pub struct Reader<'a> {
    pub input: &'a Input,
    pages: Box<dyn Iterator<Item = Result<Rows>> + 'a>,
    pub page: Rows,
    pub place: usize,
    /// For each column of the table, the column of a mapped row that its value or its pointer is in.
    pub columns: Vec<usize>,
    /// For each column, if it is a `ref`.
    pub references: Vec<Option<Pointer<'a>>>,
    pub parent: Option<Pointer<'a>>,
}

/// Finds the id that an element has in an earlier table.
pub struct Pointer<'a> {
    pub column: usize,
    ids: Cursor<'a>,
}

impl Pointer<'_> {
    /// `None` if there is no such element, or it has not become a row.
    pub fn follow(&mut self, row: Row<'_>) -> Result<Option<i64>> {
        let Some(key) = row.get(self.column).as_integer() else { return Ok(None) };
        Ok(self.ids.seek(key)?.map(|found| found.integer(1)))
    }
}

impl<'a> Reader<'a> {
    /// `ids` has the key and the id of each row of each earlier table.
    pub fn new(input: &'a Input, rows: &'a Spool, ids: &'a [Spool]) -> Result<Self> {
        let column_of = |name: &str| Ok(FIRST_FIELD + input.rows.index_of(name)?);
        let pointer = |link: &Link| -> Result<Pointer<'a>> {
            let ids = ids.get(link.table).ok_or_else(|| Error::broken("a row points at a later table"))?;
            Ok(Pointer { column: column_of(&link.element.name)?, ids: ids.cursor() })
        };
        let (mut columns, mut references) = (Vec::new(), Vec::new());
        for source in &input.sources {
            columns.push(source.fields().first().map_or(Ok(0), |field| column_of(&field.name))?);
            references.push(if let Source::Reference(link, _) = source { Some(pointer(link)?) } else { None });
        }
        let (pages, parent): (Box<dyn Iterator<Item = Result<Rows>>>, _) =
            (Box::new(rows.pages()), input.parent.as_ref().map(pointer).transpose()?);
        let mut reader = Self { input, pages, page: Rows::new(1), place: 0, columns, references, parent };
        reader.turn_page().map(|()| reader)
    }

    /// That of the current row's element. `None` at the end.
    pub fn key(&self) -> Option<i64> {
        (self.place < self.page.len()).then(|| self.page.row(self.place).integer(row::KEY))
    }

    pub fn advance(&mut self) -> Result<()> {
        self.place += 1;
        if self.place < self.page.len() { Ok(()) } else { self.turn_page() }
    }

    fn turn_page(&mut self) -> Result<()> {
        (self.page, self.place) = (self.pages.next().transpose()?.unwrap_or_else(|| Rows::new(1)), 0);
        Ok(())
    }
}
