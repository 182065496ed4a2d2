//! All that a load can change, for comparing a database with what it was.

use super::Sandbox;

const LEDGER: [&str; 7] = [
    "xmlstage_watermarks",
    "xmlstage_rejects",
    "xmlstage_reject_keys",
    "xmlstage_mappings",
    "xmlstage_appended",
    "xmlstage_versions",
    "xmlstage_observations",
];

impl Sandbox {
    /// Every row of the main tables and their histories, ids and checksums too, and the ledger's marks, rejects and
    /// mappings. NULLs are left out, so that a new table or column with nothing in it makes no difference.
    pub fn contents(&self) -> Vec<String> {
        let mut rows = Vec::new();
        let ledger = self.all_tables().into_iter().filter(|table| LEDGER.contains(&table.as_str()));
        for table in &self.main_tables().into_iter().chain(ledger).collect::<Vec<String>>() {
            let names: Vec<String> = self.declared(table).into_iter().map(|(name, _)| name).collect();

            for cells in self.cells(&format!("select \"{}\" from \"{table}\"", names.join("\", \""))) {
                let values = names.iter().zip(cells).filter_map(|(name, cell)| Some(format!(" {name}={:?}", cell?)));
                rows.push(format!("{table}{}", values.collect::<String>()));
            }
        }
        rows.sort();
        rows
    }

    /// Shows only the rows that differ.
    #[track_caller]
    pub fn assert_contents(&self, expected: &[String]) {
        let found = self.contents();
        let only_in = |one: &[String], other: &[String]| -> Vec<String> {
            one.iter().filter(|row| !other.contains(row)).take(20).map(|row| format!("{row:.600}")).collect()
        };
        assert!(found == expected, "lost: {:#?}\ngained: {:#?}", only_in(expected, &found), only_in(&found, expected));
    }
}
