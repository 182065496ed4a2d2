//! What the cores gain on feeds of several shapes.

use std::fs;

use crate::{Bench, Result, dump, finance};

impl Bench<'_> {
    pub fn threads(&mut self) -> Result<()> {
        let count = self.options.orders;
        finance::write_statement(&self.folder.join("statement.xml"), count)?;
        fs::write(self.folder.join("statement.xsd"), finance::statement_xsd())?;
        finance::write_invoices(self.folder, count / 10)?;
        dump::write_dump(&self.folder.join("dump.xml"), 2 * count)?;
        for (label, arguments) in [
            ("check of orders", "check day1.xml --xsd orders.xsd"),
            ("convert of orders", "convert day1.xml --xsd orders.xsd --out out --force"),
            ("check of camt.053 by an XSD", "check statement.xml --xsd statement.xsd"),
            ("convert of camt.053 by its preset", "convert statement.xml --preset camt --out out --force"),
            ("check of UBL files by their preset", "check invoices --preset einvoice"),
            ("convert of UBL files by their preset", "convert invoices --preset einvoice --out out --force"),
            ("convert of a dump with no XSD", "convert dump.xml --infer --out out --force"),
        ] {
            self.compare(
                &format!("{label}, against one thread"),
                None,
                |bench| Ok(bench.run(&bench.database()?, &format!("{arguments} --threads 1"))?.seconds),
                |bench| bench.run(&bench.database()?, arguments),
            )?;
        }
        Ok(())
    }
}
