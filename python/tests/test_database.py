"""`status`, `diff`, `undo` and `export`, and the calls on a bucket."""

from datetime import timedelta
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import xmlstage

from conftest import query

SALES = "SELECT number, status FROM sale ORDER BY number"


@pytest.fixture
def db(folder, new_database):
    """Both days are loaded."""
    db = new_database()
    xmlstage.load(["day1.xml", "day2.xml"], db, feed="feed.toml")
    return db


def test_status_filters_and_alerts(db):
    assert xmlstage.status(db, check=True, max_age=timedelta(hours=1)).alerts == []
    xmlstage.load("bad.xml", db, feed="feed.toml")
    overview = xmlstage.status(db, name="orders", since="1h", check=False)
    assert [(load.id, load.status) for load in overview.loads] == [(3, "failed"), (2, "loaded"), (1, "loaded")]
    assert overview.loads[2].tables["sale"].inserted == 3
    assert [load.file_name for load in xmlstage.status(db, status="failed").loads] == ["bad.xml"]
    [alert] = xmlstage.status(db, check=True).alerts
    assert "bad.xml" in alert
    with pytest.raises(xmlstage.UsageError, match="yesterday"):
        xmlstage.status(db, since="yesterday")


def test_diff_and_undo_take_the_last_load_back(db, new_database):
    first_day = new_database()
    xmlstage.load("day1.xml", first_day, feed="feed.toml")
    diff = xmlstage.diff(db=db)
    assert (diff.load_id, diff.file_name, len(diff.changes)) == (2, "day2.xml", diff.change_count)
    assert {change["action"] for change in diff.changes if change["table"] == "sale"} == {"insert", "update"}
    assert len(xmlstage.diff(2, db, limit=1).changes) == 1
    assert xmlstage.undo(2, db).loads == [2]
    assert query(db, SALES) == query(first_day, SALES)


def test_undo_replays_the_later_files(db, new_database):
    second_day = new_database()
    xmlstage.load("day2.xml", second_day, feed="feed.toml")
    with pytest.raises(xmlstage.UsageError, match="--replay"):
        xmlstage.undo(1, db)
    undone = xmlstage.undo(1, db, replay=True)
    assert undone.loads == [2, 1]
    assert [file.status for file in undone.replayed.files] == ["loaded"]
    assert query(db, SALES) == query(second_day, SALES)


def test_export_writes_the_main_tables(db):
    assert xmlstage.export("out", db).tables["sale"].inserted == 4
    assert sorted(pq.read_table("out/sale")["number"].to_pylist()) == [row[0] for row in query(db, SALES)]
    with pytest.raises(xmlstage.UsageError, match="--force"):
        xmlstage.export(Path("out"), db)
    xmlstage.export("out", db, name="orders", force=True)


def test_calls_read_and_write_a_bucket(folder, s3):
    with s3.open_output_stream("drop/calls/day 1.xml") as copy:
        copy.write(Path("day1.xml").read_bytes())
    assert xmlstage.read("s3://drop/calls/", feed="feed.toml")["sale"].num_rows == 3
    assert xmlstage.load("s3://drop/calls/day 1.xml", "a.db", feed="feed.toml").is_clean
    xmlstage.export("s3://drop/exported", "a.db")
    assert pq.read_table("drop/exported/sale", filesystem=s3).num_rows == 3
    with pytest.raises(xmlstage.UsageError, match="no-such-bucket"):
        xmlstage.check("s3://no-such-bucket/a.xml")
