"""A SQLite database that the calling process has open too."""

import gzip
import os
import runpy
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

import xmlstage

from conftest import in_another_process, query, wait_until

pytestmark = pytest.mark.usefixtures("folder")


def load(number, db="a.db", **keys):
    Path(f"{number}.xml").write_text(f'<r><p n="{number}"/></r>')
    return xmlstage.load(f"{number}.xml", db=db, **keys)


def command(*arguments):
    """As a notebook's `%run -m xmlstage` does."""
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as caught:
        patch.setattr(sys, "argv", ["xmlstage", *arguments])
        runpy.run_module("xmlstage", run_name="__main__")
    return caught.value.code


def children(parent):
    listing = subprocess.run(["ps", "-Aww", "-o", "pid=,ppid=,args="], capture_output=True, text=True).stdout
    rows = [line.split() for line in listing.splitlines() if "_child.serve" in line]
    return [int(row[0]) for row in rows if row[-1] == str(parent)]


@pytest.fixture
def endless_file():
    Path("big.xml.gz").write_bytes(gzip.compress(b"<r>") + gzip.compress(b"<p n='1'/>" * 100_000) * 2000)
    return "big.xml.gz"


@pytest.mark.parametrize("mode", ["WAL", "DELETE", "TRUNCATE", "PERSIST"])
@pytest.mark.parametrize("url", ["a.db", "sqlite:a.db", Path("a.db")])
def test_loads_and_edits_through_sqlite3_are_all_kept(mode, url):
    with closing(sqlite3.connect("a.db")) as db:
        db.executescript(f"PRAGMA journal_mode = {mode}; CREATE TABLE mine (n)")
        load(1, url)
        db.execute("SELECT n FROM p").fetchall()
        load(2, url)
        with db:
            db.execute("UPDATE p SET n = 'edited' WHERE n = '1'")
        load(3, url)
        assert db.execute("SELECT n FROM p ORDER BY _id").fetchall() == [("edited",), ("2",), ("3",)]
    assert in_another_process("a.db", "SELECT n FROM p ORDER BY _id") == "[('edited',), ('2',), ('3',)]"
    assert in_another_process("a.db", "PRAGMA integrity_check") == "[('ok',)]"


CALLS = {
    "load": lambda: load(2).is_clean,
    "dry run": lambda: load(2, dry_run=True).is_clean,
    "check of the database": lambda: not xmlstage.check(["a.db", "a.db-shm", "a.db-wal", "a.db"]).is_clean,
    "convert of the folder": lambda: not xmlstage.convert(".", "out", include="a.*").is_clean,
    "status": lambda: command("status", "--db", "a.db") == 0,
    "export": lambda: command("export", "--db", "a.db", "--out", "out") == 0,
    "diff": lambda: command("diff", "1", "--db", "a.db") == 0,
    "undo": lambda: command("undo", "1", "--db", "a.db") == 0,
    "sync": lambda: command("sync", "--feed", "sync.toml", "--source", "a.db", "--db", "b.db") == 0,
}


@pytest.mark.parametrize("call", CALLS)
def test_call_leaves_the_locks_of_an_open_connection(call):
    load(1)
    Path("sync.toml").write_text("[tables.copy]\nsource_query = 'SELECT n FROM p'\nmode = 'replace'")
    with closing(sqlite3.connect("a.db")) as db:
        db.execute("SELECT n FROM p").fetchall()
        assert CALLS[call]()
        # Only the last connection may leave WAL mode.
        assert "locked" in in_another_process("a.db", "PRAGMA journal_mode = DELETE")


def test_threads_load_and_write_side_by_side():
    load(0)
    query("a.db", "CREATE TABLE mine (n)")

    def work(number):
        with closing(sqlite3.connect("a.db", timeout=120, isolation_level=None)) as db:
            db.execute("INSERT INTO mine VALUES (?)", [number])
            assert load(number).is_clean
            db.execute("INSERT INTO mine VALUES (?)", [number])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(1, 9)))
    assert query("a.db", "SELECT count(*), (SELECT count(*) FROM mine) FROM p") == [(9, 16)]
    assert query("a.db", "PRAGMA integrity_check") == [("ok",)]


def test_errors_and_warnings_reach_the_caller(caplog, capfd):
    with pytest.raises(xmlstage.UsageError, match="xds"):
        load(1, xds="a")
    with pytest.raises(xmlstage.TransientError, match="cannot open"):
        load(1, "no/folder/a.db")
    load(1, "a.duckdb")
    assert [record.name for record in caplog.records if "SQLite" in record.message] == ["xmlstage"]
    assert capfd.readouterr() == ("", "")


def test_modules_in_the_working_folder_are_not_imported(monkeypatch):
    for name in ["xmlstage.py", "queue.py"]:
        Path(name).write_text("raise SystemExit(9)")
    monkeypatch.setenv("PYTHONPATH", ".")
    assert load(1).is_clean


def test_pipes_are_inputs():
    reader, writer = os.pipe()
    with open(reader, "rb"):
        with open(writer, "wb") as pipe:
            pipe.write(b'<r><p n="1"/></r>')
        assert xmlstage.load(f"/dev/fd/{reader}", "a.db").is_clean
    script = "import xmlstage; xmlstage.load('-', 'a.db')"
    subprocess.run([sys.executable, "-c", script], input=b'<r><p n="2"/></r>', check=True)
    assert query("a.db", "SELECT n FROM p ORDER BY _id") == [("1",), ("2",)]


def test_ctrl_c_stops_a_load_and_its_process(endless_file, press_ctrl_c_when):
    press_ctrl_c_when(Path("a.db").exists)
    with pytest.raises(KeyboardInterrupt):
        xmlstage.load(endless_file, "a.db")
    assert children(os.getpid()) == []
    assert load(1).is_clean
    assert query("a.db", "SELECT n FROM p") == [("1",)]


def test_killed_child_is_a_transient_error(endless_file):
    with ThreadPoolExecutor() as pool:
        loading = pool.submit(xmlstage.load, endless_file, "a.db")
        wait_until(Path("a.db").exists)
        [child] = children(os.getpid())
        os.kill(child, signal.SIGKILL)
        with pytest.raises(xmlstage.TransientError, match="signal 9"):
            loading.result()


def test_child_does_not_outlive_a_killed_caller(endless_file):
    with subprocess.Popen(
        [sys.executable, "-c", f"import xmlstage; xmlstage.load('{endless_file}', 'a.db')"]
    ) as caller:
        wait_until(Path("a.db").exists)
        assert len(children(caller.pid)) == 1
        caller.kill()
    wait_until(lambda: children(caller.pid) == [])
