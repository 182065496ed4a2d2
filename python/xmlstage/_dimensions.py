"""Has Spark remove the dimension rows that several tasks have written.

The rows are shuffled as Arrow data, so no value passes through one of Spark's own types.
"""

import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from xmlstage import _native
from xmlstage.errors import Error

if TYPE_CHECKING:
    from pyspark import SparkContext

# Of Parquet. A bucket is unpacked in an executor's memory.
_BUCKET_BYTES = 16 << 20

# The number of a file, that of a row group in it, and some of that group's rows.
_Piece = tuple[int, int, bytes]


def distinct(context: "SparkContext", files: list[str], folder: str) -> list[tuple[str, int]]:
    """Returns the new files, each with its number of rows. The names are paths or URLs."""
    bits = (sum(_native.file_size(file) for file in files) // _BUCKET_BYTES).bit_length()
    buckets = 1 << bits
    pieces = context.parallelize(list(enumerate(files)), len(files)).flatMap(lambda file: _split(*file, buckets))
    return pieces.groupByKey(buckets).map(lambda bucket: _write_first_rows(bucket[1], folder)).collect()


def _split(number: int, shared: str, buckets: int) -> Iterator[tuple[int, _Piece]]:
    """An id is part of a checksum, so its last bits spread the rows evenly."""
    with _local_copy(shared) as path, pq.ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            rows = file.read_row_group(group)
            bucket_of_row = pc.bit_wise_and(rows["_id"], pa.scalar(buckets - 1))
            for bucket in pc.unique(bucket_of_row):
                sink = pa.BufferOutputStream()
                with pa.ipc.new_stream(sink, rows.schema) as stream:
                    stream.write_table(rows.filter(pc.equal(bucket_of_row, bucket)))
                yield bucket.as_py(), (number, group, sink.getvalue().to_pybytes())


def _write_first_rows(pieces: Iterable[_Piece], folder: str) -> tuple[str, int]:
    rows = pa.concat_tables([pa.ipc.open_stream(piece).read_all() for _, _, piece in sorted(pieces)])
    ids = pc.unique(rows["_id"])
    if len(pc.unique(rows["_hash"])) != len(ids):
        raise Error("two different rows of a dimension would have one id")
    # Each attempt has a file of its own.
    shared = f"{folder}/{uuid.uuid4().hex}.part"
    first_rows = rows.take(pc.index_in(ids, value_set=rows["_id"].combine_chunks()))
    with tempfile.TemporaryDirectory(prefix="xmlstage-") as scratch:
        path = str(Path(scratch, "rows.parquet"))
        pq.write_table(first_rows, path, compression="zstd")
        _native.copy(path, shared)
    return shared, len(ids)


@contextmanager
def _local_copy(shared: str) -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="xmlstage-") as scratch:
        path = str(Path(scratch, "rows.parquet"))
        _native.copy(shared, path)
        yield path
