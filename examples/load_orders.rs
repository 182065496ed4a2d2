//! Checks the sample orders, loads them into a new SQLite file, and replays them against their expected tables.

use std::error::Error;
use std::path::Path;

use xmlstage::Feed;

fn main() -> Result<(), Box<dyn Error>> {
    let samples = Path::new(env!("CARGO_MANIFEST_DIR")).join("samples/orders");
    let feed = Feed::open(samples.join("feed.toml"))?;
    assert!(feed.check([&samples])?.is_clean());

    let folder = tempfile::tempdir()?;
    let report = feed.load([&samples], &folder.path().join("orders.db").to_string_lossy())?;
    for (table, counts) in &report.tables {
        println!("{table}: {} inserted, {} updated", counts.inserted, counts.updated);
    }
    assert_eq!(report.tables["sales_order"].inserted, 4);

    assert_eq!(feed.replay(&samples)?, []);
    Ok(())
}

#[test]
fn example_runs() {
    main().unwrap();
}
