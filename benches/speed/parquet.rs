//! What it costs that `convert` writes the merged state of its files.

use crate::database::{Database, Engine};
use crate::{Bench, Result, Run};

impl Bench<'_> {
    pub fn merged_parquet(&mut self) -> Result<()> {
        self.compare(
            "convert of one snapshot, against --as-delivered",
            None,
            |bench| Ok(bench.convert("day1.xml --as-delivered")?.seconds),
            |bench| bench.convert("day1.xml"),
        )?;
        self.compare("convert of two snapshots, against load and export", None, Self::load_and_export, |bench| {
            bench.convert("day1.xml day2.xml")
        })
    }

    fn convert(&self, inputs: &str) -> Result<Run> {
        self.run(&self.database()?, &format!("convert {inputs} --feed snapshot.toml --out merged --force"))
    }

    fn load_and_export(&self) -> Result<f64> {
        let db = Database::create(Engine::Sqlite)?;
        let load = self.run(&db, "load day1.xml day2.xml --feed snapshot.toml")?;
        Ok(load.seconds + self.run(&db, "export --out exported --force")?.seconds)
    }
}
