"""Both jobs on a cluster of two executor processes, against one process."""

import os
import sqlite3
import sys
import threading
import uuid
import zipfile
from contextlib import closing
from datetime import datetime, timezone
from decimal import Decimal
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pyarrow.fs
import pyarrow.parquet as pq
import pyspark
import pytest
from pyspark.sql import SparkSession

import xmlstage

from conftest import in_another_process, query


@pytest.fixture(scope="module")
def spark():
    os.environ.update(SPARK_HOME=pyspark.__path__[0], SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    builder = SparkSession.builder.master("local-cluster[2,1,1024]").config("spark.ui.enabled", "false")
    session = builder.config("spark.default.parallelism", "3").getOrCreate()
    yield session
    session.stop()


@pytest.fixture
def drop(folder):
    """Files whose order matters, among them a repeat, two bad ones and an archive."""
    drop = folder / "drop"
    drop.mkdir()
    day1, day2 = (folder / "day1.xml").read_text(), (folder / "day2.xml").read_text()
    for number in range(8):
        text = (day2 if number % 3 else day1).replace("Leeds", f"Leeds {number // 2}")
        (drop / f"{number}.xml").write_text(f"{text}<!-- {number} -->")
    (drop / "1a.xml").write_bytes((drop / "1.xml").read_bytes())
    (drop / "4-bad.xml").write_bytes((folder / "bad.xml").read_bytes())
    (drop / "5-cut.xml").write_text(day1[:900])
    with zipfile.ZipFile(drop / "8.zip", "w") as archive:
        archive.writestr("a.xml", day1.replace("A-1001", "Z-1"))
        archive.writestr("b.xml", day2.replace("A-1001", "Z-1").replace("<note>", "<note>again "))
    return drop


@pytest.fixture(params=["at once", "after a failure"])
def attempts(request, monkeypatch, tmp_path):
    """With a failure, each task's first attempt does all its work and then loses its answer."""
    marks = tmp_path / "failed"
    marks.mkdir()

    def run_task(job, task):
        answer = xmlstage._native.run_task(job, task)
        context = pyspark.TaskContext.get()
        if context.attemptNumber() == 0:
            (marks / str(context.taskAttemptId())).touch()
            raise OSError("the executor is lost")
        return answer

    if request.param == "after a failure":
        monkeypatch.setattr(xmlstage.spark, "_run_task", run_task)
    yield
    assert (len(list(marks.iterdir())) > 3) == (request.param == "after a failure")


def tables_in(out):
    def rows(table):
        return sorted(pq.read_table(sorted(table.iterdir())).to_pylist(), key=repr)

    folders = [table for table in Path(out).iterdir() if table.is_dir()]
    return {table.name: (pq.read_schema(next(table.iterdir())), rows(table)) for table in folders}


FEEDS = {
    "written": {"feed": "feed.toml", "record": "/orders/order", "on_error": "reject-record", "each_member": True},
    "default": {"xsd": "orders.xsd"},
    "inferred": {"infer": True},
}


@pytest.mark.usefixtures("attempts")
@pytest.mark.parametrize("feed", FEEDS)
def test_convert_gives_the_result_of_one_process(spark, drop, feed):
    alone = xmlstage.convert(drop, "alone", **FEEDS[feed])
    together = xmlstage.spark.convert(spark, "drop", out="together", **FEEDS[feed])
    assert together == alone
    assert {file.status for file in together.files} == {"loaded", "failed", "skipped"}
    assert tables_in("together") == tables_in("alone")
    assert Path("together/_SUCCESS").exists()


LOADED = {
    "written": "SELECT s._load_id, number, status, city, a._load_id, l._load_id, l._pos, sku, price FROM sale s "
    "JOIN address a ON a._id = ship_to JOIN line l ON l._parent_id = s._id ORDER BY 2, 7",
    "default": "SELECT _load_id, _pos, sku, price FROM line ORDER BY 1, 2, 3, 4",
}


@pytest.mark.usefixtures("attempts")
@pytest.mark.parametrize("feed", LOADED)
def test_load_gives_the_result_of_one_process(spark, drop, new_database, feed):
    alone, together = new_database(), new_database()
    assert xmlstage.spark.load(spark, "drop", db=together, **FEEDS[feed]) == xmlstage.load(drop, alone, **FEEDS[feed])
    ledger = "SELECT id, file_name, status, staged_rows, rejected_records FROM xmlstage_loads ORDER BY id"
    for sql in [LOADED[feed], ledger, "SELECT load_id, ordinal FROM xmlstage_rejects ORDER BY 1, 2"]:
        assert query(together, sql) == query(alone, sql)
    assert len(query(together, LOADED[feed])) > 5


@pytest.fixture
def prefix(s3, drop):
    """The place of a copy of `drop` in the bucket, without the scheme."""
    prefix = f"drop/{uuid.uuid4().hex}"
    pyarrow.fs.copy_files(str(drop), f"{prefix}/in", destination_filesystem=s3)
    return prefix


def without_paths(tables):
    _, files = tables.pop("_files")
    return tables, {file["name"]: (file["load_id"], file["hash"], file["status"]) for file in files}


@pytest.mark.usefixtures("attempts")
@pytest.mark.parametrize("keys", [FEEDS["written"], {"feed": "feed.toml", "as_delivered": True}, FEEDS["inferred"]])
def test_convert_goes_from_bucket_to_bucket(spark, s3, prefix, keys):
    alone = xmlstage.convert("drop", "alone", **keys)
    together = xmlstage.spark.convert(spark, f"s3://{prefix}/in", out=f"s3://{prefix}/out", **keys)
    assert together.tables == alone.tables
    written = s3.get_file_info(pyarrow.fs.FileSelector(f"{prefix}/out", recursive=True))
    for file in [file for file in written if file.is_file]:
        copy = Path("together", file.path.removeprefix(f"{prefix}/out/"))
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(s3.open_input_file(file.path).read())
    assert Path("together/_SUCCESS").exists()
    assert without_paths(tables_in("together")) == without_paths(tables_in("alone"))


def test_load_takes_its_files_from_a_bucket(spark, prefix, new_database):
    alone, together, keys = new_database(), new_database(), FEEDS["written"]
    report = xmlstage.spark.load(spark, f"s3://{prefix}/in/", db=together, **keys)
    assert report.tables == xmlstage.load("drop", alone, **keys).tables
    assert query(together, LOADED["written"]) == query(alone, LOADED["written"])


def test_token_stays_out_of_the_output_and_of_a_failed_task(spark, folder, capfd):
    class Handler(SimpleHTTPRequestHandler):
        is_broken = False

        def do_GET(self):
            self.send_error(403) if self.is_broken else super().do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/day1.xml"
        report = xmlstage.spark.convert(spark, f"{url}?token=s3cr3t", "out", xsd="orders.xsd")
        Handler.is_broken = True
        with pytest.raises(xmlstage.UsageError, match="403") as caught:
            xmlstage.spark.convert(spark, f"{url}?token=s3cr3t", "other", xsd="orders.xsd")
        server.shutdown()
    assert pq.read_table("out/_files")["path"].to_pylist() == [url]
    assert "s3cr3t" not in f"{report} {caught.value} {capfd.readouterr()}"


def test_load_grows_a_layout_with_no_xsd(spark, drop):
    assert xmlstage.spark.load(spark, drop, "together.db", infer=True) == xmlstage.load(drop, "alone.db", infer=True)
    assert query("together.db", LOADED["default"]) == query("alone.db", LOADED["default"])


def test_load_leaves_the_locks_of_an_open_sqlite_connection(spark, folder):
    xmlstage.load("day1.xml", "a.db", feed="feed.toml")
    with closing(sqlite3.connect("a.db")) as db:
        db.execute("SELECT * FROM sale").fetchall()
        assert xmlstage.spark.load(spark, "day2.xml", "a.db", feed="feed.toml").is_clean
        assert "locked" in in_another_process("a.db", "PRAGMA journal_mode = DELETE")
        assert db.execute("SELECT count(*) FROM sale").fetchall() == [(4,)]


def test_load_that_spark_gives_up_raises_its_error(spark, folder, monkeypatch):
    monkeypatch.setattr(xmlstage.spark, "_run_task", lambda job, task: 1 / 0)
    with pytest.raises(Exception, match="ZeroDivisionError") as caught:
        xmlstage.spark.load(spark, "day1.xml", "a.db")
    assert not isinstance(caught.value, xmlstage.Error)


def test_name_need_not_be_utf8(spark, folder):
    name = os.fsdecode(b"caf\xe9.xml")
    Path("day1.xml").rename(name)
    assert xmlstage.spark.convert(spark, name, "out").is_clean


def test_xsd_travels_with_the_job(spark, drop, monkeypatch):
    def run_task(job, task):
        (drop.parent / "orders.xsd").unlink(missing_ok=True)
        return xmlstage._native.run_task(job, task)

    monkeypatch.setattr(xmlstage.spark, "_run_task", run_task)
    assert xmlstage.spark.convert(spark, drop / "0.xml", "out", xsd="orders.xsd").is_clean


def test_job_that_spark_gives_up_leaves_no_output(spark, drop, monkeypatch):
    monkeypatch.setattr(xmlstage.spark, "_run_task", lambda job, task: 1 / 0)
    with pytest.raises(Exception, match="ZeroDivisionError"):
        xmlstage.spark.convert(spark, drop, "out", xsd="orders.xsd")
    assert list(Path("out").iterdir()) == []


def test_spark_reads_exact_decimals_and_times(spark, folder):
    xmlstage.convert("day1.xml", "out", xsd="orders.xsd")
    line = spark.read.parquet(str(folder / "out/line")).where("sku = 'WRENCH-13'").first()
    order = spark.read.parquet(str(folder / "out/order")).where("number = 'A-1001'").first()
    assert str(line.price) == str(Decimal("14.90"))
    assert order.placed.astimezone(timezone.utc) == datetime(2026, 5, 4, 7, 15, tzinfo=timezone.utc)
