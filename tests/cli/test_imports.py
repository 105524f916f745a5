"""`import`: which files are read, how messages name them, and that their text goes wherever the job does."""

from __future__ import annotations

import json
import os
import shutil
from pathlib import Path

from support import CommandTest, pipe_in
from test_deploy import read_yaml

UNITS = "param RATE = 2\nfn scaled(n: i64) = n * RATE\n"
TAIL = "\noutput o = range i in 0..1\n"
LINALG = 'import "std/linalg"\n'


class Imports(CommandTest):
    def place(self, name: str, text: str) -> Path:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return self.write(name, text)

    def job(self) -> None:
        self.place("lib/base/units.clv", UNITS)
        self.place("lib/sales.csv", "n\n1\n2\n3\n")
        self.place("lib/tables.clv", 'import "std/signal"\nimport "base/units.clv"\n'
                                     'input sales { n: i64 } from "sales.csv"\n'
                                     'let large = sales | where scaled(n) > 4\n')
        self.place("jobs/job.clv", 'import "../lib/tables.clv"\nimport "../lib/base/units.clv"\n'
                                   "output o = large | set { m = scaled(n) }\n")

    def refusal(self, text: str) -> str:
        self.write("main.clv", text)
        outcome = self.cleave("check main.clv")
        self.assertEqual(outcome.status, 2)
        return outcome.err

    def test_paths_start_at_the_file_that_has_them(self) -> None:
        self.job()
        self.assertEqual(self.cleave("run jobs/job.clv --shards 2"), (0, "n,m\n3,6\n", ""))
        self.assertEqual(self.cleave("run jobs/job.clv --reference --set RATE=3").out, "n,m\n2,6\n3,9\n")
        self.library("lib/twice", "long twice(long n) { return 2 * n; }")
        self.place("lib/c.clv", 'extern twice(n: i64) -> i64 from "twice.so"\n')
        self.write("main.clv", 'import "lib/c.clv"\noutput o = range i in 4..5 | select { n = twice(i) }')
        self.assertEqual(self.cleave("run main.clv --reference"), (0, "n\n8\n", ""))

    def test_a_file_counts_once_by_any_path_and_in_a_cycle(self) -> None:
        self.write("a.clv", '\ufeffimport "b.clv"\rimport "main.clv"\r\nparam A = B + 1\n')
        self.write("b.clv", 'import "a.clv"\nimport "./b.clv"\nparam B = 1\n')
        (self.folder / "link.clv").symlink_to("b.clv")
        self.write("main.clv", 'import "a.clv"\nimport "link.clv"\n' + LINALG * 2 + "output o = range i in A..3")
        self.assertEqual(self.cleave("run main.clv --reference"), (0, "i\n2\n", ""))

    def test_mistakes_name_their_file(self) -> None:
        self.place("lib/units.clv", UNITS)
        for text, start in [
            ("\n\nfn half(n: i64) = m // 2\n", "3:19: error: no value named `m`\nfn half(n: i64) = m // 2\n"),
            ("\nparam A = 'a'", "2:11: error: "),
            ("param A =", "1:10: error: expected"),
            ("\noutput o = range i in 0..1",
             "2:1: error: an imported file may not have an `output`, and line 2 imports"),
            ('import "absent.clv"', "1:8: error: cannot import lib/absent.clv: No such file or directory"),
        ]:
            with self.subTest(text):
                self.place("lib/wrong.clv", text)
                message = self.refusal('import "lib/units.clv"\nimport "lib/wrong.clv"' + TAIL)
                self.assertTrue(message.startswith(f"lib/wrong.clv:{start}"), message)
        self.assertIn("main.clv:2:7: error: the name `RATE`",
                      self.refusal('import "lib/units.clv"\nparam RATE = 1' + TAIL))

    def test_what_cannot_be_imported(self) -> None:
        self.place("lib/units.clv", UNITS)
        os.mkfifo(self.folder / "pipe")
        for path, words in [
            ("lib", "not a regular file"), ("pipe", "not a regular file"), ("", "not the path of a file"),
            ("lib/units", "did you mean `lib/units.clv`?"), ("std/linag", "did you mean `std/linalg`?"),
        ]:
            with self.subTest(path):
                self.assertIn(words, self.refusal(f'import "{path}"' + TAIL))

    def test_faults_and_plans_name_the_imported_line(self) -> None:
        self.write("units.clv", UNITS)
        self.write("steps.clv", "\nlet odd = range i in 0..4\n  | set { n = 6 // (2 - i) }\n")
        self.write("main.clv", 'import "units.clv"\nimport "steps.clv"\noutput o = odd | group by n { c = count() }')
        for layout in "--reference", "--shards 2":
            outcome = self.cleave(f"run main.clv --out o.csv {layout}")
            self.assertEqual(outcome.status, 1)
            self.assertRegex(outcome.err, r"\Asteps.clv:3:17: error: integer division by zero.*\n  \| set \{ n = 6")
        self.assertIn("line 2 of steps.clv", self.cleave("plan main.clv").out)
        exchanges = json.loads(self.cleave("plan main.clv --shards 2 --format json").out)["exchanges"]
        self.assertEqual({exchange["line"] for exchange in exchanges}, {3})

    def test_an_imported_file_is_never_replaced(self) -> None:
        self.job()
        outcome = self.cleave("run jobs/job.clv --report lib/base/units.clv")
        self.assertEqual(outcome.status, 2)
        self.assertIn("this is a file that the program imports", outcome.err)
        self.assertEqual(self.read("lib/base/units.clv"), UNITS)

    def test_resuming_compares_imported_text(self) -> None:
        self.write("units.clv", UNITS)
        self.write("main.clv", 'import "units.clv"\ninput rows { n: i64 }\noutput o = rows')
        line = "run main.clv --in - --out o.csv --shards 1 --checkpoint saved --checkpoint-every 10ms"
        job = self.start(line)
        pipe_in(job, "n\n1\n")
        self.wait_until((self.folder / "saved/manifest.json").exists)
        job.kill()
        self.finish(job)
        self.write("units.clv", UNITS.replace("2", "3"))
        outcome = self.cleave(f"{line} --resume", "")
        self.assertEqual(outcome.status, 2)
        self.assertIn("the checkpoint is of another job: the program", outcome.err)

    def test_manifests_hold_a_program_that_needs_no_other_file(self) -> None:
        self.job()
        manifests = read_yaml(self.cleave("deploy jobs/job.clv --to kubernetes --image cleave:1").out)
        (text,) = [item["data"]["program"] for item in manifests if item["kind"] == "ConfigMap"]
        shutil.rmtree(self.folder / "lib/base")
        (self.folder / "lib/tables.clv").unlink()
        self.place("jobs/job.clv", text)
        self.assertEqual(self.cleave("run jobs/job.clv --reference"), (0, "n,m\n3,6\n", ""))
        self.assertIn("line 1 of lib/base/units.clv", self.cleave("check jobs/job.clv --set RATE=x").err)
        self.assertIn("this bundle of a program and its imports was changed", self.refusal(text[:-5]))

    def test_a_program_and_a_module_do_not_see_each_other(self) -> None:
        self.write("main.clv", """param N = 5
            param k = 1
            fn sqrt(x: f64) = 0.0
            fn panel_width(n: i64) = 0
            import "std/linalg"
            fn transpose(x: i64) = -x
            output o = range i in 0..1
              | select { l = cholesky([[4, 2], [2, 10]]), (values, vectors) = eigh([[3]]), t = transpose(N) }""")
        self.assertEqual(self.cleave("run main.clv --reference --out -?format=jsonl").out,
                         '{"l":[[2.0,0.0],[1.0,3.0]],"values":[3.0],"vectors":[[1.0]],"t":-5}\n')
        self.assertIn("no function named `rescaling`", self.refusal(LINALG + "param A = rescaling(1)" + TAIL))
        self.assertIn('write `import "std/linalg"` above',
                      self.refusal("param A = solve([[1]], [1])\n" + LINALG + TAIL))

    def test_messages_about_a_module_show_the_line_that_calls_it(self) -> None:
        for call, words in [
            ("c = product([[1, 2]], [[1, 2]])", "`b` of `product`"),
            ("(re, im) = fft([1, 2, 3], [1, 2, 3])", "`fft` takes a length that is a power of two, not 3"),
            ("c = product([1 for y in 0..99999, x in 0..1], [1 for y in 0..1, x in 0..99999])", "elements"),
        ]:
            with self.subTest(call):
                message = self.refusal(f'{LINALG}import "std/signal"\noutput o = range i in 0..1 | select {{ {call} }}')
                self.assertRegex(message, r"\Amain.clv:3:")
                self.assertIn(words, message)
