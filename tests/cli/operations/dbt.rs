//! `schema --format dbt`.

use super::{ITEMS, items};
use crate::harness::{Sandbox, on_each_engine};

#[test]
fn sources_have_each_path_and_a_query_for_freshness() {
    on_each_engine(|s| {
        s.write("feed.toml", ITEMS.replace("'items'", "\"it's\""))
            .write("1.xml", items("a=1"))
            .write("2.xml", items("a=x"));
        let sources = s.run("schema 1.xml --feed feed.toml --format dbt").succeeds().stdout.clone();
        assert!(sources.contains("  - name: \"it_s\"\n") && sources.contains("      - name: \"item\"\n"), "{sources}");
        assert!(
            sources.contains("- name: \"n\"\n            quote: true\n            description: \"/r/i/@n\"\n"),
            "{sources}"
        );
        let query = sources.lines().find_map(|line| line.trim().strip_prefix("loaded_at_query: ")).unwrap();
        s.run("load 1.xml 2.xml --feed feed.toml").exits(1);
        let loaded_at = s.rows(&serde_json::from_str::<String>(query).unwrap());
        assert_eq!(loaded_at, s.rows("select max(finished_at) from xmlstage_loads where id = 1"));
    });
}

#[test]
fn text_of_a_feed_is_no_template() {
    let s = &Sandbox::sqlite();
    s.write("feed.toml", "tables.'{{ run() }}{%' = { from = '/r/i' }").write("1.xml", items("a=1"));
    let outcome = s.run("schema 1.xml --feed feed.toml --format dbt --db-schema raw --dialect postgres");
    outcome.succeeds().says("schema: \"raw\"").says("{{ '{' }}{ run() }}{{ '{' }}%").says("f.name IN ('r')");
}
