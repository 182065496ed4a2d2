//! Stores an element's attributes and text in the tree.

use super::{Mapper, OpenNode, count_node};
use crate::error::Result;
use crate::read::xml::{XSI_NAMESPACE, lexical};
use crate::shape::account::ValueCounter;
use crate::shape::feed::Settings;
use crate::shape::map::resolve::RawName;
use crate::shape::map::tree::{Flags, Node, Texts};
use crate::shape::xpath::{NameBits, NodeKind};
use crate::value::{MAX_RETAINED_BYTES, parse_boolean};

/// Which forms of an element's XML the plan reads.
#[derive(Debug, Clone, Copy, Default)]
pub struct XmlNeeds {
    /// Applies only to an element with children.
    pub inner: bool,
    pub outer: bool,
}

/// The value of an attribute, or an element's direct text, after validation.
#[derive(Debug, Clone, Copy)]
pub enum NodeValue<'a> {
    Value {
        text: &'a str,
        is_hex: bool,
    },
    /// Mixed content, as XML.
    Markup(&'a str),
    Null,
    /// Validation has refused the value.
    Invalid,
    /// The element's type allows no text.
    Absent,
    /// The element is not validated, so its text is used as received.
    Unchecked,
}

/// What is known of an element's content when it ends.
pub(super) struct Content<'t> {
    /// The text since the last tag, if the plan reads it.
    pub received: &'t str,
    /// The element's direct text is not blank.
    pub is_value: bool,
    pub known: Flags,
}

impl<'t> Content<'t> {
    /// The element's text and the flags that describe it.
    #[inline(always)]
    pub fn settle(self, value: NodeValue<'t>, settings: &Settings) -> (Option<&'t str>, Flags) {
        let Self { received, is_value, known } = self;
        let has_children = known.has_any(Flags::HAS_CHILDREN);
        let is_null = !is_value && (known.has_any(Flags::NULL) || (settings.empty_as_null && received.is_empty()));
        let (text, flags) = match value {
            NodeValue::Value { text, is_hex } => (Some(text), Flags::HEX.when(is_hex)),
            NodeValue::Markup(xml) => (Some(xml), Flags::MARKUP),
            NodeValue::Absent | NodeValue::Unchecked | NodeValue::Null if has_children => (None, Flags::UNSTAGED),
            NodeValue::Null => (None, Flags::NULL),
            NodeValue::Invalid => (None, Flags::NULL | Flags::INVALID),
            NodeValue::Absent | NodeValue::Unchecked if is_null => (None, Flags::NULL),
            NodeValue::Absent => (Some(received), Flags::UNSTAGED),
            NodeValue::Unchecked => (Some(received), Flags::default()),
        };
        (text, flags | (Flags::VALUE | Flags::HOLDS_TEXT).when(is_value))
    }
}

impl Mapper<'_> {
    /// Adds an attribute to the innermost element. `is_value` is false for defaults and `xsi:` attributes.
    #[inline]
    pub fn attribute(
        &mut self,
        name: RawName<'_>,
        value: NodeValue<'_>,
        is_value: bool,
        account: &mut ValueCounter,
    ) -> Result<()> {
        let element = self.innermost()?;
        let (text, is_hex) =
            if let NodeValue::Value { text, is_hex } = value { (Some(text), is_hex) } else { (None, false) };
        let is_schema = name.namespace == XSI_NAMESPACE && !is_value;
        element.node.flags |= Flags::HAS_ATTRIBUTES.when(text.is_some() && (!is_schema || name.local == "type"));
        if is_schema && name.local == "nil" {
            element.node.flags |= Flags::NULL.when(text.map(lexical::trim).and_then(parse_boolean) == Some(true));
        }
        let owner = element.node;
        let parent = element.index;
        let path = self.paths.find(owner.path, NodeKind::Attribute, name)?;
        let mut flags =
            Flags::ATTRIBUTE | Flags::NULL.when(text.is_none()) | Flags::HEX.when(is_hex) | Flags::VALUE.when(is_value);
        flags |= Flags::INVALID.when(matches!(value, NodeValue::Invalid));
        flags |= Flags::SKIPPED.when(owner.flags.has_any(Flags::SKIPPED));
        let name = self.paths.get(path).name;
        let node = Node { path, flags, position: 1, name, children: NameBits::default(), ..owner };
        match parent {
            Some(parent) if self.paths.get(path).info.needs.kept_until.is_some() => {
                self.innermost()?.node.children.add(name);
                let texts = self.tree.store(&[text])?;
                self.tree.push(Node { parent, end: self.tree.node_count() + 1, texts, ..node })
            }
            _ => count_node(&node, &mut self.paths, account),
        }
    }

    /// Adds text to the innermost element. Not called for elements of a simple type.
    #[inline(always)]
    pub fn text(&mut self, text: &str) {
        if self.open.last().is_some_and(|open| self.paths.get(open.node.path).info.needs.text) {
            self.text_run.push_str(text);
        }
    }

    /// Turns the text since the last tag into a node.
    #[inline(always)]
    pub(super) fn flush_text(&mut self) -> Result<()> {
        if self.text_run.is_empty() { Ok(()) } else { self.push_text_run() }
    }

    fn push_text_run(&mut self) -> Result<()> {
        let texts = self.tree.store(&[Some(&self.text_run)])?;
        self.text_run.clear();
        self.text_run.shrink_to(MAX_RETAINED_BYTES);
        self.push_text(texts)
    }

    fn push_text(&mut self, texts: Texts) -> Result<()> {
        let element = self.innermost()?;
        let Some(parent) = element.index else { return Ok(()) };
        element.node.children.add(NameBits::TEXT);
        let node = element.node.text_child(parent, texts);
        self.tree.push(Node { end: self.tree.node_count() + 1, ..node })
    }

    /// Which forms of the innermost element's XML are needed. Call after all its content has been received.
    #[inline]
    pub fn capture(&self) -> XmlNeeds {
        let Some(OpenNode { node, .. }) = self.open.last() else { return XmlNeeds::default() };
        let needs = &self.paths.get(node.path).info.needs;
        XmlNeeds { inner: needs.inner_xml && node.flags.has_any(Flags::HAS_CHILDREN), outer: needs.outer_xml }
    }

    /// Sets the innermost element's texts. `is_value` means that its direct text is not blank. `others` holds the inner
    /// XML, the outer XML and the `_extra`.
    #[inline]
    pub fn fill(&mut self, value: NodeValue<'_>, is_value: bool, others: [Option<&str>; 3]) -> Result<()> {
        let Node { flags: known, path, .. } = self.innermost()?.node;
        let has_children = known.has_any(Flags::HAS_CHILDREN);
        if has_children {
            self.flush_text()?;
        }
        let (text, flags) = Content { received: &self.text_run, is_value, known }.settle(value, self.settings);
        let needs = &self.paths.get(path).info.needs;
        let [inner, outer, extra] = others;
        let has_text_node = needs.text_nodes && !has_children && text.is_some_and(|text| !text.is_empty());
        let has_xml = inner.is_some() || outer.is_some() || (needs.extra && extra.is_some());
        let texts = match (needs.text, has_xml) {
            (false, false) => Texts::default(),
            (true, false) => self.tree.store(&[text])?,
            (_, true) => self.tree.store(&[text, inner, outer, extra])?,
        };
        self.text_run.clear();
        self.text_run.shrink_to(MAX_RETAINED_BYTES);
        let node = &mut self.innermost()?.node;
        node.flags = node.flags.without(Flags::NULL) | flags;
        node.texts = texts;
        if has_text_node { self.push_text(texts) } else { Ok(()) }
    }
}
