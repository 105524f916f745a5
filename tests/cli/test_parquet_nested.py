"""Parquet's lists, maps and structs as JSON and as arrays, wide tables, and what `cleave schema` makes of them."""

from __future__ import annotations

import json
from typing import Any

from peers import PeerTest


class Nested(PeerTest):
    def copy(self, fields: str, source: str, options: str = "") -> list[Any]:
        self.write("copy.clv", f"input rows {{ {fields} }}\noutput rows")
        status, out, err = self.cleave(f"run copy.clv --in {source} --out -?format=jsonl {options}")
        self.assertEqual(status, 0, err)
        return [json.loads(line) for line in out.splitlines()]

    def refusal(self, fields: str, source: str) -> str:
        self.write("copy.clv", f"input rows {{ {fields} }}\noutput rows")
        status, _, err = self.cleave(f"run copy.clv --in {source}")
        self.assertEqual(status, 1, err)
        return err

    def test_random_records_are_the_json_that_pyarrow_finds(self) -> None:
        expected = self.python(r"""
            import random
            rng = random.Random(1)
            def kind(depth):
                choice = rng.randrange(0 if depth < 3 else 3, 3 if depth == 0 else 7)
                if choice == 0: return pa.list_(kind(depth + 1))
                if choice == 1: return pa.struct({f'm"{n}': kind(depth + 1) for n in range(rng.randint(1, 3))})
                if choice == 2: return pa.map_(rng.choice([pa.string(), pa.int32()]), kind(depth + 1))
                return [pa.int64(), pa.string(), pa.bool_(), pa.float64()][choice - 3]
            def value(of, nulls=0.15):
                if rng.random() < nulls: return None
                if pa.types.is_map(of):
                    return list({value(of.key_type, 0): value(of.item_type) for _ in range(rng.randrange(3))}.items())
                if pa.types.is_list(of): return [value(of.value_type) for _ in range(rng.randrange(4))]
                if pa.types.is_struct(of): return {field.name: value(field.type) for field in of}
                if pa.types.is_string(of): return rng.choice(["", 'é"\n', "a text that is not short"])
                return rng.random() < 0.5 if pa.types.is_boolean(of) else rng.randrange(-9, 99)
            kinds = [kind(0) for _ in range(20)]
            table = pa.table({f"c{n}": pa.array([value(of) for _ in range(200)], of) for n, of in enumerate(kinds)})
            for version in "12":
                pq.write_table(table, f"{version}.parquet", data_page_version=f"{version}.0", row_group_size=150,
                               data_page_size=40, write_batch_size=7, use_dictionary=version == "1")
            def spelt(v): return None if v is None else json.dumps(v, separators=(",", ":"), ensure_ascii=False)
            rows = table.to_pylist(maps_as_pydicts="strict")
            print(json.dumps([{name: spelt(v) for name, v in row.items()} for row in rows]))""")
        fields = ", ".join(f"c{n}: str?" for n in range(20))
        self.assertEqual(self.copy(fields, "1.parquet", "--shards 1"), expected)
        self.assertEqual(self.copy(fields, "2.parquet", "--shards 3 --batch 37"), expected)

    def test_lists_and_numbered_columns_are_arrays(self) -> None:
        self.python("""
            pq.write_table(pa.table({
                "v": [[1, 2], None, [], [3], [4, None], [5, 2 ** 40], [6, 7, 8], [9, 10]],
                "m": [[[n, n + 1, n + 2], [0.5, 0, -1]] for n in range(8)],
                "x_1": [1, None, None, 4, 5, 6, 7, 8], "x_2": [0, None, 0, 0, 0, 0, 2 ** 40, 0],
                "left": range(8), "right": range(1, 9),
                "user": [{"box": [n, -n]} if n else None for n in range(8)]}), "in.parquet")""")

        def column(field: str, options: str = "bad=skip") -> list[Any]:
            rows = self.copy(field, f"in.parquet?{options}", "--shards 2 --batch 3")
            return [value for row in rows for value in row.values()]

        self.assertEqual(column("v: i32[2]?"), [[1, 2], None, [9, 10]])
        self.assertEqual(column("v: i64[2]"), [[1, 2], [5, 2 ** 40], [9, 10]])
        self.assertEqual(column("v: i64[0]"), [[]])
        self.assertEqual(column("m: f64[2, 3]"), [[[n, n + 1, n + 2], [0.5, 0, -1]] for n in range(8)])
        self.assertEqual(column("m: f64[3, 2]"), [])
        self.assertEqual(column("`user.box`: i64[2]?"), [None] + [[n, -n] for n in range(1, 8)])
        self.assertEqual(column("x: i32[2]?"), [[1, 0], None, [4, 0], [5, 0], [6, 0], [8, 0]])
        self.assertEqual(column("p: i64[2]", "p=left..right"), [[n, n + 1] for n in range(8)])
        self.assertRegex(self.refusal("v: i64[2]?", "in.parquet"), r"in.parquet:3: .*`v`.* length 0 .* i64\[2\]")
        self.assertRegex(self.refusal("x: i64[2]", "in.parquet"), r'in.parquet:2: .*`x`, in column "x_1"')
        self.assertRegex(self.refusal("m: f64[6]", "in.parquet"), r"in.parquet: .*`m`.* 2 deep")

    def test_schema_declares_what_the_files_hold(self) -> None:
        self.python("""
            import os
            os.mkdir("lake")
            def write(name, **more):
                pq.write_table(pa.table({
                    "Order No": pa.array([1, 2], pa.int32()), "price": [decimal.Decimal("1.50")] * 2,
                    "day": [datetime.date(2024, 2, 29), None], "user": [{"age": 41, "home": {"zip": "x"}}] * 2,
                    "box": [[[1.5], [2]]] * 2, "ragged": [[1], [1, 2]], "tags": [["a"]] * 2, "raw": [b"\\xff"] * 2,
                    "vast": [decimal.Decimal(10) ** 30] * 2, **more}), f"lake/{name}.parquet",
                    write_statistics=name == "a")
            write("a", n=pa.array([1, 2], pa.int8()), pair=[[1, 2], None], only=[True, False])
            write("b", n=[1, 2], pair=[[1, 2], [3, 4]], price=[decimal.Decimal("0.125")] * 2)""")
        status, out, err = self.cleave("schema lake")
        self.assertEqual(status, 0, err)
        self.assertEqual([line.strip() for line in out.splitlines()], [
            '# Column "raw" is left out, since it holds bytes that no type takes.',
            "input lake {", "Order_No: i32,", "price: decimal(3),", "day: time?,", "`user.age`: i64,",
            "`user.home.zip`: str,", "box: f64[2, 1],", "ragged: str,", "tags: str,", "vast: f64,", "n: i64,",
            "pair: i64[2]?,", "only: bool?,", '} from "lake"'])
        self.write("lake.clv", out + "output n = lake | group { n = count() }")
        self.assertEqual(self.cleave("run lake.clv"), (0, "n\n4\n", ""))
