"""What goes into a job from Python, and what comes out."""

import datetime as dt
import gc
import weakref
from decimal import Decimal
from unittest import mock

from support import READINGS, PackageTest, cleave, require

require("numpy", "pandas", "polars", "pyarrow")

import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402
import polars as pl  # noqa: E402
import pyarrow as pa  # noqa: E402

EVERY_TYPE = cleave.Program("""
    input rows { flag: bool?, small: i32?, large: i64?, real: f64?, text: str?, at: time?, took: duration?,
                 price: decimal(2)?, box: f64[2, 1]? }
    output rows""")
VALUES = {"flag": [True, None], "small": [-2**31, None], "large": [2**63 - 1, None], "real": [0.1, None],
          "text": ["é\0", None], "at": [dt.datetime(1969, 7, 20, 20, 17, 40, 5, dt.UTC), None],
          "took": [-dt.timedelta(seconds=90.5), None], "price": [Decimal("-1234567890123456.70"), None],
          "box": [[[1.5], [-2.0]], None]}


def echoed(fields: str, rows: object) -> cleave.Table:
    return cleave.run(cleave.Program(f"input rows {{ {fields} }}  output rows"), {"rows": rows}, shards=1)["rows"]


def column(kind: str, values: object) -> list[object]:
    return echoed(f"x: {kind}", {"x": values}).to_dict()["x"]


class Inputs(PackageTest):
    def test_a_column_that_no_field_takes_is_not_converted(self) -> None:
        columns = {"odd": [object(), 1], "V 1": [3, 4], "v 0": [1, 2], "Name": ["a", "b"]}
        for frame in columns, pd.DataFrame(columns), pl.DataFrame(columns | {"odd": [object(), object()]}):
            with self.subTest(type(frame)):
                self.assertEqual(echoed("name: str, v: i64[2]", frame).to_dict(),
                                 {"name": ["a", "b"], "v": [[1, 3], [2, 4]]})

    def test_every_library_gives_and_takes_a_table(self) -> None:
        frames = [READINGS, pl.DataFrame(READINGS), pa.table(READINGS), pa.table(READINGS).to_reader(),
                  pd.DataFrame(READINGS).astype({"station": "category"}), pd.DataFrame(READINGS).set_index("station"),
                  pd.DataFrame(READINGS | {"unread": [{"a": 1}, {}, None, {}]}),
                  {"station": pl.Series(READINGS["station"]), "temp": pa.array(READINGS["temp"])},
                  {"station": np.array(READINGS["station"]), "temp": pd.Series(READINGS["temp"])}]
        expected = {"station": ["a", "b"], "n": [2, 1], "peak": [31.5, 26.0]}
        for number, frame in enumerate(frames):
            with self.subTest(number):
                table = cleave.run("summary.clv", {"readings": frame}, shards=1 + number % 2)["summary"]
                self.assertEqual(table.to_dict(), expected)
        self.assertEqual(pl.DataFrame(table).to_dict(as_series=False), expected)
        self.assertEqual(pd.DataFrame.from_arrow(table).to_dict("list"), expected)
        self.assertEqual(pa.schema(table).names, list(expected))
        self.assertEqual((len(table), table.types), (2, {"station": "str", "n": "i64", "peak": "f64?"}))
        taken = pa.table(table)
        del table
        self.assertEqual(taken.to_pydict(), expected)

    def test_pandas_needs_no_pyarrow(self) -> None:
        with mock.patch.object(pd.Series, "__arrow_c_stream__", side_effect=ImportError):
            frame = pd.DataFrame({name: values for name, values in VALUES.items() if name in ("real", "text", "at")})
            rows = echoed("real: f64?, text: str?, at: time?, n: i64", frame.assign(n=[1, 2])).to_dict()
        self.assertEqual(rows, {name: VALUES[name] for name in frame} | {"n": [1, 2]})

    def test_every_type_survives_as_lists_and_as_a_table(self) -> None:
        table = cleave.run(EVERY_TYPE, {"rows": VALUES}, shards=2)["rows"]
        self.assertEqual(repr(table.to_dict()), repr(VALUES))
        self.assertEqual(pa.table(table).to_pydict(), VALUES)
        self.assertEqual(cleave.run(EVERY_TYPE, {"rows": table})["rows"].to_dict(), VALUES)
        empty = {name: [] for name in VALUES}
        self.assertEqual(cleave.run(EVERY_TYPE, {"rows": empty})["rows"].to_dict(), empty)

    def test_other_scalars(self) -> None:
        midnight = dt.datetime(2024, 2, 29, tzinfo=dt.UTC)
        times = [dt.date(2024, 2, 29), dt.datetime(2024, 2, 29), pd.Timestamp("2024-02-29T01:00+01:00"),
                 np.datetime64("2024-02-29", "ns"), pd.NaT, np.datetime64("NaT", "s"), pd.NA]
        self.assertEqual(column("time?", times), [midnight] * 4 + [None] * 3)
        self.assertEqual(column("f64", (np.float32(0.5), np.int8(3), 4)), [0.5, 3.0, 4.0])
        self.assertEqual(column("decimal(1)", iter([Decimal("1E+2"), Decimal("0.500")])), [100, Decimal("0.5")])

    def test_arrays_of_any_layout(self) -> None:
        stack = np.arange(24.0).reshape(4, 3, 2)
        for array in (stack, stack[::-2, ::-1], np.asfortranarray(stack), stack.astype(">f8"), stack[:0],
                      np.broadcast_to(stack[1], (3, 3, 2))):
            with self.subTest(array.strides):
                self.assertEqual(echoed("a: f64[3, 2]", array).to_dict(), {"a": array.tolist()})
                self.assertEqual(column("f64[3, 2]", array), array.tolist())
        self.assertEqual(column("f64[3, 2]", list(stack)), stack.tolist())
        self.assertEqual(column("i64?", np.ma.array([1, 2], mask=[True, False])), [None, 2])
        self.assertEqual(column("str", np.array(["a", "é"], np.dtypes.StringDType())), ["a", "é"])
        records = np.array([(1, 0.5), (2, 1.5)], [("id", "i1"), ("x", "f8")])
        self.assertEqual(echoed("x: f64, id: i64", records).to_dict(), {"x": [0.5, 1.5], "id": [1, 2]})

    def test_an_array_is_let_go(self) -> None:
        array = np.arange(3)
        held = weakref.ref(array)
        table = echoed("x: i64", array)
        del array
        gc.collect()
        self.assertIsNone(held())
        self.assertEqual(table.to_dict(), {"x": [0, 1, 2]})

    def test_a_wrong_column_is_named(self) -> None:
        endless: list[object] = []
        endless.append(endless)
        for temps, cause in ((["warm"], "f64"), ([2**64], "64 bits"), ([{}], "`dict`"), (["\ud800"], "surrogate"),
                             (endless, "nested"), ([Decimal("NaN")], "NaN"), ([dt.timedelta.max], "duration"),
                             (1.5, "`float`"), ("1", "`str`"), (np.float64(1), "one value"), ([1.0, 2.0], "2"),
                             (np.array([1j]), "")):
            with self.subTest(cause):
                message = self.refusal(cleave.Error, "summary.clv", {"readings": {"station": ["a"], "temp": temps}})
                self.assertRegex(message, f"temp(?s:.*){cause}")
                self.assertIn("readings", message)
        self.assertIn("temp", self.refusal(cleave.Error, "summary.clv", {"readings": pl.DataFrame({"station": ["a"]})}))
        for rows in ([{"station": "a"}], np.ma.array([1], mask=[True]), None):
            self.assertIn("`readings`", self.refusal(cleave.BadCall, "summary.clv", {"readings": rows}))


class Showing(PackageTest):
    def test_a_table_shows_its_ends(self) -> None:
        table = echoed("n: i64, text: str?", {"n": range(1000), "text": ["a\nb", *[None] * 999]})
        self.assertEqual([line.split() for line in repr(table).splitlines()[1:]],
                         [["n", "text"], ["i64", "str?"], ["0", r"a\nb"], *([str(n), "null"] for n in range(1, 5)),
                          ["…", "…"], *([str(n), "null"] for n in range(995, 1000))])
        self.assertIn("<caption>1,000 rows, 2 columns</caption>", table._repr_html_())

    def test_a_page_is_escaped_and_bounded(self) -> None:
        rows = {f"<i>{n}": ["<b>" + "&" * 10000] * 20 for n in range(40)}
        page = echoed(", ".join(f"`{name}`: str" for name in rows), rows)._repr_html_()
        self.assertIn("<th>&lt;i&gt;0</th>", page)
        self.assertIn("<td>&lt;b&gt;&amp;", page)
        self.assertNotRegex(page, "<[bi]>|&gt;30")
        self.assertLess(len(page), 100_000)
