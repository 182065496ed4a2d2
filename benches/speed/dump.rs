//! A catalogue with no XSD, as a public dump is: records of several kinds, with optional parts, references and markup.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use crate::Result;

/// Records take about 500 bytes each.
pub fn write_dump(path: &Path, records: u64) -> Result<()> {
    let mut out = BufWriter::new(File::create(path)?);
    writeln!(out, "<!DOCTYPE catalogue [<!ENTITY press 'Harbour &amp; Hill Press'>]>\n<catalogue>")?;
    for number in 0..records {
        let kind = ["article", "article", "book", "report", "article", "map"][number as usize % 6];
        writeln!(out, "<{kind} key='{kind}/{number}' revised='2026-{:02}-{:02}'>", 1 + number % 12, 1 + number % 28)?;
        for place in 0..=number % 4 {
            writeln!(
                out,
                "  <contributor role='institute'>Institute für Küstenforschung {}</contributor>",
                (number + place) % 9000
            )?;
        }
        let subject = if number % 20 == 0 { "<i>Zostera</i>" } else { "sediment" };
        writeln!(out, "  <title>Survey {number} of {subject} along the northern coast</title>")?;
        writeln!(out, "  <year>{}</year>\n  <publisher>&press;</publisher>", 1950 + number % 76)?;
        if number % 3 != 0 {
            writeln!(out, "  <extent><pages>{}</pages><plates>{}</plates></extent>", 4 + number % 300, number % 9)?;
        }
        writeln!(out, "  <link type='copy' href='https://example.org/{number}?format=pdf&amp;full=1'/>\n</{kind}>")?;
    }
    writeln!(out, "</catalogue>")?;
    Ok(out.flush()?)
}
