"""Readers leave out rows that no filter wants. That changes no row, order, count or error."""

from __future__ import annotations

import datetime
import json
import random
import re

from peers import PeerTest
from support import CommandTest

ROWS = 20_000
FIELDS = "id: i64, n: i32?, x: f64?, s: str?, word: str, day: time, price: decimal(2), ok: bool"
FILTERS = [
    "id % 2 == 0 and n == 3",
    "id >= 17000 and id < 17003",
    "n in (1, 3, 5, 7, 9, 11, 13, 15, 17, 19) and price < 2",
    "n is null and not ok",
    "not (x < 1.5) and x != 2.0 and n > 10",
    'x == 0.0 or s == "a long text that is kept"',
    's != "a" and s is not null and n <= 2',
    'starts_with(word, "w1") and word < "w15" and ok',
    'word in ("w7", "w8") and year(day) == 2000',
    "year(day) > 2000 and price >= 9.5 and id > n",
    "n == 1 and n == 2",
]


def make_rows() -> list[dict[str, object]]:
    rng = random.Random(1)
    return [{"id": row,
             "n": None if row > 12_000 and rng.random() < 0.1 else rng.randrange(20),
             "x": rng.choice([None, float("nan"), -0.0, 1.0, 2.0, 2.5]),
             "s": rng.choice([None, "a", "b", "a long text that is kept", "a long text that is lost"]),
             "word": f"w{rng.randrange(20 if row < 9000 else 5000)}",
             "day": str(datetime.date(1999, 12, 1) + datetime.timedelta(rng.randrange(500))),
             "price": f"{rng.randrange(1000) / 100:.2f}",
             "ok": rng.random() < 0.5} for row in range(ROWS)]


class Filters(PeerTest):
    def write_tables(self) -> None:
        self.write("rows.json", json.dumps(make_rows()))
        # The dictionary of `word` overflows, so its later pages are plain.
        self.python("""
            import pyarrow.csv
            table = pa.Table.from_pylist(json.load(open("rows.json")))
            for place, kind in ((5, pa.date32()), (6, pa.decimal128(9, 2))):
                table = table.set_column(place, table.column_names[place], table.column(place).cast(kind))
            pq.write_table(table, "rows.parquet", row_group_size=15000, data_page_size=3000, write_batch_size=700,
                           dictionary_pagesize_limit=4000)
            pyarrow.csv.write_csv(table, "rows.csv")""")

    def test_the_rows_are_those_of_the_reference(self) -> None:
        self.write_tables()
        for path in ("rows.parquet", "rows.csv"):
            self.write("job.clv", "".join(f'input i{n} {{ {FIELDS} }} from "{path}"\n'
                                          f"output o{n} = i{n} | where {test}\n"
                                          for n, test in enumerate(FILTERS)))
            expected = self.cleave("run job.clv --reference")
            self.assertGreater(expected.out.count("\n"), 3000, expected.err)
            for options in ("--shards 1", "--shards 2 --batch 5000"):
                with self.subTest(path=path, options=options):
                    self.assertTrue(self.cleave(f"run job.clv {options}") == expected)

    def test_rows_that_are_left_out_are_checked_and_counted(self) -> None:
        self.python("""
            import pyarrow.csv
            table = pa.table({"k": [n % 100 for n in range(30000)],
                              "v": [2 ** 40 if n in (20001, 29999) else n for n in range(30000)]})
            pq.write_table(table, "rows.parquet")
            pyarrow.csv.write_csv(table, "rows.csv")""")
        self.write("job.clv", "input rows { k: i64, v: i32 }\noutput o = rows | where k == 7 | group { c = count() }")
        for path, line in (("rows.parquet", 20002), ("rows.csv", 20003)):
            status, _, err = self.cleave(f"run job.clv --in {path} --shards 2")
            self.assertEqual(status, 1)
            self.assertIn(f"{path}:{line}: error: field `v`", err)
            status, out, err = self.cleave(f"run job.clv --in {path}?bad=skip --shards 1 --report report.json")
            self.assertEqual((status, out), (0, "c\n300\n"), err)
            self.assertEqual(json.loads(self.read("report.json"))["workers"][0]["rows_in"], 29998)

    def test_damage_is_reported_at_the_first_row_of_its_page(self) -> None:
        self.python("""
            pq.write_table(pa.table({"n": range(9000)}), "rows.parquet", compression="none", use_dictionary=False,
                           data_page_size=1, write_batch_size=1000, write_page_checksum=True)
            data = open("rows.parquet", "rb").read()
            open("rows.parquet", "wb").write(data.replace((5500).to_bytes(8, "little"), bytes(8)))""")
        self.write("job.clv", "input rows { n: i64 }\noutput o = rows | where n < 10")
        for options in ("--reference", "--shards 1", "--shards 2 --batch 300", "--shards 2 --batch 4999"):
            status, _, err = self.cleave(f"run job.clv --in rows.parquet {options}")
            self.assertEqual(status, 1)
            self.assertIn("rows.parquet:5001: error: column `n`: the file is damaged", err)

    def test_a_live_parquet_source_is_read_to_its_end(self) -> None:
        self.python("pq.write_table(pa.table({'n': range(100)}), 'rows.parquet', row_group_size=30)")
        self.write("job.clv", "input rows { n: i64 }\noutput o = rows | where n > 97")
        self.assertEqual(self.cleave("run job.clv --in rows.parquet?live=yes --shards 2"), (0, "n\n98\n99\n", ""))


class Cells(CommandTest):
    def test_dates_are_read_four_at_a_time(self) -> None:
        days = [datetime.date(year, 1, 1) + datetime.timedelta(day)
                for year in (1, 1600, 1900, 1969, 2000, 2023, 2024, 2100, 9999) for day in range(365)]
        self.write("days.csv", "day\n" + "".join(f"{day}\n" for day in days))
        self.write("job.clv", "input rows { day: time }\noutput o = rows")
        self.assertEqual(self.cleave("run job.clv --in days.csv").out.split()[1:], [f"{day}T00:00:00Z" for day in days])
        for bad in ("1900-02-29", "2023-02-29", "2024-02-30", "2024-04-31", "2024-13-01", "2024-17-01", "2024-00-10",
                    "2024-01-00", "2024-01:01", "2o24-01-01", "x2024-01-01"):
            self.write("days.csv", "day\n" + "2024-01-01\n" * 5 + bad + "\n" + "2024-01-01\n" * 5)
            self.assertIn("days.csv:7: error", self.cleave("run job.clv --in days.csv --reference").err, bad)

    def test_a_regex_is_not_started_on_texts_that_lack_its_plain_parts(self) -> None:
        rng = random.Random(3)
        patterns = ["abc.*cba", "abé*c", "abc?ab", "^ab.ca+b", "abc{0}a", "abc|cba", "cab(c|a)", "abc[ab]*bb$", "aab"]
        texts = ["".join(rng.choices("abcé", k=rng.randrange(1, 70))) for _ in range(500)]
        self.write("texts.csv", "s\n" + "\n".join(texts) + "\n")
        tests = ", ".join(f'm{n} = matches(s, "{pattern}")' for n, pattern in enumerate(patterns))
        self.write("job.clv", f'input t {{ s: str }}\noutput o = t | select {{ {tests}, c = contains(s, "céab") }}')
        self.assertEqual(self.cleave("run job.clv --in texts.csv").out.split()[1:],
                         [",".join(str(bool(re.search(pattern, text))).lower() for pattern in [*patterns, "céab"])
                          for text in texts])
