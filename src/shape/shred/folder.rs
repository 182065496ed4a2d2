//! Puts the values of elements straight into the rows of the default main tables. A merge does this with joins.

use super::batches::RowOrigin;
use crate::error::{Error, Result};
use crate::shape::layout::{ElementRow, Layout};
use crate::shape::plan::FoldPlan;
use crate::value::{OpenRow, Value};

pub struct RowFolder<'a> {
    pub plan: &'a FoldPlan,
    layout: &'a Layout,
    /// One frame for each depth of rows reached so far.
    frames: Vec<FoldFrame<'a>>,
    /// The archive member that is being read.
    pub member: Option<String>,
    /// A table that received a value for which it has no column.
    missing_column: Option<usize>,
}

#[derive(Default)]
struct FoldFrame<'a> {
    /// The depth of the *host*, the element that owns the main row. `table` and `fold` index into the plan.
    host: usize,
    table: usize,
    fold: usize,
    /// For each column of the element's table, its column in the main row.
    columns: &'a [Option<usize>],
    has_missing_column: bool,
    /// This field and the following ones are used only in a host's frame.
    id: i64,
    row: OpenRow,
    /// The id and the fold of each element that has put its values into the row.
    folded: Vec<(i64, usize)>,
}

impl<'a> RowFolder<'a> {
    pub fn new(plan: &'a FoldPlan, layout: &'a Layout) -> Self {
        Self { plan, layout, frames: Vec::new(), member: None, missing_column: None }
    }

    #[inline]
    pub fn open(&mut self, depth: usize, row: &ElementRow, origin: &RowOrigin) -> Result<()> {
        let ElementRow { table: element, id, .. } = *row;
        if self.frames.len() == depth {
            self.frames.push(FoldFrame::default());
        }
        let (above, rest) = self.frames.split_at_mut(depth);
        let frame = &mut rest[0];
        frame.has_missing_column = false;
        if let Some(&FoldFrame { host, table, fold, .. }) = above.last() {
            let folds = &self.plan.tables[table].folds;
            if let Some(&(_, fold)) = folds[fold].children.iter().find(|&&(child, _)| child == element) {
                frame.host = host;
                frame.table = table;
                frame.fold = fold;
                frame.columns = &folds[fold].columns;
                above[host].folded.push((id, fold));
                return Ok(());
            }
        }
        let name = &self.layout.tables[element].element.local;
        let index =
            self.plan.by_element[element].ok_or_else(|| Error::internal(format_args!("<{name}> has no table")))?;
        let table = &self.plan.tables[index];
        frame.host = depth;
        frame.table = index;
        frame.fold = 0;
        frame.columns = &table.folds[0].columns;
        frame.id = id;
        frame.folded.clear();
        frame.row.reset(table.width);
        frame.row.set(0, id.into());
        set(&mut frame.row, table.load_id, origin.load_id.into());
        set(&mut frame.row, table.position, i64::from(origin.ordinal).into());
        set(&mut frame.row, table.line, Value::count(origin.line));
        set(&mut frame.row, table.member, self.member.as_deref().into());
        if let Some(host) = above.last().map(|parent| &above[parent.host]) {
            set(&mut frame.row, table.parent_id, host.id.into());
            set(&mut frame.row, table.parent_table, self.plan.tables[host.table].name.as_str().into());
        }
        Ok(())
    }

    /// Sets a value of the open element at this depth, by the column's index in the layout.
    #[inline(always)]
    pub fn set(&mut self, depth: usize, column: usize, value: Value<'_>) {
        let FoldFrame { host, columns, .. } = self.frames[depth];
        match columns[column] {
            Some(target) => self.frames[host].row.set(target, value),
            None => self.frames[depth].has_missing_column |= !value.is_null(),
        }
    }

    /// Ends the element at this depth. Returns the main row if it is now complete.
    #[inline]
    pub fn close(&mut self, depth: usize) -> Option<&mut OpenRow> {
        let frame = &mut self.frames[depth];
        if frame.has_missing_column {
            self.missing_column = Some(frame.table);
        }
        if frame.host < depth {
            return None;
        }
        frame.folded.clear();
        Some(&mut frame.row)
    }

    /// Creates a folder for the rows within the first `depth` open rows, without the values of those open rows.
    pub fn fork(&self, depth: usize) -> Self {
        let outline = |&FoldFrame { host, table, fold, columns, id, .. }: &FoldFrame<'a>| FoldFrame {
            columns,
            host,
            table,
            fold,
            id,
            ..FoldFrame::default()
        };
        let frames = self.frames[..depth].iter().map(outline).collect();
        Self { frames, member: self.member.clone(), ..Self::new(self.plan, self.layout) }
    }

    /// Whether the open element at this depth puts its values into an ancestor's row.
    pub fn is_folded(&self, depth: usize) -> bool {
        self.frames[depth].host < depth
    }

    /// Removes from the open rows the values of the elements with this id or a later one.
    pub fn discard_from(&mut self, first_id: i64) {
        for frame in &mut self.frames {
            while let Some((_, fold)) = frame.folded.pop_if(|(id, _)| *id >= first_id) {
                let columns = &self.plan.tables[frame.table].folds[fold].columns;
                columns.iter().for_each(|&column| set(&mut frame.row, column, Value::Null));
            }
        }
    }

    /// Call at the end of each file.
    pub fn finish(&mut self) -> Result<()> {
        self.frames.iter_mut().for_each(|frame| frame.folded.clear());
        match self.missing_column.map(|table| &self.plan.tables[table].name) {
            Some(table) => Err(Error::internal(format_args!("{table} has no column for one of its values"))),
            None => Ok(()),
        }
    }
}

#[inline(always)]
fn set(row: &mut OpenRow, column: Option<usize>, value: Value<'_>) {
    if let Some(column) = column {
        row.set(column, value);
    }
}
