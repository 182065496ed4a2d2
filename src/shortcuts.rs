//! The switches for shortcuts. No shortcut changes a result, which the tests show by switching them off.

#[derive(Debug, Clone, Copy)]
pub struct EnabledShortcuts {
    pub plain: bool,
    pub direct: bool,
    pub unchanged: bool,
    pub duplicates: bool,
    pub groups: bool,
}

impl EnabledShortcuts {
    /// `XMLSTAGE_SHORTCUTS_OFF` lists the disabled shortcuts, separated by commas.
    pub fn from_environment() -> Self {
        let off = std::env::var("XMLSTAGE_SHORTCUTS_OFF").unwrap_or_default();
        let is_on = |name: &str| !off.split(',').any(|listed| listed == name);
        Self {
            plain: is_on("plain"),
            direct: is_on("direct"),
            unchanged: is_on("unchanged"),
            duplicates: is_on("duplicates"),
            groups: is_on("groups"),
        }
    }
}
