"""Outputs that are partitioned by value."""

from __future__ import annotations

import gzip
import json
import os
import resource
from pathlib import Path

from servers import S3Test
from support import CommandTest

COPY = "input rows { key: str?, n: i64 }\noutput rows\n"
COUNT = """param N = 3000
param KEYS = 3
param BAD = -1
output rows = range n in 0..N | where 1 // (n - BAD) < 2 | set { key = n % KEYS }
"""


def tree(folder: Path) -> dict[str, bytes]:
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def counted(keys: int, rows: int = 3000) -> dict[str, bytes]:
    return {f"key={key}/rows.csv": "".join(f"{n}\n" for n in ("n", *range(key, rows, keys))).encode()
            for key in range(keys)}


class Partitions(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("copy.clv", COPY)
        self.write("count.clv", COUNT)
        self.out = self.folder / "out"

    def succeed(self, line: str) -> None:
        outcome = self.cleave(line)
        self.assertEqual((outcome.status, outcome.err), (0, ""))

    def refuse(self, status: int, line: str, cause: str) -> None:
        outcome = self.cleave(line)
        self.assertEqual(outcome.status, status, outcome.err)
        self.assertIn(cause, outcome.err)

    def keys(self, *values: str | None) -> None:
        self.write("keys.jsonl", "".join(json.dumps({"key": key, "n": n}) + "\n" for n, key in enumerate(values)))

    def test_each_file_is_what_a_plain_output_would_be(self) -> None:
        self.write("one.clv", "output rows = range n in 0..3000 | where n % 3 == 1\n")
        for name in ("rows.csv", "rows.json", "rows.jsonl.gz", "rows.npy", "rows.tsv?header=no"):
            self.succeed(f"run one.clv --reference --out {name}")
            file = name.partition("?")[0]
            for layout in ("--reference", "--shards 3 --batch 50"):
                with self.subTest(name=name, layout=layout):
                    self.succeed(f"run count.clv --out out/key={{key}}/{name} {layout}")
                    self.assertEqual((self.out / "key=1" / file).read_bytes(), (self.folder / file).read_bytes())

    def test_a_value_stays_one_visible_name(self) -> None:
        null = "__HIVE_DEFAULT_PARTITION__"
        names = [(None, null, "%null"), ("", "", "%empty"), ("..", "..", "%2E."), ("_x", "_x", "%5Fx"),
                 (null, "%5F" + null[1:], "%5F" + null[1:]), ("/a\0é b%", "%2Fa%00é b%25", "%2Fa%00é b%25")]
        self.keys(*(name[0] for name in names))
        for pattern, spelling in (("key={key}", 1), ("{key}", 2)):
            self.succeed(f"run copy.clv --in keys.jsonl --out out{spelling}/{pattern}/n.csv")
            self.assertEqual(tree(self.folder / f"out{spelling}"), {
                pattern.format(key=name[spelling]) + "/n.csv": f"n\n{n}\n".encode() for n, name in enumerate(names)})

    def test_values_that_share_a_name_stay_apart(self) -> None:
        self.write("two.clv", "input rows { t: time, a: str, b: str, n: i64 }\noutput rows\n")
        self.write("two.csv", "t,a,b,n\n2024-02-29,x-y,z,1\n2024-02-29,x,y-z,2\n2024-02-29 10:00,x,y,3\n")
        self.succeed("run two.clv --in two.csv --out out/{t}-{a}-{b}.csv")
        self.assertEqual(tree(self.out), {"2024-02-29-x%2Dy-z.csv": b"n\n1\n", "2024-02-29-x-y-z.csv": b"n\n2\n",
                                          "2024-02-29T10%3A00%3A00Z-x-y.csv": b"n\n3\n"})

    def test_a_rerun_neither_loses_nor_mixes_in_partitions_unasked(self) -> None:
        run = "run count.clv --out out/key={key}/rows.csv"
        self.succeed(run + " --set KEYS=4")
        self.succeed(run + " --set KEYS=5")
        self.refuse(1, run + " --set KEYS=3", "out/key=3/rows.csv: error: this partition is from an earlier run")
        self.assertEqual(tree(self.out), counted(5))
        self.succeed(run + "?others=keep --set KEYS=3")
        self.assertEqual(tree(self.out), counted(5) | counted(3))
        self.refuse(2, run + "?others=drop", "remove")

    def test_a_rerun_removes_only_its_own_files(self) -> None:
        run = "run count.clv --out out/key={key}/rows.csv?others=remove --set KEYS="
        self.succeed(run + "5")
        self.succeed(run + "4")
        self.assertEqual(tree(self.out), counted(4))
        others = {"README": b"a", "key=3/other.csv": b"b"}
        for name, text in others.items():
            (self.out / name).write_bytes(text)
        self.succeed(run + "2")
        self.assertEqual(tree(self.out), counted(2) | others)
        self.assertEqual(sorted(os.listdir(self.out)), ["README", "key=0", "key=1", "key=3"])
        self.succeed(run + "2 --set N=0")
        self.assertEqual(tree(self.out), others)

    def test_a_file_that_fits_by_chance_stays(self) -> None:
        outcome = self.cleave("run count.clv --out {key}.csv")
        self.assertEqual(outcome.status, 0)
        self.assertIn("rows.csv: this fits the output's path", outcome.err)
        self.assertEqual(set(os.listdir(self.folder)), self.written | {"0.csv", "1.csv", "2.csv"})

    def test_a_failed_run_changes_nothing(self) -> None:
        failing = "run count.clv --set BAD=2990 --shards 2 --batch 50 --out "
        self.refuse(1, failing + "new/deeper/key={key}/rows.csv", "zero")
        self.assertEqual(set(os.listdir(self.folder)), self.written)
        self.succeed("run count.clv --set KEYS=5 --out out/key={key}/rows.csv")
        self.refuse(1, failing + "out/key={key}/rows.csv", "zero")
        self.assertEqual(tree(self.out), counted(5))

    def test_no_link_leads_out_of_the_folder(self) -> None:
        (self.folder / "elsewhere").mkdir()
        self.out.mkdir()
        (self.out / "key=2").symlink_to("../elsewhere")
        self.refuse(1, "run count.clv --out out/key={key}/rows.csv", "key=2: error: the output needs a plain folder")
        self.assertEqual((os.listdir(self.out), os.listdir(self.folder / "elsewhere")), (["key=2"], []))

    def test_two_outputs_share_folders(self) -> None:
        self.write("both.clv", COUNT + "output again = rows\n")
        self.succeed("run both.clv --out rows=out/a/key={key}/rows.csv --out again=out/a/key={key}/again.csv")
        self.assertEqual(tree(self.out / "a"), counted(3) | {
            name.replace("rows", "again"): text for name, text in counted(3).items()})
        self.refuse(2, "run both.clv --out rows=out/{key}.csv --out again=./out/{key}.csv", "twice")

    def test_many_files_take_few_descriptors(self) -> None:
        outcome = self.cleave("run count.clv --set KEYS=500 --shards 2 --out out/key={key}/rows.csv",
                              preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)))
        self.assertEqual((outcome.status, tree(self.out)), (0, counted(500)))

    def test_a_job_that_loses_a_worker_writes_each_row_once(self) -> None:
        outcome = self.cleave("run count.clv --set N=40000 --shards 2 --batch 100 --checkpoint state "
                              "--fault kill:main@20000 --out out/key={key}/rows.csv")
        self.assertEqual((outcome.status, tree(self.out)), (0, counted(3, 40000)), outcome.err)

    def test_mistakes_are_refused(self) -> None:
        self.keys("x" * 252)
        self.write("arrays.clv", "output rows = range n in 0..2 | set { a = [n] }\n")
        for status, line, cause in [
            (2, "count.clv --out out/key={kye}/rows.csv", "`{kye}` is no column of this output, which has `n`, `key`"),
            (2, "count.clv --out out/{key}/{m}.csv", "`{m}` is no column"),
            (2, "count.clv --out out/{key}/{n}.csv", "every column is in the path"),
            (2, "count.clv --out out/{key}{key}.csv", "run together"),
            (2, "count.clv --out out/{key}/../rows.csv", "`..`"),
            (2, "count.clv --out out/{key}/", "name the file"),
            (2, "count.clv --out rows.csv/{key}.csv", "is not a folder"),
            (2, "arrays.clv --out out/{a}.csv", "is an array"),
            (2, "copy.clv --in rows.csv?live=yes --out out/{key}.csv", "give the input a `watermark`"),
            (2, "copy.clv --in *.csv --out {key}.csv", "input rows.csv fits this path too"),
            (1, "copy.clv --in keys.jsonl --out out/key={key}/n.csv", "has 256 bytes, and the most is 255"),
            (1, "count.clv --set N=100001 --set KEYS=100001 --out out/{key}.csv", "more than 100000 files"),
        ]:
            with self.subTest(line):
                self.refuse(status, "run " + line, cause)
                self.assertEqual(set(os.listdir(self.folder)), self.written)

    def test_braces_that_name_no_column_are_part_of_the_name(self) -> None:
        outcome = self.cleave("run count.clv --set N=1 --out {run}{1}.csv")
        self.assertIn("the braces stay in the name", outcome.err)
        self.assertEqual(self.read("{run}{1}.csv"), "n,key\n0,0\n")


class PartitionsInS3(S3Test):
    def test_objects_appear_at_the_end_and_replace_those_of_earlier_runs(self) -> None:
        self.write("count.clv", COUNT)
        self.put({"out/key=7/rows.csv.gz": "old", "out/key=7/notes": "kept"})
        run = f"run count.clv --shards 2 --out {self.url}/out/key={{key}}/rows.csv.gz"
        self.assertEqual(self.cleave(run + " --set BAD=2990").status, 1)
        self.assertIn("key=7/rows.csv.gz: error: this partition is from an earlier run", self.cleave(run).err)
        self.assertEqual(self.keys(), ["out/key=7/notes", "out/key=7/rows.csv.gz"])
        self.assertEqual(self.cleave(run + "?others=remove").status, 0)
        self.assertEqual(self.keys(), [f"out/key={key}/rows.csv.gz" for key in range(3)] + ["out/key=7/notes"])
        self.assertEqual(gzip.decompress(self.get("out/key=1/rows.csv.gz")), counted(3)["key=1/rows.csv"])
        self.assertEqual(self.open_uploads(), 0)
