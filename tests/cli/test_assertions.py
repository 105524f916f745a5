"""`assert` in live jobs, and where it would never run. tests/programs has the rest."""

from __future__ import annotations

from support import CommandTest, pipe_in

EVENTS = "input events { ts: time, n: i64 } watermark ts - 0s\n"


class AssertionTest(CommandTest):
    def test_a_live_job_stops_while_its_input_is_open(self) -> None:
        for before, row in ("", ", in the row at "), ("| union (events | where false)", "\n"):
            with self.subTest(before):
                self.write("job.clv", EVENTS + f"""output o = events {before}
                    | assert n > 0 else "not positive" | window ts every 1m {{ rows = count() }} | select {{ rows }}""")
                job = self.start("run job.clv --in -?live=yes --shards 2")
                pipe_in(job, "ts,n\n2025-01-01T00:00:01Z,1\n2025-01-01T00:00:02Z,-4\n2025-01-01T00:05:00Z,1\n")
                outcome = self.await_exit(job)
                self.assertEqual(outcome.status, 1)
                self.assertIn(f"not positive: the assertion fails for ts = 2025-01-01T00:00:02Z, n = -4{row}",
                              outcome.err)
                self.assertIn(outcome.out, ("", "rows\n"), "the window that lacks the row must not close")

    def test_one_that_no_output_depends_on_is_pointed_out(self) -> None:
        self.write("job.clv", "let few = range i in 0..3 | assert i < 2\noutput o = range i in 0..1")
        self.assertEqual(self.cleave("run job.clv"), (
            0, "i\n0\n", "warning: job.clv:1:29: this `assert` is not run, since no output depends on it\n"))
        outcome = self.cleave("run job.clv --out few=few.csv")
        self.assertEqual(outcome.status, 1)
        self.assertTrue(outcome.err.startswith("job.clv:1:29: error: the assertion fails for i = 2"), outcome.err)
