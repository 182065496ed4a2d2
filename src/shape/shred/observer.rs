//! Passes each validated node to the mapper. With no written plan, every value is loaded, and so is only counted.

use crate::error::Result;
use crate::read::validate::Checked;
use crate::read::xml::{Attribute, Tag};
use crate::shape::account::{Account, Fate};
use crate::shape::map::row::Record;
use crate::shape::map::{Mapper, OwnText, SentName};

pub struct Observer<'a> {
    pub mapper: Option<Mapper<'a>>,
    pub account: Account,
    /// How the open element stands to the records.
    pub record: Record,
    /// The open record is one that a retry passes over.
    pub is_passing_over: bool,
    /// The file fails, so there is no use in mapping more of it.
    pub has_given_up: bool,
}

#[inline]
pub fn name_of<'t>(tag: &Tag<'t>) -> SentName<'t> {
    SentName { prefix: tag.prefix, namespace: tag.namespace, local: tag.local }
}

impl<'a> Observer<'a> {
    pub fn new(mapper: Option<Mapper<'a>>) -> Self {
        let record = Record::Before(1);
        Self { mapper, account: Account::default(), record, is_passing_over: false, has_given_up: false }
    }

    pub fn begin(&mut self, load_id: i64) -> Result<()> {
        *self = Self::new(self.mapper.take());
        self.mapper.as_mut().map_or(Ok(()), |mapper| mapper.begin(load_id))
    }

    /// The mapper, unless the file has failed, and the account for it.
    #[inline]
    pub fn active(&mut self) -> Option<(&mut Mapper<'a>, &mut Account)> {
        self.mapper.as_mut().filter(|_| !self.has_given_up).zip(Some(&mut self.account))
    }

    /// Counts a value that no mapper sees.
    #[inline]
    pub fn count(&mut self) -> Result<()> {
        if self.is_passing_over { Ok(()) } else { self.account.add(Fate::Mapped, self.record.ordinal()) }
    }

    #[inline]
    pub fn checked_attribute(&mut self, checked: Checked<'_>) -> Result<()> {
        let is_hex = checked.declared.is_some_and(|(_, declared)| declared.simple.is_hex());
        let own = checked.text.map_or(OwnText::Null, |text| OwnText::Value { text, is_hex });
        match (checked.sent, checked.declared, self.active()) {
            (Some(sent), ..) => self.attribute(sent, own),
            (None, Some((_, declared)), Some((mapper, account))) => {
                let name = SentName { prefix: "", namespace: &declared.name.namespace, local: &declared.name.local };
                mapper.attribute(name, own, false, account)
            }
            (None, ..) => Ok(()),
        }
    }

    #[inline]
    pub fn attribute(&mut self, sent: &Attribute<'_>, own: OwnText<'_>) -> Result<()> {
        let name = SentName { prefix: sent.prefix, namespace: sent.namespace, local: sent.local };
        match (self.active(), !sent.is_for_validators()) {
            (Some((mapper, account)), is_value) => mapper.attribute(name, own, is_value, account),
            (None, true) => self.count(),
            (None, false) => Ok(()),
        }
    }
}
