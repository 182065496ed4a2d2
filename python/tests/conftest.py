import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
import time
import uuid
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pyarrow.fs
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


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


# Made-up keys and an endpoint on loopback, so that nothing asks a metadata address or reaches a real store. They are
# set here, and not by a fixture, since Spark's executors inherit them.
for name in [name for name in os.environ if name.startswith("AWS_")]:
    del os.environ[name]
S3_PORT = free_port()
os.environ.update(
    AWS_ACCESS_KEY_ID="MADEUPKEY",
    AWS_SECRET_ACCESS_KEY="made-up-secret",
    AWS_REGION="us-east-1",
    AWS_ENDPOINT_URL=f"http://127.0.0.1:{S3_PORT}",
    AWS_EC2_METADATA_DISABLED="true",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
)


def leave_out(reason):
    (pytest.fail if "XMLSTAGE_TEST_ALL" in os.environ else pytest.skip)(reason)


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """A SeaweedFS server with the bucket `drop`, as pyarrow's file system."""
    if shutil.which("weed") is None:
        leave_out("weed is not on the PATH")
    place = tmp_path_factory.mktemp("s3")
    keys = {"accessKey": os.environ["AWS_ACCESS_KEY_ID"], "secretKey": os.environ["AWS_SECRET_ACCESS_KEY"]}
    owner = {"name": "owner", "credentials": [keys], "actions": ["Admin"]}
    (place / "s3.json").write_text(json.dumps({"identities": [owner]}))
    ports = [f"{part}.port{kind}" for part in ["master", "volume", "filer"] for kind in ["", ".grpc"]]
    command = (
        "weed server -ip=127.0.0.1 -ip.bind=127.0.0.1 -dir=. -master.peers=none -master.telemetry=false -volume.max=20 "
        "-master.volumeSizeLimitMB=256 -volume.minFreeSpace=0 -filer.localSocket=filer.sock -s3.localSocket=s3.sock "
        f"-s3 -s3.config=s3.json -s3.port={S3_PORT} -s3.port.iceberg=0"
    ).split() + [f"-{port}={free_port()}" for port in [*ports, "s3.port.grpc"]]
    files = pyarrow.fs.S3FileSystem(
        access_key=keys["accessKey"],
        secret_key=keys["secretKey"],
        region=os.environ["AWS_REGION"],
        endpoint_override=os.environ["AWS_ENDPOINT_URL"],
        allow_bucket_creation=True,
    )

    def is_ready():
        with suppress(OSError):
            files.create_dir("drop")
            with files.open_output_stream("drop/ready") as ready:
                ready.write(b"ready")
            return True

    with subprocess.Popen(command, cwd=place, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(is_ready)
            yield files
        finally:
            server.kill()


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
        leave_out(f"{variable} is not set")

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
