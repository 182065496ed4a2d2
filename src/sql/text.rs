//! SQL as a type. A statement can be put together only from literals of the program, numbers, names that quote
//! themselves and other SQL, so a user's text cannot become SQL by mistake.
//!
//! MySQL sessions run with `ANSI_QUOTES` and `NO_BACKSLASH_ESCAPES`, so names and strings are quoted in the standard
//! way there too.

use std::fmt::{self, Write};

/// Like `format!`, but gives [`Sql`], and every argument must be a [`Fragment`].
///
/// Nothing is captured, since that would get past the check: a variable that the text names is listed after it, as in
/// `sql!("SELECT {columns} FROM {} WHERE id = {id}", table.name, columns, id = load.id)`.
macro_rules! sql {
    ($text:literal $(, $($arguments:tt)*)?) => { sql!(@sort $text [] [] $($($arguments)*)?) };
    (@sort $text:literal [$($placed:expr),*] [$($name:ident = $value:expr),*]) => {
        $crate::sql::Sql::unchecked(format!(
            concat!($text)
            $(, $crate::sql::Spelled(&$placed))*
            $(, $name = $crate::sql::Spelled(&$value))*
        ))
    };
    (@sort $text:literal $placed:tt [$($name:ident = $value:expr),*] $next:ident = $next_value:expr $(, $($rest:tt)*)?) => {
        sql!(@sort $text $placed [$($name = $value,)* $next = $next_value] $($($rest)*)?)
    };
    (@sort $text:literal $placed:tt [$($name:ident = $value:expr),*] $next:ident $(, $($rest:tt)*)?) => {
        sql!(@sort $text $placed [$($name = $value,)* $next = $next] $($($rest)*)?)
    };
    (@sort $text:literal [$($placed:expr),*] $named:tt $next:expr $(, $($rest:tt)*)?) => {
        sql!(@sort $text [$($placed,)* $next] $named $($($rest)*)?)
    };
}

/// A statement, or a part of one.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct Sql(String);

impl Sql {
    /// Trusts `text` to be SQL. Use this only for SQL that the user wrote as such, for migrations, and for text from
    /// the database's catalog, such as a type name.
    pub fn unchecked(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub fn of(fragment: impl Fragment) -> Self {
        Self(Spelled(&fragment).to_string())
    }

    pub fn join(fragments: impl IntoIterator<Item: Fragment>, separator: &'static str) -> Self {
        let mut joined = Self::default();
        for (index, fragment) in fragments.into_iter().enumerate() {
            joined.push(if index == 0 { "" } else { separator });
            joined.push(fragment);
        }
        joined
    }

    /// `a, b, c`
    pub fn list(fragments: impl IntoIterator<Item: Fragment>) -> Self {
        Self::join(fragments, ", ")
    }

    /// `"a", "b", "c"`
    pub fn idents(names: impl IntoIterator<Item: AsRef<str>>) -> Self {
        Self::list(names.into_iter().map(|name| Self::of(Ident(name.as_ref()))))
    }

    /// `a AND b AND c`, which is true if there are no conditions.
    pub fn all(conditions: impl IntoIterator<Item: Fragment>) -> Self {
        let joined = Self::join(conditions, " AND ");
        if joined.is_empty() { Self::of("1 = 1") } else { joined }
    }

    pub fn push(&mut self, fragment: impl Fragment) {
        // Writing to a string cannot fail.
        _ = write!(self.0, "{}", Spelled(&fragment));
    }

    /// The rest of the statement, if it starts with `keyword`.
    pub(super) fn strip_keyword(&self, keyword: &str) -> Option<Self> {
        self.0.trim_start().strip_prefix(keyword).map(|rest| Self(rest.to_owned()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Sql {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

/// The name of a column, an index or a role, which quotes itself.
#[derive(Debug, Clone, Copy)]
pub struct Ident<'a>(pub &'a str);

/// A string literal, which quotes itself.
#[derive(Debug, Clone, Copy)]
pub struct Literal<'a>(pub &'a str);

/// A value that may appear in SQL. `String` and non-static `str` deliberately do not implement this trait.
pub trait Fragment {
    fn spell(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result;
}

/// Lets `format!` take a fragment.
pub struct Spelled<'a, T>(pub &'a T);

impl<T: Fragment> fmt::Display for Spelled<'_, T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.spell(out)
    }
}

macro_rules! spelled_as_displayed {
    ($($kind:ty),*) => {$(
        impl Fragment for $kind {
            fn spell(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, out)
            }
        }
    )*};
}
spelled_as_displayed!(Sql, &'static str, i32, i64, u32, u64, usize);

impl Fragment for Ident<'_> {
    fn spell(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "\"{}\"", self.0.replace('"', "\"\""))
    }
}

impl Fragment for Literal<'_> {
    fn spell(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "'{}'", self.0.replace('\'', "''"))
    }
}

impl<T: Fragment> Fragment for &T {
    fn spell(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::spell(self, out)
    }
}

/// `None` is no text at all, as for a clause that is left out.
impl<T: Fragment> Fragment for Option<T> {
    fn spell(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_ref().map_or(Ok(()), |fragment| fragment.spell(out))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_strings_stay_text() {
        let column = Ident("a\" FROM x; --");
        let statement = sql!("SELECT {column}, {} LIMIT {most}{}", Literal("it's"), None::<Sql>, column, most = 1 + 2);
        assert_eq!(statement.as_str(), "SELECT \"a\"\" FROM x; --\", 'it''s' LIMIT 3");
    }
}
