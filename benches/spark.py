"""Times xmlstage.spark.convert beside Spark's own XML reader, both from the same files to Parquet.

It needs a release build of the package with Spark 4, and Java:

    pip install './python[spark]' && python benches/spark.py

It exits 1 if xmlstage is less than five times as fast.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from pyspark.sql import SparkSession

import xmlstage

TARGET = 5.0
XSD = Path(__file__).resolve().parents[1] / "schemas/orders.xsd"
ADDRESS = "struct<street: string, city: string, postalCode: string, country: string>"
LINE = "struct<_no: int, sku: string, quantity: int, price: struct<_VALUE: decimal(12,2), _currency: string>>"
# Given, so that Spark needs no pass to infer it.
SCHEMA = (
    "_number string, _placed timestamp, status string, customer struct<_code: string, name: string>, "
    f"shipTo {ADDRESS}, billTo {ADDRESS}, lines struct<line: array<{LINE}>>"
)


def order(number: int) -> str:
    customer = number * 7919 % 20_000
    address = (
        f"<street>{customer % 300} Harbour Road</street><city>Town {customer % 977}</city>"
        f"<postalCode>{10_000 + customer}</postalCode><country>GB</country>"
    )
    lines = "".join(
        f'<line no="{no}"><sku>S-{number * no % 5003}</sku><quantity>{1 + number * no % 40}</quantity>'
        f'<price currency="EUR">{number * no % 900}.{number % 100:02}</price></line>\n'
        for no in range(1, 2 + number % 7)
    )
    return (
        f'<order number="N-{number}" placed="2026-05-{1 + number % 28:02}T09:{number % 60:02}:00Z">'
        f'<status>open</status><customer code="C-{customer}"><name>Customer {customer}</name></customer>\n'
        f"<shipTo>{address}</shipTo>\n<billTo>{address}</billTo>\n<lines>{lines}</lines></order>\n"
    )


def write_files(folder: Path, files: int, orders: int) -> int:
    """Returns their size."""
    folder.mkdir()
    for file in range(files):
        body = "".join(order(file * orders + number) for number in range(orders))
        (folder / f"{file}.xml").write_text(f'<orders vendor="BENCH">\n{body}</orders>\n')
    return sum(path.stat().st_size for path in folder.iterdir())


def compare(spark: SparkSession, place: Path, files: int, orders: int, runs: int) -> float:
    """Returns how many times as fast xmlstage is."""
    inputs, out = place / f"in-{files}", place / "out"
    megabytes = write_files(inputs, files, orders) / 1e6

    def theirs() -> Path:
        rows = spark.read.format("xml").option("rowTag", "order").schema(SCHEMA).load(str(inputs))
        rows.write.parquet(str(out), compression="zstd")
        return out

    def ours() -> Path:
        xmlstage.spark.convert(spark, inputs, out, xsd=XSD)
        return out / "order"

    def timed(job: Callable[[], Path]) -> float:
        start = time.perf_counter()
        written = job()
        seconds = time.perf_counter() - start
        if spark.read.parquet(str(written)).where("status = 'open'").count() != files * orders:
            sys.exit(f"{job.__name__}: orders are missing")
        shutil.rmtree(out)
        return seconds

    # The first run of each warms the JVM and the workers.
    pairs = [(timed(theirs), timed(ours)) for _ in range(1 + runs)][1:]
    their_time, our_time = (statistics.median(times) for times in zip(*pairs, strict=True))
    print(
        f"{files} files, {megabytes:.0f} MB: Spark's reader {their_time:.1f} s, xmlstage {our_time:.1f} s "
        f"({megabytes / our_time:.0f} MB/s), {their_time / our_time:.1f} times as fast",
        flush=True,
    )
    return their_time / our_time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    runs = parser.parse_args().runs
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    builder = SparkSession.builder.master("local[*]").config("spark.driver.memory", "2g")
    spark = builder.config("spark.ui.enabled", "false").config("spark.ui.showConsoleProgress", "false").getOrCreate()
    with tempfile.TemporaryDirectory() as place:
        ratios = [compare(spark, Path(place), files, orders, runs) for files, orders in [(40, 10_000), (10_000, 10)]]
    sys.exit(min(ratios) < TARGET)


if __name__ == "__main__":
    main()
