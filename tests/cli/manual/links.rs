//! Links between the pages.

use std::fs;
use std::path::Path;

use regex::Regex;

use super::pages;
use crate::harness::sample;

/// As GitHub makes it of a heading.
fn anchor(heading: &str) -> String {
    let kept = heading.trim_start_matches(['#', ' ']).chars().filter(|&c| c.is_alphanumeric() || "-_ ".contains(c));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

#[test]
fn each_leads_to_a_file_and_a_heading() {
    let (link, mut broken) = (Regex::new(r"\]\(([^)#:]*)(?:#([^)]*))?\)").unwrap(), Vec::new());
    for page in pages() {
        let own = Path::new(env!("CARGO_MANIFEST_DIR")).join(&page);
        for found in link.captures_iter(&sample(&page)) {
            let target = if found[1].is_empty() { own.clone() } else { own.with_file_name(&found[1]) };
            let has_heading = |text: String| {
                let mut headings = text.lines().filter(|line| line.starts_with('#'));
                found.get(2).is_none_or(|wanted| headings.any(|heading| anchor(heading) == wanted.as_str()))
            };
            if !fs::read_to_string(target).is_ok_and(has_heading) {
                broken.push(format!("{page}: {}", &found[0]));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn readme_lists_every_page() {
    let readme = sample("README.md");
    for page in pages().iter().filter(|page| *page != "README.md") {
        assert!(readme.contains(&format!("({page})")), "{page}");
    }
}
