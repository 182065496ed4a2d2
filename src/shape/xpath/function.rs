//! Declares the supported XPath functions.

use std::ops::RangeInclusive;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Function {
    String,
    NormalizeSpace,
    Concat,
    StringJoin,
    Substring,
    SubstringBefore,
    SubstringAfter,
    StringLength,
    Contains,
    StartsWith,
    EndsWith,
    UpperCase,
    LowerCase,
    Translate,
    Replace,
    Matches,
    Not,
    Exists,
    Empty,
    True,
    False,
    Count,
    Sum,
    Min,
    Max,
    Abs,
    Round,
    Position,
    Last,
    LocalName,
    Name,
    NamespaceUri,
    Serialize,
    DateTime,
    Date,
    DayTimeDuration,
    /// Like `exists`, but an attribute that only the XSD's default supplies does not count. A feed cannot call this.
    IsSent,
    /// Whether any of the nodes is nil, or empty under `empty_as_null`. A feed cannot call this.
    IsNil,
}

/// Each function's name and allowed number of arguments.
pub(super) const FUNCTIONS: [(&str, Function, RangeInclusive<usize>); 36] = [
    ("string", Function::String, 0..=1),
    ("normalize-space", Function::NormalizeSpace, 0..=1),
    ("concat", Function::Concat, 2..=usize::MAX),
    ("string-join", Function::StringJoin, 1..=2),
    ("substring", Function::Substring, 2..=3),
    ("substring-before", Function::SubstringBefore, 2..=2),
    ("substring-after", Function::SubstringAfter, 2..=2),
    ("string-length", Function::StringLength, 0..=1),
    ("contains", Function::Contains, 2..=2),
    ("starts-with", Function::StartsWith, 2..=2),
    ("ends-with", Function::EndsWith, 2..=2),
    ("upper-case", Function::UpperCase, 1..=1),
    ("lower-case", Function::LowerCase, 1..=1),
    ("translate", Function::Translate, 3..=3),
    ("replace", Function::Replace, 3..=4),
    ("matches", Function::Matches, 2..=3),
    ("not", Function::Not, 1..=1),
    ("exists", Function::Exists, 1..=1),
    ("empty", Function::Empty, 1..=1),
    ("true", Function::True, 0..=0),
    ("false", Function::False, 0..=0),
    ("count", Function::Count, 1..=1),
    ("sum", Function::Sum, 1..=2),
    ("min", Function::Min, 1..=1),
    ("max", Function::Max, 1..=1),
    ("abs", Function::Abs, 1..=1),
    ("round", Function::Round, 1..=2),
    ("position", Function::Position, 0..=0),
    ("last", Function::Last, 0..=0),
    ("local-name", Function::LocalName, 0..=1),
    ("name", Function::Name, 0..=1),
    ("namespace-uri", Function::NamespaceUri, 0..=1),
    ("serialize", Function::Serialize, 1..=1),
    ("xs:dateTime", Function::DateTime, 1..=1),
    ("xs:date", Function::Date, 1..=1),
    ("xs:dayTimeDuration", Function::DayTimeDuration, 1..=1),
];

impl Function {
    pub fn gives_number(self) -> bool {
        use Function as F;
        matches!(
            self,
            F::StringLength | F::Count | F::Sum | F::Min | F::Max | F::Abs | F::Round | F::Position | F::Last
        )
    }

    /// Whether the function looks only at its argument's nodes, and not at their content.
    pub fn ignores_content(self) -> bool {
        use Function as F;
        matches!(
            self,
            F::Not | F::Exists | F::Empty | F::Count | F::LocalName | F::Name | F::NamespaceUri | F::IsSent | F::IsNil
        )
    }

    /// The index of the flags argument of a regular expression function. The pattern is always the second argument.
    pub fn flags_index(self) -> Option<usize> {
        match self {
            Self::Matches => Some(2),
            Self::Replace => Some(3),
            _ => None,
        }
    }
}
