//! The docs' examples are followed as a reader would, and their links lead somewhere.

mod links;
mod reader;
mod reconciliation;

use std::sync::atomic::{AtomicUsize, Ordering};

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

/// Each section of these pages starts with an empty database.
const COLLECTIONS: [&str; 4] =
    ["docs/guides/recipes.md", "docs/guides/sync.md", "docs/guides/presets.md", "docs/reference/mapping.md"];

/// Follows `text` on each engine if it has SQL or a transcript, and returns the number of queries. The only warning
/// allowed is the one for the other files in a sample's folder.
fn follow(page: &str, text: &str) -> usize {
    let queries = AtomicUsize::new(0);
    let follow_on = |s: &Sandbox| {
        let mut reader = Reader::new(s);
        reader.follow(text);
        let is_unexpected = |line: &str| line.contains("warning") && !line.contains("passed over");
        assert!(!reader.stderr.lines().any(is_unexpected), "{page}: {}", reader.stderr);
        queries.store(reader.queries, Ordering::Relaxed);
    };
    if text.contains("```sql\n") || text.contains("```console\n") {
        on_each_engine(follow_on);
    } else {
        follow_on(&Sandbox::sqlite());
    }
    queries.into_inner()
}

#[test]
fn every_recipe_gives_the_rows_that_it_shows() {
    for page in COLLECTIONS {
        let text = sample(page);
        let recipes: Vec<&str> = text.split("\n## ").filter(|section| section.contains("```sh\n")).collect();
        assert!(!recipes.is_empty(), "{page}");
        for recipe in recipes {
            assert!(follow(page, recipe) > 0, "a recipe of {page} shows no result");
        }
    }
}

#[test]
fn other_pages_can_be_followed_from_top_to_bottom() {
    for page in pages().iter().filter(|page| !COLLECTIONS.contains(&page.as_str())) {
        follow(page, &sample(page));
    }
}

#[test]
fn readme_excerpt_is_from_the_star_feed_file() {
    let readme = sample("README.md");
    for table in block(&readme, "toml", "[tables.product]").split("\n\n") {
        assert!(sample("samples/star/feed.toml").contains(table), "{table}");
    }
}

#[test]
fn star_guide_shows_its_feed_file_as_it_is() {
    assert!(sample("docs/guides/star-schema.md").contains(&sample("samples/star/feed.toml")));
}

/// The first code block of `language` that contains `text`.
fn block<'a>(page: &'a str, language: &str, text: &str) -> &'a str {
    let mut blocks = page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'));
    blocks.find(|(found, code)| *found == language && code.contains(text)).unwrap().1
}
