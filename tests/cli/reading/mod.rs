//! Identity constraints, placeholders, XML within XML, inline XSDs, joins and times.

mod embedded;
mod identity;
mod inline_xsd;
mod joins;
mod placeholders;
mod repairs;

#[test]
fn mistakes_in_a_feed_file_are_told_in_its_own_terms() {
    let s = crate::harness::Sandbox::sqlite();
    s.write("a.xml", "<r/>");
    for (feed, message) in [
        ("[tables]\nx = 1", "feed.toml:2: x takes a table of keys, not 1"),
        ("inline_xsd = 'yes'", "inline_xsd takes true or false, not the text \"yes\""),
        ("rows = [1]", "rows takes a table of keys, not a list"),
        ("validate = 3", "validate takes one word in quotes"),
        ("name =", "name needs a value"),
        ("name = 'x", "a quote is never closed"),
        ("name = 'a'\nname = 'b'", "the key \"name\" is given twice"),
    ] {
        s.write("feed.toml", feed).run("check a.xml --feed feed.toml").exits(2).says(message);
    }
}
