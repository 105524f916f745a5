"""Parquet inputs, as pyarrow, Polars and DuckDB write them."""

import gzip
import json

from peers import PeerTest

# Runs of nulls, runs of values, and both in turn.
TABLE = """
rows = range(5000)
def some(value_of):
    return [None if 700 < i < 1900 or (i > 3000 and i * i % 7 < 2) else value_of(i) for i in rows]
columns = {
    "serial": (pa.int64(), list(rows)),
    "wide": (pa.int64(), some(lambda i: (-1) ** i * (2**63 - 1 - i ** 4))),
    "narrow": (pa.int32(), some(lambda i: i * i * 7919 % 2**32 - 2**31)),
    "few": (pa.int16(), some(lambda i: i // 40 % 7 - 3)),
    "flag": (pa.bool_(), some(lambda i: i % 3 == 0)),
    "ratio": (pa.float64(), some(lambda i: i / 7)),
    "single": (pa.float32(), some(lambda i: i / 4)),
    "note": (pa.string(), some(lambda i: "ab€"[:i % 4] * (i % 11 if i % 97 else 60) + str(i)[:i % 5])),
    "price": (pa.decimal128(12, 2), some(lambda i: decimal.Decimal(i * 37 - 9000) / 100)),
}
table = pa.table({name: pa.array(values, kind) for name, (kind, values) in columns.items()})
"""
FIELDS = ("serial: i64, wide: i64?, narrow: i32?, few: i32?, flag: bool?, ratio: f64?, single: f32?, note: str?, "
          "price: decimal(2)?")


class ParquetInput(PeerTest):
    def copy(self, fields, source, options="--reference", steps="", **settings):
        self.write("copy.clv", f"input rows {{ {fields} }}\noutput copied = rows {steps}")
        return self.cleave(f"run copy.clv --in {source} --out -?format=jsonl {options}", **settings)

    def rows(self, *arguments, **settings):
        status, output, errors = self.copy(*arguments, **settings)
        self.assertEqual(status, 0, errors)
        return [json.loads(line) for line in output.splitlines()]

    def refuses(self, words, *arguments, **settings):
        status, _, errors = self.copy(*arguments, **settings)
        self.assertEqual(status, 1, errors)
        for word in words:
            self.assertIn(word, errors)

    def test_a_value_that_the_metadata_rules_out_is_never_skipped(self):
        self.python("""
texts = pa.array([b"a", b"\\xff", b"c"]).view(pa.string())
pq.write_table(pa.table({"n": [1, 2, 3], "s": texts}), "rows.parquet")""")
        twice = "| select { n } | without (rows | where len(s) > 0 | select { m = n }) on n == m"
        for options in "--reference", "--shards 2":
            self.refuses(["damaged", "`s`"], "n: i64, s: str", "rows.parquet?bad=skip", options, twice)

    def test_a_column_of_nulls_is_an_optional_array(self):
        self.python('pq.write_table(pa.table({"n": [1], "e": [None]}), "rows.parquet")')
        for options in "--reference", "--shards 2":
            self.assertEqual(self.rows("n: i64, e: f64[2]?", "rows.parquet", options), [{"n": 1, "e": None}])

    def test_schema_keeps_a_wide_decimal_exact(self):
        self.python("""
prices = pa.array([decimal.Decimal("12345678901234567.89")], pa.decimal128(38, 18))
pq.write_table(pa.table({"price": prices}), "rows.parquet")""")
        self.assertIn("price: decimal(2)", self.cleave("schema rows.parquet").out)

    def test_every_encoding_codec_and_way_in_gives_the_same_rows(self):
        wanted = self.python(TABLE + """
import polars
small = dict(data_page_size=700, write_batch_size=333, write_page_checksum=True)
for n, codec in enumerate(["none", "snappy", "gzip", "zstd", "lz4", "brotli"]):
    pq.write_table(table, f"{codec}.parquet", compression=codec, data_page_version=["1.0", "2.0"][n % 2],
                   use_dictionary=n % 3 > 0, dictionary_pagesize_limit=4000, row_group_size=[5000, 77][n // 4], **small)
pq.write_table(table, "delta.parquet", use_dictionary=False, **small, column_encoding=dict(
    dict.fromkeys(["serial", "wide", "narrow", "few"], "DELTA_BINARY_PACKED"), note="DELTA_BYTE_ARRAY",
    price="DELTA_BYTE_ARRAY", flag="RLE"))
pq.write_table(table, "split.parquet", use_dictionary=False, **small, column_encoding=dict(
    dict.fromkeys(["wide", "narrow", "ratio", "single", "price"], "BYTE_STREAM_SPLIT"), note="DELTA_LENGTH_BYTE_ARRAY"))
polars.from_arrow(table).write_parquet("polars.parquet")
print(json.dumps(table.to_pylist(), default=float))""")
        self.duckdb("copy (from 'none.parquet') to 'duckdb.parquet'; "
                    "copy (from 'none.parquet') to 'duckdb2.parquet' (parquet_version v2)")
        names = sorted(path.name for path in self.folder.glob("*.parquet"))
        self.assertEqual(len(names), 11)
        # Small batches cut the row groups, so that each shard passes over rows and pages.
        for name in names:
            with self.subTest(name):
                self.assertTrue(self.rows(FIELDS, name, "--shards 3 --batch 611") == wanted)
        self.assertTrue(self.rows(FIELDS, "*.parquet", "--shards 2") == wanted * len(names))
        self.assertTrue(self.rows(FIELDS, "snappy.parquet") == wanted)
        (self.folder / "packed.parquet.gz").write_bytes(gzip.compress((self.folder / "none.parquet").read_bytes()))
        self.assertTrue(self.rows(FIELDS, "packed.parquet.gz", "--shards 2 --batch 611") == wanted)
        with (self.folder / "delta.parquet").open("rb") as file:
            job = self.start("run copy.clv --in -?format=parquet --out piped.jsonl --shards 2", stdin=file)
            self.assertEqual(self.await_exit(job).status, 0)
        self.assertTrue([json.loads(line) for line in self.read("piped.jsonl").splitlines()] == wanted)

    def test_a_value_is_converted_or_makes_its_row_bad(self):
        # Each column's second value does not fit the field, if there is one.
        cases = {
            "u64": ("pa.array([2**63 - 1, 2**63], pa.uint64())", "i64", 2**63 - 1),
            "u32": ("pa.array([7, 2**31], pa.uint32())", "i32", 7),
            "large": ("pa.array([2**32 - 1], pa.uint32())", "i64", 2**32 - 1),
            "i8": ("pa.array([-128], pa.int8())", "f32", -128),
            "bit": ("pa.array([1, 2])", "bool", True),
            "whole": ("pa.array([-3.0, 0.5])", "i32", -3),
            "edge": ("pa.array([-2.0**63, 2.0**63])", "i64", -2**63),
            "double": ("pa.array([0.25, 1e300])", "f32", 0.25),
            "half": ("pa.array([1.5], pa.float32()).cast(pa.float16())", "f64", 1.5),
            "cents": ("pa.array([0.1, 0.125])", "decimal(2)", 0.1),
            "units": ("pa.array([5, 10**17])", "decimal(2)", 5),
            "coarser": ("pa.array([D('-1.50'), D('1.55')], pa.decimal128(9, 2))", "decimal(1)", -1.5),
            "long": ("pa.array([D('-0.01'), D(10**30)], pa.decimal128(38, 2))", "decimal(3)", -0.01),
            "longest": ("pa.array([D('-' + '1' * 45 + '.5')], pa.decimal256(60, 1))", "str", "-" + "1" * 45 + ".5"),
            "inexact": ("pa.array([D('0.3')], pa.decimal128(20, 10))", "f64", 0.3),
            "day": ("pa.array([-1, 2**31 - 1], pa.date32())", "time", "1969-12-31T00:00:00Z"),
            "ms": ("pa.array([1500, 2**62], pa.timestamp('ms'))", "time", "1970-01-01T00:00:01.500000Z"),
            "ns": ("pa.array([-1], pa.timestamp('ns', 'UTC'))", "time", "1969-12-31T23:59:59.999999Z"),
            "clock": ("pa.array([3723000], pa.time32('ms'))", "str", "01:02:03"),
            "since": ("pa.array([90 * 10**9], pa.time64('ns'))", "duration", "90s"),
            "took_ns": ("pa.array([90 * 10**9], pa.duration('ns'))", "duration", "90s"),
            "took_ms": ("pa.array([90000], pa.duration('ms'))", "duration", "90s"),
            "took_s": ("pa.array([90, 2**62], pa.duration('s'))", "duration", "90s"),
            "took": ("pa.array([90 * 10**6])", "duration", "90s"),
            "id": ("pa.array([bytes(range(16))], pa.uuid())", "str", "00010203-0405-0607-0809-0a0b0c0d0e0f"),
            "raw": ("pa.array(['é'.encode(), b'\\xc3'])", "str", "é"),
            "fixed": ("pa.array([b'abc', b'ab\\xff'], pa.binary(3))", "str", "abc"),
            "digits": ("pa.array(['12', 'twelve'])", "i64", 12),
            "required": ("pa.array([1, None])", "i64", 1),
        }
        arrays = ", ".join(f"{name!r}: {array}" for name, (array, _, _) in cases.items())
        bad = self.python(f"""
            D = decimal.Decimal
            arrays = {{{arrays}}}
            bad = [name for name, array in arrays.items() if len(array) == 2]
            table = pa.table({{name: array.take([0] + [int(name == other) for other in bad] + [0])
                              for name, array in arrays.items()}})
            table = table.add_column(0, "undeclared", pa.array([{{"a": [1], "b": 2}}] * len(table)))
            pq.write_table(table, "dictionary.parquet")
            pq.write_table(table, "plain.parquet", use_dictionary=False, store_decimal_as_integer=True)
            print(json.dumps(bad))""")
        fields = ", ".join(f"`{name}`: {kind}" for name, (_, kind, _) in cases.items())
        good = {name: value for name, (_, _, value) in cases.items()}
        for name in "dictionary.parquet", "plain.parquet":
            # A row is just as bad if nothing reads the field.
            for steps, row in ("", good), ("| select { i8 }", {"i8": -128}):
                kept = self.rows(fields, f"{name}?bad=skip", "--shards 1 --rejects rejects.jsonl", steps)
                self.assertEqual(kept, [row] * 2)
                rejects = self.read("rejects.jsonl").splitlines()
                self.assertEqual([line.split("`")[1] for line in rejects], bad)
        self.refuses(["plain.parquet:2: error: field `u64`: 9223372036854775808 does not fit"], fields, "plain.parquet")
        (self.folder / "plain.parquet.gz").write_bytes(gzip.compress((self.folder / "plain.parquet").read_bytes()))
        self.refuses(["plain.parquet.gz:2: error: field `u64`"], fields, "plain.parquet.gz", "--shards 2")
        self.refuses(["plain.parquet: error: column `day` cannot be read as `day: i64`", "dates"],
                     "day: i64", "plain.parquet")

    def test_a_small_file_cannot_ask_for_much_memory(self):
        self.python("""
            pq.write_table(pa.table({"text": ["x" * (260 << 20)]}), "packed.parquet", compression="zstd",
                           use_dictionary=False, write_statistics=False)""")
        self.refuses(["packed.parquet", "column `text`", "more than 256 MiB"], "text: str", "packed.parquet")

    def test_names_zones_and_bad_files(self):
        self.python("""
            noon = datetime.datetime(2024, 7, 1, 12)
            table = pa.table({"Order No": [1, 2], "user": [{"age": 41, "home": {"zip": 7}}, None], "user.age": [5, 6]})
            pq.write_table(table, "names.parquet")
            times = pa.table({"local": [noon], "instant": pa.array([noon], pa.timestamp("us", "UTC")),
                              "day": [noon.date()]})
            pq.write_table(times, "times.parquet")
            pq.write_table(times, "int96.parquet", use_deprecated_int96_timestamps=True)
            pq.write_table(pa.table({"n": [0x0123456789], "m": [2]}), "sound.parquet", compression="none",
                           write_page_checksum=True, write_statistics=False)
            pq.write_table(pa.table({"n": pa.array([], pa.int64())}), "empty.parquet")""")
        self.assertEqual(self.rows("order_no: i64, `user.age`: i64, `user.home.zip`: i64?", "names.parquet"),
                         [{"order_no": 1, "user.age": 5, "user.home.zip": 7},
                          {"order_no": 2, "user.age": 6, "user.home.zip": None}])
        self.assertEqual(self.rows("local: time, instant: time, day: time", "times.parquet?zone=Europe/Berlin"),
                         [{"local": "2024-07-01T10:00:00Z", "instant": "2024-07-01T12:00:00Z",
                           "day": "2024-06-30T22:00:00Z"}])
        self.assertEqual(self.rows("instant: time", "int96.parquet"), [{"instant": "2024-07-01T12:00:00Z"}])
        self.assertEqual(self.rows("n: i64", "empty.parquet"), [])
        self.refuses(["names.parquet: error:", "`height`", '"Order No"'], "height: i64", "names.parquet")

        sound = (self.folder / "sound.parquet").read_bytes()
        faults = {"cut short": sound[:-9], "no Parquet file": b"n\n1\n", "encrypted": b"PARE" + sound[4:-4] + b"PARE",
                  "longer than the file": sound[:-8] + b"\xff\xff\xff\x7fPAR1",
                  "column `n`: the file is damaged: a page does not match its checksum":
                      sound.replace(b"\x89\x67", b"\x88\x67")}
        for cause, content in faults.items():
            (self.folder / "bad.parquet").write_bytes(content)
            self.refuses(["bad.parquet", cause], "n: i64", "bad.parquet?bad=skip")
        # Damage is found only in what is read.
        self.assertEqual(self.rows("n: i64?, m: i64", "bad.parquet", "--shards 1", "| select { m }"), [{"m": 2}])
