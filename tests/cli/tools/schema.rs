//! The DDL and the diagram of a feed.

use crate::harness::{Sandbox, on_each_engine, sample};

#[test]
fn ddl_makes_the_tables_that_a_load_does() {
    on_each_engine(|outer| {
        for flags in ["--xsd orders.xsd --prefix p_", "--feed feed.toml --foreign-keys", ""] {
            let (loaded, scripted) = (Sandbox::new(outer.engine), Sandbox::new(outer.engine));
            loaded.with_samples().write("feed.toml", sample("samples/orders/feed.toml").replace("../../schemas/", ""));
            let script = loaded.run(&format!("schema {}", if flags.is_empty() { "day1.xml" } else { flags }));
            assert!(!loaded.path("test.db").exists());
            script.succeeds().says("-- /orders/order/lines/line/price/@currency");
            script.stdout.split_terminator(";\n").for_each(|statement| _ = scripted.sql(statement));
            loaded.run(&format!("load day1.xml {flags}")).succeeds();
            assert_eq!(scripted.tables(), loaded.tables());
            for table in loaded.tables() {
                // With an XSD, a load adds an offset's column only when a value needs it.
                let mut columns = loaded.declared(&table);
                columns.retain(|(name, _)| name != "placed_offset");
                assert_eq!(scripted.declared(&table), columns);
            }
        }
    });
}

#[test]
fn diagram_links_references_and_children() {
    let diagram = Sandbox::sqlite().run_with("schema --format mermaid --feed", |command| {
        command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/samples/orders/feed.toml"))
    });
    diagram.succeeds().says("bigint ship_to_id FK").says("decimal(12_2) price");
    diagram.says(r#""address" |o--o{ "sales_order" : "ship_to_id""#);
    diagram.says(r#""sales_order" ||--o{ "order_line" : "_parent_id""#);
}

#[test]
fn staging_diagram_links_each_table_to_its_parent() {
    let s = Sandbox::sqlite();
    let diagram = s.with_samples().run("schema --xsd orders.xsd --format mermaid --tables staging");
    diagram.succeeds().says(r#""stg_lines" ||--o{ "stg_line" : "_parent_id""#).never_says("\"line\"");
    s.run("schema --xsd orders.xsd --root ordres").exits(2).says("did you mean \"orders\"");
    s.run("schema").exits(2).says("needs an XSD");
}

#[test]
fn odd_names_stay_names_in_sql_and_in_the_diagram() {
    let s = Sandbox::sqlite();
    let feed = "[tables.'a\" }%%<b>']\nfrom = '/r'\ncolumns = { 'x\"; --' = '@x', pk = { lookup = \"t\\nDROP\", match = { a = '@x' }, value = 'v' } }";
    s.write("a.xml", "<r x='1'/>").write("feed.toml", feed);
    let script = s.run("schema a.xml --feed feed.toml --tables main");
    s.sql(&script.succeeds().stdout);
    assert_eq!(s.rows("select name from pragma_table_info('a\" }%%<b>')"), ["_id", "_load_id", "x\"; --", "pk"]);
    let diagram = s.run("schema a.xml --feed feed.toml --format mermaid");
    diagram.succeeds().says("\"a_ ____b\" {").says("text x_____ \"/r/@x\"").says("text _pk FK").never_says("%%");
}
