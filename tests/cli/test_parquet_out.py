"""Parquet outputs, as pyarrow, Polars and DuckDB read them."""

import os
import subprocess

from peers import PeerTest

# Each column is one whose values suit another encoding, or lie at the edge of its type.
COLUMNS = {
    "serial": ("i", "i"),
    "few": ("i32(i * i % 7 * 100000)", "i * i % 7 * 100000"),
    "runs": ("i // 500", "i // 500"),
    "noisy": ("i * i * 7919 % 1000003", "i * i * 7919 % 1000003"),
    "wide": ("if i % 3 == 0 then 9223372036854775807 - i else -9223372036854775807 + i * i",
             "2**63 - 1 - i if i % 3 == 0 else -2**63 + 1 + i * i"),
    "narrow": ("i32(if i % 3 == 0 then 2147483647 - i else -2147483648 + i * i)",
               "2**31 - 1 - i if i % 3 == 0 else -2**31 + i * i"),
    "flag": ("if i % 5 == 0 then null else i % 3 == 0", "None if i % 5 == 0 else i % 3 == 0"),
    "ratio": ("if i % 11 == 0 then null else i / 7", "None if i % 11 == 0 else i / 7"),
    "single": ("f32(i % 64) / 4", "i % 64 / 4"),
    "smooth": ("f32(i) / 4", "i / 4"),
    "shop": ('if i % 4 == 0 then null else "Zürich, north side " + str(i % 9)',
             'None if i % 4 == 0 else f"Zürich, north side {i % 9}"'),
    "note": ('if i % 2 == 0 then str(i) else "a long note on row " + str(i)',
             'f"a long note on row {i}" if i % 2 else str(i)'),
    "absent": ("if i < 0 then i else null", "None"),
    "pair": ("if i % 6 == 0 then null else [i, -i]", "None if i % 6 == 0 else [i, -i]"),
    "grid": ("[[i / 2, 1.0, 2.0], [3.0, 4.0, 5.0]]", "[[i / 2, 1, 2], [3, 4, 5]]"),
    "bits": ("[i % 2 == 0, true, false]", "[i % 2 == 0, True, False]"),
}
READERS = """
import polars
def read_by_all(name):
    tables = [pq.read_table(name, page_checksum_verification=True), polars.read_parquet(name).to_arrow(),
              pq.read_table("duckdb-" + name)]
    for table in tables:
        table.validate(full=True)
    return [table.to_pydict() for table in tables]
"""


class ParquetOut(PeerTest):
    def run_job(self, line: str) -> None:
        self.assertEqual(self.cleave(f"run {line}"), (0, "", ""))

    def copy_with_duckdb(self, *names: str) -> None:
        self.duckdb("".join(f"copy (from '{name}') to 'duckdb-{name}';" for name in names))

    def test_every_encoding_is_read_alike(self) -> None:
        made = ", ".join(f"{name} = {ours}" for name, (ours, _) in COLUMNS.items())
        self.write("all.clv", f"param N = 3001\noutput o = range i in 0..N | select {{ {made} }}\n")
        counts = [0, 1, 130, 3001]
        for count in counts:
            self.run_job(f"all.clv --set N={count} --out {count}.parquet --reference")
        self.copy_with_duckdb(*(f"{count}.parquet" for count in counts))
        expected = ", ".join(f"'{name}': [{theirs} for i in range(count)]" for name, (_, theirs) in COLUMNS.items())
        encodings = self.python(READERS + f"""
for count in {counts}:
    expected = {{{expected}}}
    for reader, columns in enumerate(read_by_all(f"{{count}}.parquet")):
        assert columns == expected, (count, reader, [name for name in expected if columns[name] != expected[name]])
group = pq.read_metadata("3001.parquet").row_group(0)
print(json.dumps([encoding for at in range(group.num_columns) for encoding in group.column(at).encodings]))""")
        self.assertEqual(set(encodings), {"PLAIN", "RLE", "RLE_DICTIONARY", "DELTA_BINARY_PACKED",
                                          "DELTA_LENGTH_BYTE_ARRAY", "BYTE_STREAM_SPLIT"})

    def test_times_decimals_and_durations(self) -> None:
        self.write("copy.clv", "input rows { at: time, price: decimal(2)?, share: decimal(18), wait: duration }\n"
                               "output rows\n")
        self.write("in.csv", "at,price,share,wait\n1969-12-31T23:59:59.999999Z,-92233720368547758.08,1.5,90s\n"
                             "2024-02-29T12:00:00Z,,-0.000000000000000001,1ms\n"
                             "9999-01-01T00:00:00Z,92233720368547758.07,0,0s\n")
        self.run_job("copy.clv --in in.csv --out o.parquet --shards 2")
        self.copy_with_duckdb("o.parquet")
        seen = self.python(READERS + """
print(json.dumps([{name: [value if value is None else format(value, "f") if name in ("price", "share") else str(value)
                          for value in values] for name, values in columns.items()}
                  for columns in read_by_all("o.parquet")]))""")
        self.assertEqual(seen, 3 * [{
            "at": ["1969-12-31 23:59:59.999999+00:00", "2024-02-29 12:00:00+00:00", "9999-01-01 00:00:00+00:00"],
            "price": ["-92233720368547758.08", None, "92233720368547758.07"],
            "share": ["1.500000000000000000", "-0.000000000000000001", "0.000000000000000000"],
            "wait": ["90000000", "1000", "0"]}])

    def test_statistics_bound_the_values(self) -> None:
        self.write("copy.clv", "input rows { n: i64?, x: f64, zero: f64, text: str, long: str, top: str,\n"
                               "             p: decimal(1) }\noutput rows\n")
        self.write("in.csv", "n,x,zero,text,long,top,p\n"
                             f"-5,1,0,é,a{'é' * 40},a,-0.5\n,NaN,0,Z,{'z' * 62}ÿÿ,{'ÿ' * 40},2\n7,2,0,a,m,b,1\n")
        self.run_job("copy.clv --in in.csv --out o.parquet --reference")
        seen = self.python("""
            group = pq.read_metadata("o.parquet").row_group(0)
            chunks = [group.column(at).statistics for at in range(group.num_columns)]
            print(json.dumps([[s.null_count, str(s.min), str(s.max)][:3 if s.has_min_max else 1] for s in chunks]))""")
        self.assertEqual(seen, [[1, "-5", "7"], [0], [0, "-0.0", "0.0"], [0, "Z", "é"],
                                [0, "a" + "é" * 31, "z" * 61 + "{"], [0], [0, "-0.5", "2.0"]])
        self.assertEqual(self.duckdb("select count(*) as n from 'o.parquet' where x > 5"), [{"n": 1}])

    def test_every_way_of_writing_gives_one_file(self) -> None:
        self.write("long.clv", "output o = range i in 0..300000 | set { s = str(i % 10) }\n")
        self.run_job("long.clv --out one.parquet --shards 1")
        expected = (self.folder / "one.parquet").read_bytes()
        for way in "--shards 3", "--nodes 2 --shards 4", "--shards 2 --checkpoint state":
            self.run_job(f"long.clv --out o.parquet {way}")
            self.assertTrue((self.folder / "o.parquet").read_bytes() == expected, way)
            (self.folder / "o.parquet").unlink()
        for way in "--shards 3", "--shards 2 --checkpoint piped":
            job = self.start(f"run long.clv --out -?format=parquet {way}", stdin=subprocess.DEVNULL)
            assert job.stdout is not None
            with open(os.dup(job.stdout.fileno()), "rb") as pipe:
                self.assertTrue(pipe.read() == expected, way)
            self.assertEqual(self.finish(job), (0, "", ""))
        self.run_job("long.clv --out parts.parquet/ --shards 2")
        seen = self.python("""
            footer = pq.read_metadata("one.parquet")
            whole, parts = (pq.read_table(name)["i"].to_pylist() for name in ("one.parquet", "parts.parquet"))
            print(json.dumps([[footer.row_group(at).num_rows for at in range(footer.num_row_groups)],
                              whole == sorted(parts) == list(range(300000))]))""")
        self.assertEqual(seen, [[131072, 131072, 37856], True])

    def test_options_and_refusals(self) -> None:
        self.write("texts.clv", "output o = range i in 0..5000 | select { s = str(i * i) + \" and \" + str(i) }\n")
        for level in 1, 19:
            self.run_job(f"texts.clv --out {level}.parquet?level={level} --reference")
        self.assertLess((self.folder / "19.parquet").stat().st_size, (self.folder / "1.parquet").stat().st_size)
        for line, words in (("texts.clv --out o.parquet?level=23", "a number from 1 to 22"),
                            ("texts.clv --out o.parquet?level=3x", "a number from 1 to 22"),
                            ("totals.clv --in rows.csv?live=yes --until-end --out o.parquet",
                             "a live job cannot write parquet")):
            status, _, err = self.cleave(f"run {line}")
            self.assertEqual(status, 2)
            self.assertIn(words, err)
            self.assertFalse((self.folder / "o.parquet").exists())
