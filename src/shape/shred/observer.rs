//! Passes each validated node to the mapper. With no written plan, every value is loaded, and so is only counted.

use crate::error::Result;
use crate::read::model::Content;
use crate::read::validate::{CheckedAttribute, ElementFrame, Validator};
use crate::read::xml::{Attribute, Tag};
use crate::shape::account::{ValueCounter, ValueStatus};
use crate::shape::map::row::Record;
use crate::shape::map::{Mapper, NodeValue, RawName};

pub struct NodeObserver<'a> {
    pub mapper: Option<Mapper<'a>>,
    pub account: ValueCounter,
    /// The open element's location relative to the records.
    pub record: Record,
    /// Whether a retry skips the open record.
    pub is_skipping: bool,
    /// The file has failed, so mapping stops.
    pub has_failed: bool,
}

#[inline]
pub fn name_of<'t>(tag: &Tag<'t>) -> RawName<'t> {
    RawName { prefix: tag.prefix, namespace: tag.namespace, local: tag.local }
}

impl<'a> NodeObserver<'a> {
    pub fn new(mapper: Option<Mapper<'a>>) -> Self {
        let record = Record::Before(1);
        Self { mapper, account: ValueCounter::default(), record, is_skipping: false, has_failed: false }
    }

    pub fn begin(&mut self, load_id: i64) -> Result<()> {
        *self = Self::new(self.mapper.take());
        self.mapper.as_mut().map_or(Ok(()), |mapper| mapper.begin(load_id))
    }

    /// The mapper and its value counter, unless the file has failed.
    #[inline]
    pub fn active(&mut self) -> Option<(&mut Mapper<'a>, &mut ValueCounter)> {
        if self.has_failed { None } else { Some((self.mapper.as_mut()?, &mut self.account)) }
    }

    /// The mapper gets the text of a simple type only once that is validated.
    #[inline(always)]
    pub fn text(&mut self, frame: &ElementFrame<'_>, text: &str) {
        if let Some((mapper, _)) = self.active()
            && !frame.typed.is_some_and(|(_, of_type)| matches!(of_type.content, Content::Simple(_)))
        {
            mapper.text(text);
        }
    }

    /// Counts a value that no mapper sees.
    #[inline]
    pub fn count(&mut self) -> Result<()> {
        if self.is_skipping { Ok(()) } else { self.account.add(ValueStatus::Mapped, self.record.ordinal()) }
    }

    #[inline]
    pub fn checked_attribute(&mut self, checked: CheckedAttribute<'_>, validator: &Validator<'_>) -> Result<()> {
        let is_hex = checked.declared.is_some_and(|(_, declared)| declared.simple.is_hex());
        let value = match (checked.text, checked.sent) {
            (Some(text), _) => NodeValue::Value { text, is_hex },
            (None, Some(sent)) if !validator.means_null(sent.value) => NodeValue::Invalid,
            (None, _) => NodeValue::Null,
        };
        match (checked.sent, checked.declared, self.active()) {
            (Some(sent), ..) => self.attribute(sent, value),
            (None, Some((_, declared)), Some((mapper, account))) => {
                let name = RawName { prefix: "", namespace: &declared.name.namespace, local: &declared.name.local };
                mapper.attribute(name, value, false, account)
            }
            (None, ..) => Ok(()),
        }
    }

    #[inline]
    pub fn attribute(&mut self, sent: &Attribute<'_>, value: NodeValue<'_>) -> Result<()> {
        let name = RawName { prefix: sent.prefix, namespace: sent.namespace, local: sent.local };
        match (self.active(), !sent.is_xsi()) {
            (Some((mapper, account)), is_value) => mapper.attribute(name, value, is_value, account),
            (None, true) => self.count(),
            (None, false) => Ok(()),
        }
    }
}
