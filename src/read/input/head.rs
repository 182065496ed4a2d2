//! Reads only the start of the inputs, in a time that does not depend on their size.

use std::io::{self, Read};

use super::{Input, Source};
use crate::read::xml::{self, Handler, ReadOptions, Stop};

/// What may still be read, over all inputs.
pub struct HeadBudget {
    /// Bytes after decompression.
    pub bytes: u64,
    documents: u64,
    /// Some content has been left unread.
    pub is_spent: bool,
}

impl HeadBudget {
    pub fn new(bytes: u64, documents: u64) -> Self {
        Self { bytes, documents, is_spent: false }
    }
}

impl Source {
    /// Reads the documents of a file until the budget is spent. The last document may end in the middle.
    pub fn read_head(
        input: &Input,
        options: &ReadOptions,
        budget: &mut HeadBudget,
        handler: &mut impl Handler,
    ) -> Result<(), Stop> {
        let mut selection = options.selection.clone();
        selection.splits_archives = false;
        selection.skips_tar_index = true;
        // Twice the budget leaves room for the headers of an archive.
        let mut limit = 2 * budget.bytes + 1;
        let mut source = Self::open(input, limit, &selection.interrupt)?;
        // A zip file's index is at its end.
        if input.location.protocol().is_some() && source.size == limit && source.is_zip() {
            limit = u64::MAX - 1;
            source = Self::open(input, limit, &selection.interrupt)?;
        }
        let read = source.each_document(&selection, false, &mut |member, document| {
            let Some(documents) = budget.documents.checked_sub(1) else {
                budget.is_spent = true;
                return Err(Stop::SkipRest);
            };
            budget.documents = documents;
            handler.document(member);
            xml::read(BudgetedReader { document: document?, budget }, options, handler).map(|_| ())
        });
        budget.is_spent |= (input.is_pipe() || input.location.protocol().is_some()) && source.size == limit;
        // Content that is cut off looks malformed.
        if budget.is_spent && matches!(read, Err(Stop::Problem(_))) { Ok(()) } else { read }
    }
}

struct BudgetedReader<'a> {
    document: &'a mut dyn Read,
    budget: &'a mut HeadBudget,
}

impl Read for BudgetedReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let amount = self.document.read(buffer)?;
        let Some(left) = self.budget.bytes.checked_sub(amount as u64) else {
            self.budget.is_spent = true;
            return Err(io::Error::other("only the start is read"));
        };
        self.budget.bytes = left;
        Ok(amount)
    }
}
