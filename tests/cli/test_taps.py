"""`--out NAME=` of a `let`."""

from __future__ import annotations

from support import CommandTest, pipe_in

PROGRAM = """cluster nodes[2]
input rows { key: str, n: i64 }
input spare { m: i64 }
let doubled = rows | set { n = 2 * n }
let aside = spare | where m > 0
let spread = doubled | send nodes by key
loop round in 0..1 with carried = (spread | send main) {
  let inner = carried | where n > 2
  next carried = inner
}
let after = carried
output o = after | group { total = sum(n) }
"""
DOUBLED = "key,n\na,2\nb,4\na,6\n"


class TapTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("job.clv", PROGRAM)

    def test_a_let_is_written_beside_the_outputs(self) -> None:
        for way in "--reference", "--shards 2":
            with self.subTest(way):
                line = f"run job.clv --in rows.csv --out doubled=d.csv --out o.csv --out after=a.csv {way}"
                self.assertEqual(self.cleave(line), (0, "", ""))
                self.assertEqual([self.read(name) for name in ("d.csv", "a.csv", "o.csv")],
                                 [DOUBLED, "key,n\na,6\nb,4\n", "total\n10\n"])

    def test_a_let_that_no_output_needs_is_run_with_its_input(self) -> None:
        self.write("spare.csv", "m\n0\n5\n")
        line = "run job.clv --in rows=rows.csv --out aside=aside.csv --shards 1"
        self.assertIn("the input `spare` has no source", self.cleave(line).err)
        self.assertEqual(self.cleave(f"{line} --in spare=spare.csv"), (0, "total\n10\n", ""))
        self.assertEqual(self.read("aside.csv"), "m\n5\n")

    def test_a_stream_that_cannot_be_written_is_refused(self) -> None:
        for name, message in (
                ("spread", "job.clv:6:5: error: `spread` is at the cluster `nodes`, so it cannot be an output"),
                ("inner", "job.clv:8:7: error: `inner` is inside a loop, so it cannot be an output"),
                ("rows", "no output or `let` named `rows`, only `o`, `doubled`, `aside`, `after`;")):
            with self.subTest(name):
                outcome = self.cleave(f"run job.clv --in rows.csv --out {name}=x.csv")
                self.assertEqual(outcome.status, 2)
                self.assertIn(message, outcome.err)

    def test_a_checkpoint_belongs_to_the_streams_that_were_named(self) -> None:
        self.write("live.clv", "input rows { n: i64 } let doubled = rows | set { n = 2 * n } let after = doubled "
                               "output o = after")
        line = "run live.clv --in -?live=yes --out o.csv --shards 1 --checkpoint state --resume"
        job = self.start(f"{line} --out doubled=d.csv")
        pipe_in(job, "n\n1\n")
        self.await_file("d.csv", "n\n2\n")
        job.terminate()
        self.assertEqual(self.await_exit(job).status, 0)
        for other in "", "--out after=d.csv", "--out doubled=d.csv --out after=a.csv":
            with self.subTest(other):
                outcome = self.cleave(f"{line} {other}", "")
                self.assertNotEqual(outcome.status, 0)
                self.assertRegex(outcome.err, "output `doubled` is gone|output `after` is new")
        self.assertEqual(self.cleave(f"{line} --out doubled=d.csv", "n\n5\n").status, 0)
        self.assertEqual(self.read("d.csv"), "n\n2\n10\n")

    def test_the_other_commands_take_it(self) -> None:
        given = "job.clv --in rows.csv --out doubled=d.csv"
        self.assertIn("output doubled", self.cleave(f"plan {given}").out)
        self.assertIn("--out doubled=d.csv", self.cleave(f"deploy {given} --to slurm --nodes 1").out.replace("'", ""))
        self.assertIn("no output or `let` named `none`", self.cleave("plan job.clv --out none=x.csv").err)
        self.assertIn("no output or `let` named `none`", self.cleave("bench job.clv --out none=x.csv").err)
