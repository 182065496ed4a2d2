//! What identity constraints cost.

use std::fs::{self, File};
use std::io::{BufWriter, Write};

use crate::{Bench, Result};

const CONSTRAINTS: &str = "<xs:key name='orders'><xs:selector xpath='order'/><xs:field xpath='@number'/></xs:key>
<xs:keyref name='lines' refer='orders'><xs:selector xpath='order/lines/line'/><xs:field xpath='@order'/></xs:keyref>";

const LIST: &str = "<xs:schema xmlns:xs='http://www.w3.org/2001/XMLSchema'><xs:element name='r'>
<xs:complexType><xs:sequence><xs:element name='k' type='xs:long' maxOccurs='unbounded'/></xs:sequence></xs:complexType>
KEY</xs:element></xs:schema>";
const LIST_KEY: &str = "<xs:key name='k'><xs:selector xpath='k'/><xs:field xpath='.'/></xs:key>";

impl Bench<'_> {
    pub fn keys(&mut self) -> Result<()> {
        self.write_linked_orders()?;
        self.write_key_list()?;
        for (label, most, name) in [
            ("check with a key and a keyref, against none", Some(1.25), "linked"),
            ("check of a hundred times as many keys, against none", None, "list"),
        ] {
            let check =
                |bench: &Self, xsd: &str| bench.run(&bench.database()?, &format!("check {name}.xml --xsd {name}{xsd}"));
            self.compare(label, most, |bench| Ok(check(bench, ".xsd")?.seconds), |bench| check(bench, "-keyed.xsd"))?;
        }
        Ok(())
    }

    /// The orders, with each line naming its order.
    fn write_linked_orders(&self) -> Result<()> {
        let orders = fs::read_to_string(self.folder.join("day1.xml"))?;
        let link = |(index, order): (usize, &str)| order.replace("<line ", &format!("<line order=\"N{index}\" "));
        fs::write(
            self.folder.join("linked.xml"),
            orders.split_inclusive("</order>").enumerate().map(link).collect::<String>(),
        )?;
        let plain = fs::read_to_string(self.folder.join("orders.xsd"))?.replace(
            "<xs:attribute name=\"no\"",
            "<xs:attribute name='order' type='xs:string'/><xs:attribute name=\"no\"",
        );
        fs::write(
            self.folder.join("linked-keyed.xsd"),
            plain.replacen("</xs:element>", &format!("{CONSTRAINTS}</xs:element>"), 1),
        )?;
        Ok(fs::write(self.folder.join("linked.xsd"), plain)?)
    }

    fn write_key_list(&self) -> Result<()> {
        fs::write(self.folder.join("list.xsd"), LIST.replace("KEY", ""))?;
        fs::write(self.folder.join("list-keyed.xsd"), LIST.replace("KEY", LIST_KEY))?;
        let mut out = BufWriter::new(File::create(self.folder.join("list.xml"))?);
        writeln!(out, "<r>")?;
        (0..100 * self.options.orders).try_for_each(|key| writeln!(out, "<k>{key}</k>"))?;
        writeln!(out, "</r>")?;
        Ok(out.flush()?)
    }
}
