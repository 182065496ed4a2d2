//! The docs' examples are followed as a reader would, and their links lead somewhere.

mod links;
mod reader;

use self::reader::Reader;
use crate::harness::{Sandbox, on_each_engine, sample};

/// The README, the changelog, CONTRIBUTING.md and every page of `docs/`, by their paths from the top of the project.
fn pages() -> Vec<String> {
    let top = env!("CARGO_MANIFEST_DIR");
    let entries = walkdir::WalkDir::new(format!("{top}/docs")).into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().is_file());
    let paths = files.map(|entry| entry.path().strip_prefix(top).unwrap().display().to_string());
    paths.chain(["README.md", "CHANGELOG.md", "CONTRIBUTING.md"].map(str::to_owned)).collect()
}

/// Each of their sections starts afresh, and gives no warning but for the other files in a sample's folder.
const COLLECTIONS: [&str; 4] =
    ["docs/guides/recipes.md", "docs/guides/sync.md", "docs/guides/presets.md", "docs/reference/mapping.md"];
const ON_EACH_ENGINE: &str = "docs/guides/wrong-file.md";

#[test]
fn every_recipe_gives_the_rows_that_it_shows() {
    for page in COLLECTIONS {
        let mut queries = 0;
        for section in sample(page).split("\n## ") {
            let s = Sandbox::sqlite();
            let mut reader = Reader::new(&s);
            reader.follow(section);
            let is_unexpected = |line: &str| line.contains("warning") && !line.contains("passed over");
            assert!(!reader.stderr.lines().any(is_unexpected), "{page}: {}", reader.stderr);
            assert!(reader.queries > 0 || !section.contains("```sh\n"), "a recipe of {page} shows no result");
            queries += reader.queries;
        }
        assert!(queries > 0, "{page}");
    }
}

#[test]
fn wrong_file_is_taken_back_as_its_page_shows() {
    on_each_engine(|s| Reader::new(s).follow(&sample(ON_EACH_ENGINE)));
}

#[test]
fn other_pages_can_be_followed_from_top_to_bottom() {
    for page in pages().iter().filter(|page| !COLLECTIONS.contains(&page.as_str()) && *page != ON_EACH_ENGINE) {
        Reader::new(&Sandbox::sqlite()).follow(&sample(page));
    }
}

#[test]
fn readme_shows_its_sample_as_it_is() {
    for file in ["samples/sales/monday.xml", "samples/sales/feed.toml"] {
        assert!(sample("README.md").contains(&format!("\n{}```", sample(file))), "{file}");
    }
}

#[test]
fn star_guide_shows_its_feed_file_as_it_is() {
    assert!(sample("docs/guides/star-schema.md").contains(&sample("samples/star/feed.toml")));
}
