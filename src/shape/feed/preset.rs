//! The feed files that are built into the program.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Preset {
    /// ISO 20022 bank statements, reports and notifications (camt.052, 053, 054).
    Camt,
    /// UBL and CII invoices and credit notes.
    Einvoice,
    /// PubMed's baseline and update files.
    Pubmed,
    /// DMARC aggregate reports.
    Dmarc,
    /// JUnit test reports.
    Junit,
}

impl Preset {
    /// The name and the text of the preset's feed file.
    pub(super) fn source(self) -> (&'static str, &'static str) {
        match self {
            Self::Camt => ("camt.toml", include_str!("../../../presets/camt.toml")),
            Self::Einvoice => ("einvoice.toml", include_str!("../../../presets/einvoice.toml")),
            Self::Pubmed => ("pubmed.toml", include_str!("../../../presets/pubmed.toml")),
            Self::Dmarc => ("dmarc.toml", include_str!("../../../presets/dmarc.toml")),
            Self::Junit => ("junit.toml", include_str!("../../../presets/junit.toml")),
        }
    }
}

pub(super) const PRESET_HAS_TABLES: &str =
    "a preset brings its own tables; xmlstage init --preset writes them out for editing";
