import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
import uuid
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

ROOT = Path(__file__).resolve().parents[2]

FEED = """
xsd = "orders.xsd"

[tables.address]
from = ["/orders/order/shipTo", "/orders/order/billTo"]
mode = "dimension"

[tables.sale]
from = "/orders/order"
mode = "upsert"
key = "number"
columns = { number = "@number", placed = "@placed", status = "status", ship_to = { ref = "address", at = "shipTo" } }

[tables.line]
from = "/orders/order/lines/line"
parent = "sale"
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with the sample orders, their XSD and a feed."""
    for path in ["samples/orders/day1.xml", "samples/orders/day2.xml", "schemas/orders.xsd"]:
        (tmp_path / Path(path).name).write_bytes((ROOT / path).read_bytes())
    (tmp_path / "feed.toml").write_text(FEED)
    (tmp_path / "bad.xml").write_bytes((tmp_path / "day1.xml").read_bytes().replace(b"22.50", b"dear"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("XMLSTAGE_DB", raising=False)
    return tmp_path


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def press_ctrl_c_when():
    """Interrupts the main thread once a condition holds."""

    def press(condition):
        wait_until(condition)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    # A shell starts a background job with SIGINT ignored, and Python then installs no handler.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda condition: threading.Thread(target=press, args=[condition], daemon=True).start()
    signal.signal(signal.SIGINT, inherited)


def query(url, sql):
    if url.startswith("postgres"):
        import psycopg

        connection = psycopg.connect(url, autocommit=True)
    elif url.startswith("mysql"):
        import pymysql

        own = urlsplit(url)
        connection = pymysql.connect(
            host=own.hostname,
            port=own.port or 3306,
            user=own.username,
            password=unquote(own.password or ""),
            database=own.path[1:] or None,
            autocommit=True,
        )
    else:
        connection = sqlite3.connect(url)
    with closing(connection):
        cursor = connection.cursor()
        cursor.execute(sql)
        return [tuple(row) for row in cursor.fetchall()] if cursor.description else []


def in_another_process(path, sql):
    """What a query prints, or its error. Only another process can tell which locks this one holds."""
    script = "import sqlite3, sys; print(sqlite3.connect(sys.argv[1], timeout=0).execute(sys.argv[2]).fetchall())"
    done = subprocess.run([sys.executable, "-c", script, path, sql], capture_output=True, text=True)
    return (done.stdout or done.stderr).splitlines()[-1]


@pytest.fixture(params=["SQLITE", "POSTGRES", "MYSQL"])
def new_database(request, tmp_path):
    """Makes empty databases, on the servers that the Rust tests use."""
    variable = f"XMLSTAGE_TEST_{request.param}"
    server, names = os.environ.get(variable), []
    if request.param != "SQLITE" and server is None:
        (pytest.fail if "XMLSTAGE_TEST_ALL" in os.environ else pytest.skip)(f"{variable} is not set")

    def make():
        name = f"xmlstage_test_{uuid.uuid4().hex}"
        if server is None:
            return str(tmp_path / name)
        query(server, f"CREATE DATABASE {name}")
        names.append(name)
        return urlsplit(server)._replace(path=f"/{name}").geturl()

    yield make
    for name in names:
        query(server, f"DROP DATABASE {name}")
