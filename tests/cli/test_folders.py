"""Folders as sources, the fields that their files lack, and compressed files."""

from __future__ import annotations

import bz2
import gzip
import lzma
import os
import struct
import zlib

from servers import S3Test
from support import CommandTest

LAYOUTS = ["--reference", "--shards 1", "--shards 3 --batch 2"]


class FolderTest(CommandTest):
    def put(self, files: dict[str, str | bytes]) -> None:
        for name, content in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def declare(self, fields: str) -> None:
        self.write("copy.clv", f"input rows {{ {fields} }}\noutput rows")

    def assert_reads(self, source: str, fields: str, *lines: str) -> None:
        self.declare(fields)
        for layout in LAYOUTS:
            self.assertEqual(self.cleave(f"run copy.clv --in {source} --out -?header=no&null=- {layout}"),
                             (0, "".join(f"{line}\n" for line in lines), ""), layout)

    def assert_fails(self, source: str, fields: str, message: str, status: int = 1) -> None:
        self.declare(fields)
        for layout in LAYOUTS:
            outcome = self.cleave(f"run copy.clv --in {source} {layout}")
            self.assertEqual(outcome.status, status, outcome.err)
            self.assertIn(message, outcome.err)


class Listing(FolderTest):
    def test_a_table_with_a_log_is_refused(self) -> None:
        self.put({"d/t/old.csv": "n\n1\n", "d/t/new.csv": "n\n2\n", "d/t/_delta_log/0.json": "{}"})
        self.assert_fails("d", "n: i64", "d/t/: error: this holds a Delta Lake or Hudi table")
        self.assert_reads("d/t/*.csv", "n: i64", "2", "1")

    def test_a_file_without_its_header_does_not_become_nulls(self) -> None:
        self.put({"d/a.csv": "id,note\n1,a\n", "d/b.csv": "3,c\n4,d\n"})
        self.assert_fails("d", "id: i64?, note: str?", "b.csv: error: its header names none of the fields")

    def test_data_files_of_any_format_are_read_in_order(self) -> None:
        self.put({"d/10.tsv.xz": lzma.compress(b"x\tn\n0\t4\n"), "d/2/deep/a.jsonl.bz2": bz2.compress(b'{"n":2}\n'),
                  "d/1": "n\n1\n", "d/3.csv.gz": gzip.compress(b"n\n3\n"), "d/4.csv": ""})
        self.put(dict.fromkeys(["d/_SUCCESS", "d/.a/b.csv", "d/2/_x.csv", "d/README", "d/a.md", "d/1.crc"], "no data"))
        os.mkfifo(self.folder / "d/pipe.csv")
        for source in "d", "d/":
            self.assert_reads(source, "n: i64", "1", "2", "3", "4")

    def test_an_option_need_only_suit_some_file(self) -> None:
        self.put({"d/a.csv": "n;x\n1,5;0\n", "d/b.jsonl": '{"n":2}\n', "j/b.jsonl": '{"n":2}\n'})
        self.assert_reads("d?decimal=,", "n: f64", "1.5", "2.0")
        self.assert_fails("j?decimal=,", "n: f64", "the option `decimal` is for the format csv only", 2)

    def test_links_are_followed_to_each_folder_once(self) -> None:
        self.put({"d/z/a.csv": "n\n2\n", "other/a.csv": "n\n1\n"})
        for name, target in ("d/latest", "z"), ("d/o", "../other"), ("d/z/up", ".."), ("d/top", ".."), ("d/me", "me"):
            (self.folder / name).symlink_to(target)
        self.assert_reads("d?file=path", "n: i64, path: str", "1,d/o/a.csv", "2,d/z/a.csv")
        (self.folder / "d/lost.csv").symlink_to("nowhere")
        self.assert_fails("d", "n: i64", "d/lost.csv: error: cannot read")

    def test_a_folder_without_data_is_an_error(self) -> None:
        self.put({"d/empty/_SUCCESS": "", "d/README.md": "n\n1\n"})
        self.assert_fails("d", "n: i64", "d: error: this folder holds no data file")

    def test_an_output_inside_the_folder_is_not_read_by_the_next_run(self) -> None:
        self.put({"d/a.csv": "n\n1\n"})
        self.declare("n: i64")
        self.assertEqual(self.cleave("run copy.clv --in d --out d/out.csv").status, 0)
        self.assertIn("this is an output of the job", self.cleave("run copy.clv --in d --out d/out.csv").err)


class LackingFields(FolderTest):
    def test_a_folder_gives_what_the_file_lacks(self) -> None:
        self.put({"d/k=0/K=1/The City=a%2Fb%zz/a.csv": "n\n1\n", "d/k=2/the_city=/a.jsonl": '{"n":2}\n',
                  "d/k=3/the_city=__HIVE_DEFAULT_PARTITION__/a.csv": "k,n\n7,3\n",
                  "d/k=4/the_city=a long name, in quotes/a.json": '[{"n":4,"k":8}]'})
        for source in "d", "d/**":
            self.assert_reads(source, "the_city: str?, n: i64, k: i64", "a/b%zz,1,0", '"",2,2', "-,3,7",
                              '"a long name, in quotes",4,8')

    def test_a_file_may_hold_no_field_or_no_names(self) -> None:
        self.put({"d/day=01.02.2024/a.csv": "a;b\n1;2\n3;4\n"})
        day = "2024-02-01T00:00:00Z"
        self.assert_reads("d", "day: time", day, day)
        self.assert_reads("d?header=no&skip=2&sep=;", "a: i64, day: time, b: i64", f"3,{day},4")
        self.assert_reads("d?format=lines&skip=2&file=f", "f: str, day: time, line: str",
                          f"d/day=01.02.2024/a.csv,{day},3;4")

    def test_a_large_file_gets_them_in_every_range(self) -> None:
        self.put({"d/k=5/a.csv": "n\n" + "1\n" * 100_000})
        self.write("sum.clv", "input rows { k: i64, n: i64 }\noutput o = rows | group { total = sum(k * n) }")
        self.assertEqual(self.cleave("run sum.clv --in d --shards 2"), (0, "total\n500000\n", ""))

    def test_a_value_that_does_not_fit_makes_bad_rows(self) -> None:
        self.put({"d/k=1/a.csv": "n\n1\n", "d/k=x/a.csv": "n\n2\n3\n",
                  "e/k=__HIVE_DEFAULT_PARTITION__/a.csv": "n\n1\n"})
        self.assert_fails("d", "n: i64, k: i64", 'd/k=x/a.csv:2: error: in a folder\'s name, field `k`: "x" is not')
        outcome = self.cleave("run copy.clv --in d?bad=skip --rejects bad.jsonl")
        self.assertEqual((outcome.out, self.read("bad.jsonl").count("\n")), ("n,k\n1,1\n", 2))
        self.assert_fails("e", "n: i64, k: str", "declare it as `str?`")

    def test_an_optional_field_is_null_if_another_file_has_it(self) -> None:
        self.put({"d/1.csv": "n\n1\n", "d/2.csv": "n,Sales\nnote;n\nx;2\n", "d/3.csv": "Sales\nn\n3\n", "d/4.csv": ""})
        self.assert_reads("d", "n: i64, note: str?", "1,-", "2,x", "3,-")
        self.assert_fails("d", "n: i64, ntoe: str?", "d: error: no file has a column for `ntoe`")
        self.assert_fails("d", "n: i64, note: str", "d/1.csv:1: error: the header has no column for `note`")
        self.assert_fails("d/1.csv", "n: i64, note: str?", "the header has no column for `note`")

    def test_file_needs_a_text_field(self) -> None:
        self.assert_fails("rows.csv?file=n", "n: i64", "declare `n: str`", 2)

    def test_a_resumed_job_needs_the_same_values(self) -> None:
        self.put({"d/k=1/a.csv": "n\n" + "1\n" * 50 + "0\n"})
        self.write("job.clv", "input rows { k: i64, n: i64 }\noutput o = rows | where k // n > 0")
        line = "run job.clv --in d --out o.csv --checkpoint state"
        self.assertIn("zero", self.cleave(f"{line} --batch 5 --fault kill:main@20").err)
        (self.folder / "d/k=1").rename(self.folder / "d/k=2")
        outcome = self.cleave(f"{line} --resume")
        self.assertEqual(outcome.status, 2)
        self.assertIn("was `k=1/`, and is now `k=2/`", outcome.err)

    def test_a_restart_goes_on_inside_a_folder(self) -> None:
        text = "n\n" + "".join(f"{n}\n" for n in range(40))
        self.put({"d/k=0/a.csv": text, "d/k=1/a.csv.xz": lzma.compress(text.encode()), "d/k=2/a.csv": text})
        self.declare("k: i64, n: i64")
        outcome = self.cleave("run copy.clv --in d --out o.csv --checkpoint state --batch 5 --fault kill:main@60")
        self.assertIn("restarting from the last checkpoint", outcome.err)
        self.assertEqual(self.read("o.csv"), "k,n\n" + "".join(f"{k},{n}\n" for k in range(3) for n in range(40)))

    def test_schema_declares_what_all_the_files_hold(self) -> None:
        self.put({"lake/y=2023/c=a/1.csv": "n,all\n1,x\n", "lake/y=2023/c=b/2.csv": "all,n,note\ny,2,t\n",
                  "lake/y=2024/3.jsonl": '{"n":2.5,"all":"z","y":1999}\n'})
        declared = self.cleave("schema lake/?file=path").out
        self.assertEqual(declared, 'input lake {\n  n: f64,\n  all: str,\n  note: str?,\n  y: i64,\n  c: str?,\n'
                                   '  path: str,\n} from "lake/?file=path"\n')
        self.write("lake.clv", declared + "output o = lake | drop path")
        self.assertEqual(self.cleave("run lake.clv"),
                         (0, "n,all,note,y,c\n1.0,x,,2023,a\n2.0,y,t,2023,b\n2.5,z,,1999,\n", ""))


class InS3(S3Test):
    def test_a_prefix_is_read_as_a_folder_is(self) -> None:
        self.put({"lake/k=a%2Fb/1.csv.bz2": bz2.compress(b"n\n1\n"), "lake/k=c/2.csv": "note,n\nx,2\n",
                  "lake/README.md": "no data"})
        self.write("lake.clv", "input rows { k: str, n: i64, note: str? }\noutput rows")
        self.assert_prints(f"run lake.clv --in {self.url}/lake --out {self.url}/o.csv.zst --shards 2", "")
        self.assert_prints(f"run lake.clv --in {self.url}/o.csv.zst", "k,n,note\na/b,1,\nc,2,x\n")


class Compressed(FolderTest):
    def test_outputs_have_the_same_bytes_and_are_read_back(self) -> None:
        text = "n\n" + "".join(f"{n * 7919 % 10007}\n" for n in range(70_000))
        self.put({"in.csv": text})
        self.declare("n: i64")
        peers = {"gz": gzip.decompress, "bz2": bz2.decompress, "xz": lzma.decompress, "zst": None}
        for extension, unpack in peers.items():
            written = set()
            for layout in "--shards 1", "--shards 3 --checkpoint state":
                self.assertEqual(self.cleave(f"run copy.clv --in in.csv --out o.csv.{extension} {layout}").status, 0)
                written.add((self.folder / f"o.csv.{extension}").read_bytes())
            self.assertEqual(len(written), 1)
            self.assertTrue(unpack is None or unpack(written.pop()).decode() == text)
            self.assertTrue(self.cleave(f"run copy.clv --in o.csv.{extension} --shards 2") == (0, text, ""))

    def test_a_cut_file_is_named(self) -> None:
        self.put({"d/a.csv": "n\n1\n", "d/b.csv.bz2": bz2.compress(b"n\n2\n")[:-5]})
        self.assert_fails("d", "n: i64", "d/b.csv.bz2: error: the bzip2 data is cut short")

    def test_an_xz_file_cannot_ask_for_a_huge_window(self) -> None:
        packed = bytearray(lzma.compress(b"n\n1\n"))
        packed[16] = 38  # The dictionary's size, in the first block's header: 2 GiB.
        packed[20:24] = struct.pack("<I", zlib.crc32(packed[12:20]))
        self.put({"a.csv.xz": bytes(packed)})
        self.assert_fails("a.csv.xz", "n: i64", "a.csv.xz: error: this xz data needs a window of more than 128 MiB")
