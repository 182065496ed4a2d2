//! Folds element rows into the rows of the default main tables as they end, which a merge would do with joins.

use crate::error::{Error, Result};
use crate::shape::layout::{ElementRow, Layout};
use crate::shape::plan::FoldPlan;
use crate::value::{OpenRow, Value};

pub struct Folder<'a> {
    pub plan: &'a FoldPlan,
    layout: &'a Layout,
    /// One for each depth that an element with a row has stood at.
    frames: Vec<Frame>,
    /// The archive member that is being read.
    pub member: Option<String>,
    /// A table that has been sent a value with no column for it.
    unforeseen: Option<usize>,
}

#[derive(Default)]
struct Frame {
    /// The depth of the element that has the main row, the index of its table, and this element's fold in that.
    host: usize,
    table: usize,
    fold: usize,
    /// The rest is in use only where the element is its own host.
    id: i64,
    row: OpenRow,
    /// The id and the fold of each element that has put its values into the row.
    folded: Vec<(i64, usize)>,
}

impl<'a> Folder<'a> {
    pub fn new(plan: &'a FoldPlan, layout: &'a Layout) -> Self {
        Self { plan, layout, frames: Vec::new(), member: None, unforeseen: None }
    }

    #[inline]
    pub fn open(&mut self, depth: usize, element: usize, id: i64) -> Result<()> {
        if self.frames.len() == depth {
            self.frames.push(Frame::default());
        }
        let (above, own) = self.frames.split_at_mut(depth);
        let own = &mut own[0];
        if let Some(parent) = above.last() {
            let children = &self.plan.tables[parent.table].folds[parent.fold].children;
            if let Some(&(_, fold)) = children.iter().find(|&&(child, _)| child == element) {
                (own.host, own.table, own.fold) = (parent.host, parent.table, fold);
                return Ok(());
            }
        }
        let name = &self.layout.tables[element].element.local;
        let index =
            self.plan.by_element[element].ok_or_else(|| Error::internal(format_args!("<{name}> has no table")))?;
        let table = &self.plan.tables[index];
        (own.host, own.table, own.fold, own.id) = (depth, index, 0, id);
        own.folded.clear();
        own.row.reset(table.width);
        own.row.set(0, id.into());
        if let Some(host) = above.last().map(|parent| &above[parent.host]) {
            set(&mut own.row, table.parent_id, host.id.into());
            set(&mut own.row, table.parent_table, self.plan.tables[host.table].name.as_str().into());
        }
        Ok(())
    }

    /// Takes in the row of the element that ends at this depth. Returns the main row if that is now whole.
    #[inline]
    pub fn close(&mut self, depth: usize, row: &ElementRow) -> Option<&mut OpenRow> {
        let Frame { host, table: index, fold, .. } = self.frames[depth];
        let (table, own) = (&self.plan.tables[index], &mut self.frames[host]);
        for (source, target) in table.folds[fold].columns.iter().enumerate() {
            match (row.get(source), target) {
                (Value::Null, _) => {}
                (value, Some(target)) => own.row.set(*target, value),
                (_, None) => self.unforeseen = Some(index),
            }
        }
        if host < depth {
            own.folded.push((row.id, fold));
            return None;
        }
        set(&mut own.row, table.load_id, row.values.view().get(ElementRow::LOAD_ID));
        set(&mut own.row, table.position, row.values.view().get(ElementRow::POSITION));
        set(&mut own.row, table.line, Value::count(row.line));
        set(&mut own.row, table.member, self.member.as_deref().into());
        own.folded.clear();
        Some(&mut own.row)
    }

    /// One for the rows within the first `depth` open ones, none of whose values it has.
    pub fn fork(&self, depth: usize) -> Self {
        let outline =
            |&Frame { host, table, fold, id, .. }: &Frame| Frame { host, table, fold, id, ..Frame::default() };
        let frames = self.frames[..depth].iter().map(outline).collect();
        Self { frames, member: self.member.clone(), ..Self::new(self.plan, self.layout) }
    }

    /// Whether the open element at this depth puts its values into the row of one around it.
    pub fn is_folded(&self, depth: usize) -> bool {
        self.frames[depth].host < depth
    }

    /// Takes the values of the elements with this id or a later one out of the rows that are still open.
    pub fn take_back(&mut self, first_id: i64) {
        for frame in &mut self.frames {
            while let Some((_, fold)) = frame.folded.pop_if(|(id, _)| *id >= first_id) {
                let columns = &self.plan.tables[frame.table].folds[fold].columns;
                columns.iter().for_each(|&column| set(&mut frame.row, column, Value::Null));
            }
        }
    }

    /// Comes at the end of each file.
    pub fn finish(&mut self) -> Result<()> {
        self.frames.iter_mut().for_each(|frame| frame.folded.clear());
        match self.unforeseen.map(|table| &self.plan.tables[table].name) {
            Some(table) => Err(Error::internal(format_args!("{table} has no column for one of its values"))),
            None => Ok(()),
        }
    }
}

#[inline]
fn set(row: &mut OpenRow, column: Option<usize>, value: Value<'_>) {
    if let Some(column) = column {
        row.set(column, value);
    }
}
