"""The other half of a test in kinds.rs: checks the files in the working folder, and writes the same values anew."""

import datetime

import polars as pl
import pyarrow as pa
from pyarrow import feather


def numbered(*values: object) -> dict[str, object]:
    return {f"_{n}": value for n, value in enumerate(values)}


FIRST = {
    "integers": numbered(255, -128, 65535, -2, 3, -4, 2**64 - 1, -(2**63), 5, -6),
    "floats": numbered(0.5, -3.0, 0.25, 0.1),
    "flag": True,
    "letter": ord("語"),
    "name": "héllo",
    "id": 7,
    "count": 1,
    "bytes": [1, 2, 3],
    "rows": [[1, -2], [], [3]],
    "matrix": [[1.0, 2.0], [3.0, 4.0]],
    "shared": [8, 9],
    "boxed": numbered(True, "box"),
    "maybe": -1,
    "twice": {"value": None},
    "suit": "Hearts",
    "trumps": {"value": "Clubs"},
    "shape": {"radius": 1.5},
    "shapes": [{"value": numbered([[0.0, 1.0]])}, None, {"value": {}}],
    "result": numbered("no"),
    "scores": [("a", 1.0), ("b", 2.0)],
    "cells": [([-1, 2], ["Clubs"]), ([1, 0], [])],
    "sparse": [({"value": None}, True), ({"value": 0}, False)],
    "set": [-5, 4],
    "ordered": [(9, 1), (2, 2), (5, 3)],
    "span": {"start": 2, "end": 5},
    "time": {"secs": 3, "nanos": 4},
    "grid": [[1, 2, 3], [4, 5, 6]],
    "network": {
        "nodes": [{"weight": 0, "edges": [0]}, {"weight": 0, "edges": [0, 1]}],
        "edges": [{"source": 0, "target": 1, "weight": 0.5}, {"source": 1, "target": 1, "weight": 2.0}],
    },
}
SECOND = FIRST | {
    "flag": False, "name": "", "rows": [], "boxed": None, "maybe": None, "twice": None, "suit": "Clubs",
    "trumps": None, "shape": {}, "result": numbered(1), "scores": [], "grid": [[], []],
}

saved = feather.read_table("saved.arrow")
saved.validate(full=True)
assert saved.to_pylist() == [FIRST, SECOND], saved.to_pylist()
assert saved.schema.metadata == {b"usm.format": b"1"}
assert [field.name for field in saved["shape"].type] == ["Dot", "Disc", "Path"]
assert saved["shape"].chunk(0).type_codes.to_pylist() == [1, 0]
empty = feather.read_table("empty.arrow")
assert empty.num_rows == 0 and empty.schema == saved.schema


def values(name: str) -> list:
    return [FIRST[name], SECOND[name]]


def dense(codes: list[int], offsets: list[int], **variants: object) -> pa.Array:
    children = [pa.array(variant) for variant in variants.values()]
    return pa.UnionArray.from_dense(pa.array(codes, pa.int8()), pa.array(offsets, pa.int32()), children, list(variants))


def backwards(name: str, key: pa.DataType, value: pa.DataType) -> pa.Array:
    return pa.array([entries[::-1] for entries in values(name)], pa.map_(key, value))


# Each column has the type that pyarrow infers, where it can infer one.
shapes = dense([0, 1, 2] * 2, [0, 0, 0, 1, 1, 1], Path=[[[0, 1]]] * 2, Disc=pa.nulls(2, pa.float32()), Dot=[{}] * 2)
columns = {
    "integers": pa.array(values("integers"), saved["integers"].type),
    "bytes": [b"\1\2\3"] * 2,
    "trumps": pa.array(["Clubs", None]).dictionary_encode(),
    "shape": dense([0, 1], [0, 0], Disc=[{"radius": 1.5}], Dot=[None]),
    "shapes": pa.ListArray.from_arrays([0, 3, 6], shapes),
    "result": pa.UnionArray.from_sparse(pa.array([1, 0], pa.int8()), [pa.array([0, 1]), pa.array(["no", ""])], ["Ok", "Err"]),
    "scores": backwards("scores", pa.string(), pa.float64()),
    "cells": backwards("cells", pa.list_(pa.int64()), pa.list_(pa.string())),
    "sparse": backwards("sparse", pa.struct({"value": pa.int64()}), pa.bool_()),
    "ordered": pa.array(values("ordered"), pa.map_(pa.int64(), pa.int64())),
    "set": [[4, -5]] * 2,
    "extra": [datetime.date.min] * 2,
}
table = pa.table({name: values(name) for name in reversed(FIRST)} | columns)
feather.write_feather(table, "feather")
feather.write_feather(table, "zstd", compression="zstd")
for name, new in [("file", pa.ipc.new_file), ("stream", pa.ipc.new_stream)]:
    with new(name, table.schema) as writer:
        writer.write_table(table)

frame = pl.DataFrame({
    "suit": pl.Series(["Hearts", "Clubs"], dtype=pl.Categorical),
    "name": ["a name of some length", None],
    "rows": [[[1], []], []],
    "day": [datetime.date(1970, 1, 2), datetime.date(1971, 1, 1)],
})
frame.write_ipc("polars-file")
frame.write_ipc_stream("polars-stream")
