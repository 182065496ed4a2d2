import gzip
import io
import pickle
import subprocess
import sys
import threading
from datetime import datetime, timezone
from decimal import Decimal
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import xmlstage

from conftest import ROOT, query

PLACED = datetime(2026, 5, 4, 7, 15, tzinfo=timezone.utc)
pytestmark = pytest.mark.usefixtures("folder")


def test_read_gives_exact_tables_with_their_paths():
    tables = xmlstage.read("day1.xml", xsd="orders.xsd")
    price = tables["line"].schema.field("price")
    assert (price.type, price.metadata[b"xml_path"]) == (pa.decimal128(12, 2), b"/orders/order/lines/line/price")
    assert tables["line"]["price"].to_pylist()[:2] == [Decimal("0.35"), Decimal("14.90")]
    assert tables["order"]["placed"][0].as_py() == PLACED


@pytest.mark.parametrize("as_delivered", [False, True])
def test_key_that_is_sent_again_gives_one_row_unless_rows_are_wanted_as_delivered(as_delivered):
    day1 = Path("day1.xml").read_text()
    Path("again.xml").write_text(day1.replace("22.50", "23.50"))
    files = ["day1.xml", "again.xml"]
    once = xmlstage.read("day1.xml", feed="feed.toml")
    tables = xmlstage.read(files, feed="feed.toml", as_delivered=as_delivered)
    for name in ["sale", "line"]:
        assert tables[name].num_rows == once[name].num_rows * (2 if as_delivered else 1)
    prices = tables["line"]["price"].to_pylist()
    assert Decimal("23.50") in prices
    assert (Decimal("22.50") in prices) == as_delivered
    assert set(tables["line"]["_parent_id"].to_pylist()) == set(tables["sale"]["_id"].to_pylist())

    assert xmlstage.convert(files, "out", feed="feed.toml", as_delivered=as_delivered).is_clean
    assert pq.read_table("out/line").to_pylist() == tables["line"].to_pylist()


def test_read_does_not_copy_into_pyarrow():
    before = pa.total_allocated_bytes()
    tables = xmlstage.read("day1.xml", xsd="orders.xsd")
    assert tables["line"].nbytes > 0
    assert pa.total_allocated_bytes() <= before


@pytest.mark.parametrize("preset", ["camt", "dmarc", "einvoice", "junit", "pubmed"])
def test_preset_reads_as_it_converts(preset):
    tables = xmlstage.read(ROOT / "samples" / preset, preset=preset)
    assert xmlstage.convert(ROOT / "samples" / preset, "out", preset=preset).is_clean
    assert sum(table.num_rows for table in tables.values()) > 0
    for name, table in tables.items():
        assert pq.read_table(f"out/{name}").to_pylist() == table.to_pylist()


def test_duckdb_reads_exact_decimals_and_times():
    xmlstage.convert(["day1.xml"], out="out", feed="feed.toml")
    sql = """
        SELECT price, placed, city FROM 'out/line/*.parquet' l
        JOIN 'out/sale/*.parquet' s ON s._id = l._parent_id JOIN 'out/address/*.parquet' a ON a._id = ship_to
        WHERE sku = 'WRENCH-13'
    """
    assert duckdb.sql(sql).fetchall() == [(Decimal("14.90"), PLACED, "Köln")]


def test_file_objects_are_inputs_and_keep_their_names():
    with open("bad.xml", "rb") as named:
        report = xmlstage.check([named, io.BytesIO(gzip.compress(Path("day1.xml").read_bytes()))], xsd=["orders.xsd"])
    assert [(file.path, file.status) for file in report.files] == [("bad.xml", "failed"), ("stream-2.xml", "valid")]
    with pytest.raises(TypeError, match="'rb'"):
        xmlstage.check(io.StringIO("<a/>"))


def test_failed_file_raises_with_its_located_problems():
    with pytest.raises(xmlstage.FileError, match=r"bad\.xml:19:") as caught:
        xmlstage.read(["day2.xml", "bad.xml"], xsd="orders.xsd")
    [problem] = pickle.loads(pickle.dumps(caught.value)).problems
    assert (problem.file, problem.line, problem.path) == ("bad.xml", 19, "/orders/order/lines/line/price")


def test_records_that_are_set_aside_are_a_table_and_a_warning(caplog):
    tables = xmlstage.read("bad.xml", xsd="orders.xsd", record="/orders/order", on_error="reject-record")
    assert (tables["order"].num_rows, tables["_rejects"].num_rows) == (2, 1)
    assert "1 record is set aside" in caplog.text


def test_warnings_go_to_logging_alone(caplog, capfd):
    xmlstage.read("day1.xml", feed="feed.toml")
    assert {record.name for record in caplog.records} == {"xmlstage"}
    assert "values are unmapped" in caplog.text
    assert "unmapped" in caplog.text
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("keys", "reason"),
    [({"xds": "a"}, "xds"), ({"xsd": "none.xsd"}, "cannot read"), ({"preset": "no"}, "camt"), ({"help": True}, "help")],
)
def test_wrong_argument_is_a_usage_error(keys, reason):
    with pytest.raises(xmlstage.UsageError, match=reason):
        xmlstage.check("day1.xml", **keys)


def test_load_reports_and_logs_a_bad_file(new_database, caplog):
    db = new_database()
    report = xmlstage.load(["bad.xml", "day1.xml"], db=db, feed="feed.toml")
    assert [(file.load_id, file.status) for file in report.files] == [(1, "failed"), (2, "loaded")]
    assert (report.is_clean, report.tables["sale"].inserted) == (False, 3)
    assert "the file has failed" in caplog.text
    preview = xmlstage.load("day2.xml", db=db, feed="feed.toml", dry_run=True, limit=1)
    assert (preview.tables["sale"].updated, len(preview.json["changes"])) == (1, 1)
    assert xmlstage.load("day1.xml", db=db, feed="feed.toml", force=True).tables["sale"].unchanged == 3
    assert query(db, "SELECT count(*) FROM sale") == [(3,)]


def test_other_threads_run_meanwhile_and_ctrl_c_stops_a_call(press_ctrl_c_when):
    Path("big.xml.gz").write_bytes(gzip.compress(b"<a>") + gzip.compress(b"<b n='1'/>" * 100_000) * 200)
    press_ctrl_c_when(Path("out/_temporary").exists)
    with pytest.raises(KeyboardInterrupt):
        xmlstage.convert("big.xml.gz", "out")
    for thread in threading.enumerate():
        if thread.name == "xmlstage":
            thread.join()
    assert list(Path("out").iterdir()) == []


def test_wheel_has_the_command():
    command = [Path(sys.executable).with_name("xmlstage"), "check", "bad.xml", "--xsd", "orders.xsd"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert "bad.xml:19:" in done.stderr


def test_decimals_can_be_read_as_floats_and_types_and_rows_are_dicts():
    Path("a.xml").write_text("<r year='2026'><i p='0.1' n='1'/><i p='1234567.123456789' n='2'/></r>")
    keys = {"infer": True, "rows": {"item": "/r/i"}, "types": {"//@n": "text"}}
    item = xmlstage.read("a.xml", decimals="float", **keys)["item"]
    assert item.select(["p", "n", "r_year"]).to_pydict() == {
        "p": [0.1, 1234567.123456789],
        "n": ["1", "2"],
        "r_year": [2026, 2026],
    }
    assert xmlstage.read("a.xml", **keys)["item"].schema.field("p").type == pa.decimal128(38, 9)
    with pytest.raises(xmlstage.UsageError, match="decimals"):
        xmlstage.read("a.xml", decimals="double")


def test_views_work_from_any_folder_and_decimals_multiply(monkeypatch):
    Path("a.xml").write_text("<r><i p='19.90' w='12.5'/><i p='1200.00' w='40.25'/></r>")
    out = Path("day=1/it's [x]").absolute()
    xmlstage.convert("a.xml", out, infer=True)
    monkeypatch.chdir(out / "r")
    with duckdb.connect() as connection:
        connection.execute((out / "_views.sql").read_text())
        assert connection.sql("select sum(p * w) from i").fetchall() == [(Decimal("48548.75"),)]
        assert "day" not in connection.sql("select * from i").columns
