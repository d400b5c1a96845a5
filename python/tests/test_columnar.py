"""The command line on Parquet and Arrow files, as pyarrow, polars and pandas write them."""

import io
import random
import resource
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from commands import run
from programs import bits, kernel, noise


def ipc(new, rows=None, **options):
    def write(table, path):
        with new(str(path), table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
            writer.write_table(table, rows)

    return write


def parquet(**options):
    return lambda table, path: pq.write_table(table, path, **options)


WRITERS = {
    "snappy": parquet(),
    "zstd in groups": parquet(compression="zstd", row_group_size=77, data_page_version="2.0"),
    "gzip without statistics": parquet(compression="gzip", write_statistics=False, store_decimal_as_integer=True),
    "lz4": parquet(compression="lz4", use_dictionary=False, data_page_size=100),
    "file": ipc(pa.ipc.new_file, 77),
    "feather": ipc(pa.ipc.new_file, compression="lz4"),
    "stream": ipc(pa.ipc.new_stream, 77, compression="zstd"),
    "polars' parquet": lambda table, path: pl.from_arrow(table).write_parquet(path),
    "polars' file": lambda table, path: pl.from_arrow(table).write_ipc(path),
    "polars' stream": lambda table, path: pl.from_arrow(table).write_ipc_stream(path, compression="lz4"),
}
each_writer = pytest.mark.parametrize("write", WRITERS.values(), ids=WRITERS)
each_format = pytest.mark.parametrize("write", [WRITERS[name] for name in ["zstd in groups", "feather", "stream"]])

ROWS = 300
NULLS = (np.arange(ROWS) % 9 == 0) & (np.arange(ROWS) > 100)
TYPES = ["f8", "f4", "f2", "i8", "i4", "i2", "i1", "u8", "u4", "u2", "u1", "?"]
NUMBERS = {kind: (np.arange(ROWS) * 37 % 251 - 125 * (kind[0] != "u")).astype(kind) for kind in TYPES}
NUMBERS["u4"] += 2**31
DECIMALS = [Decimal(int(n)).scaleb(-2) for n in NUMBERS["i8"]]
# Columns that are not read still have a say in where the others lie.
TABLE = pa.table(
    {
        "text": [f"the name of the row {n}" for n in range(ROWS)],
        "view": pa.array([f"a string that is too long to inline, {n}" for n in range(ROWS)], pa.string_view()),
        "record": [{"a": n, "b": [n, None]} for n in range(ROWS)],
        "category": pa.array(["a", "b", "c"] * (ROWS // 3)).dictionary_encode(),
        "time": pa.array(range(ROWS), pa.timestamp("ns")),
        "nothing": pa.nulls(ROWS),
        **NUMBERS,
        **{f"{kind} with nulls": pa.array(array, mask=NULLS) for kind, array in NUMBERS.items()},
        "cents": pa.array(DECIMALS, pa.decimal128(5, 2)),
        "long cents": pa.array(DECIMALS, pa.decimal128(30, 2), mask=NULLS),
    }
)

COPY = """
def copy(x):
    out = x.copy()
    for i in range(len(x)):
        out[i] = x[i]
    return out
"""


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "copy.py").write_text(COPY)


def read(*arguments, **options):
    done = run("run", "copy.py", *arguments, "--out", "out.npy", "--target", "interp", **options)
    assert done.returncode == 0, done.stderr
    return np.load("out.npy")


def refused(*arguments, **options):
    done = run("run", *arguments, **options)
    assert done.returncode == 2 and done.stderr.startswith(b"error: "), done.stderr
    return done.stderr.decode()


def contents(path):
    with open(path, "rb") as file:
        return file.read()


@each_writer
def test_every_writers_table_is_a_matrix(write):
    write(TABLE.drop_columns(["record"]), "data")
    wanted = [np.asarray(column.cast(pa.float64())) for column in TABLE.columns[6:-2]]
    cents = np.array(list(map(float, DECIMALS)))
    wanted += [cents, np.where(NULLS, np.nan, cents)]
    np.testing.assert_array_equal(read("data", "--axis", "0", "--row-names", "5"), np.transpose(wanted))
    write(TABLE, "data")
    np.testing.assert_array_equal(read("data:I2 with nulls"), np.where(NULLS, np.nan, NUMBERS["i2"]))


@pytest.mark.parametrize("write", [WRITERS["snappy"], WRITERS["file"]])
def test_a_column_keeps_its_type(write):
    write(TABLE, "data")
    for place, (kind, array) in enumerate(NUMBERS.items(), 6):
        assert bits(read(f"data:{place}")) == bits(array.astype("f4") if kind == "f2" else array)
    assert read("data:f4 with nulls").dtype == np.float32
    assert b'22 nulls are read as NaN; the first is in row 108 of "f2' in run("run", "sum", "data:f2 with nulls").stderr


@each_format
def test_pipes_and_joined_files(write):
    write(TABLE, "data")
    wanted = np.where(NULLS, np.nan, NUMBERS["i4"])
    np.testing.assert_array_equal(read("-:i4 with nulls", input=contents("data")), wanted)
    np.testing.assert_array_equal(read("--in", "x=data:i4", "--in", "x=data:i4 with nulls"), [*NUMBERS["i4"], *wanted])
    product = f"S = {NUMBERS['i8'] @ NUMBERS['u1']}\n".encode()
    assert run("run", "dot", "-:i8", "-:u1", input=contents("data")).stdout == product
    with open("data", "rb") as file:
        assert run("run", "dot", "-:i8", "-:u1", stdin=file).stdout == product


@each_format
def test_integers_lose_no_digits(write):
    write(pa.table({"whole": [2**53, 1], "gaps": [None, 2**53 + 1], "ids": [Decimal(2**53), Decimal(1)]}), "data")
    assert run("run", "sum", "data:whole").stdout == run("run", "sum", "data:ids").stdout == b"S = 9007199254740993\n"
    assert '9007199254740993, in row 1 of "gaps"' in refused("amax", "data:gaps")
    assert 'row 0 of "gaps" is null' in refused("amax", "data:gaps", "--type", "i64")
    assert run("run", "amax", "data:gaps", "--type", "f64").stdout == b"M = 9007199254740992\n"


def test_a_late_null_in_a_stream_of_integers():
    ipc(pa.ipc.new_stream, 100_000)(
        pa.table({"n": pa.array(np.arange(10**6), mask=np.arange(10**6) == 900_000)}), "data"
    )
    assert 'row 900000 of "n" is null' in refused("amax", "-", input=contents("data"))
    assert run("run", "amax", "-", "--type", "f64", input=contents("data")).stdout == b"M = 999999\n"
    assert run("run", "amax", "data").stdout == b"M = 999999\n"


@pytest.mark.parametrize("write", [parquet(row_group_size=10**8), WRITERS["feather"], ipc(pa.ipc.new_stream)])
def test_one_large_group_streams_in_little_memory(write):
    x = np.tile(noise(1000, dtype=np.float64), 10_000)
    write(pa.table({"x": x}), "data")
    wanted = bits(kernel("variance")(x))

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (x.nbytes * 3 // 4,) * 2)

    done = run("run", "variance", "data", "--threads", "1", "--out", "/dev/stdout", preexec_fn=limit)
    assert done.returncode == 0 and bits(np.loadtxt(io.BytesIO(done.stdout))) == wanted, done.stderr


def test_the_index_of_pandas_is_no_column():
    frame = pd.DataFrame({"v": [1.5, 2.0]}, index=pd.Index([7, 9], name="id"))
    frame.to_parquet("data.parquet")
    frame.to_feather("data.feather")
    assert run("run", "sum", "data.parquet").stdout == run("run", "sum", "data.feather").stdout == b"S = 3.5\n"
    assert run("run", "sum", "data.parquet:id").stdout == b"S = 16\n"


@each_format
def test_mistakes(write):
    write(TABLE, "data")
    for column, cause in [("text", "text"), ("time", "dates"), ("record", "lists or records"), ("f9", '"record"')]:
        assert cause in refused("sum", f"data:{column}")
    assert "pick one as PATH:COLUMN" in refused("sum", "data")
    write(TABLE.select(["f8"])[:0], "data")
    assert b"no rows" in run("run", "sum", "data").stderr


@pytest.mark.parametrize("write", [WRITERS[name] for name in ["snappy", "file", "stream"]])
def test_damage_is_an_error_and_no_crash(write, tmp_path):
    write(TABLE.select(["text", "i4 with nulls"]), "data")
    whole, rng = contents("data"), random.Random(1)
    for length in (20, len(whole) // 2 + 1, len(whole) - 9):
        (tmp_path / "bad").write_bytes(whole[:length])
        assert "damaged or truncated" in refused("sum", "bad:1")
    for _ in range(15):
        (tmp_path / "bad").write_bytes(bytes(b if rng.random() > 0.003 else rng.randrange(256) for b in whole))
        done = run("run", "sum", "bad:1", "--target", "interp")
        assert done.returncode in (0, 2) and b"panicked" not in done.stderr, done.stderr
