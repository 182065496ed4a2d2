"""The docs' examples in Python and DuckDB."""

import re
import shlex
import subprocess
from decimal import Decimal
from pathlib import Path

import deltalake
import duckdb
import pytest

import xmlstage

from conftest import ROOT, query


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    for name in ["samples", "schemas"]:
        (tmp_path / name).symlink_to(ROOT / name)
    monkeypatch.chdir(tmp_path)


def first_block(page, language, containing=""):
    blocks = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    return next(block for block in blocks if containing in block)


@pytest.mark.parametrize("page", ["README.md", "docs/guides/python.md"])
def test_entries_are_read_into_pandas(page):
    names = {}
    exec(first_block(page, "python"), names)
    assert list(names["entries"]["amount"]) == [Decimal("238"), Decimal("-700.5"), Decimal("50.5")]


def test_orders_are_loaded():
    exec(first_block("docs/guides/python.md", "python"), {})
    assert query("orders.db", "SELECT count(*) FROM sales_order") == [(4,)]


@pytest.mark.parametrize("package", ["deltalake", "pyiceberg"])
def test_lakehouse_has_every_value_once_after_two_runs(package):
    names = {}
    for _ in range(2):
        exec(first_block("docs/guides/python.md", "python", f"import {package}"), names)
    for name, table in xmlstage.read("samples/camt", preset="camt").items():
        if package == "deltalake":
            stored = deltalake.DeltaTable(f"delta/{name}").to_pyarrow_table()
        else:
            stored = names["catalog"].load_table(f"bank.{name}").scan().to_arrow()
        assert stored.to_pylist() == table.to_pylist()


def test_readme_can_be_followed_with_the_installed_command():
    scripts = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    for script in scripts:
        if "cargo" not in script:
            subprocess.run(["sh", "-ec", script], check=True)
    with duckdb.connect() as lake:
        lake.execute(Path("lake/_views.sql").read_text())
        assert lake.sql(first_block("README.md", "sql", "DuckDB")).fetchall() == [("Light", 2), ("Salts", 1)]
    assert query("star.db", first_block("README.md", "sql", "'N-2'")) == [(0.4,)]


def test_duckdb_sums_the_converted_orders():
    page = "docs/guides/parquet.md"
    subprocess.run(shlex.split(first_block(page, "sh")), check=True)
    with duckdb.connect() as lake:
        lake.execute(Path("lake/_views.sql").read_text())
        totals = dict(lake.sql(first_block(page, "sql")).fetchall())
    assert totals["A-1001"] == Decimal("99.80")
