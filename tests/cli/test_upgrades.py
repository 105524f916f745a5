"""`--resume --upgrade`, by which a changed program takes over a live job, and `cleave state`."""

from __future__ import annotations

import json
import os
import random
import shutil
import signal
import socket
from datetime import datetime, timedelta
from pathlib import Path

from support import PATIENCE, CommandTest, Job, Outcome, pipe_in, port_of, workers_of

SAMPLES = Path(__file__).resolve().parents[1] / "runtime/checkpoint/samples"
INPUT = "input rows { key: str, n: i64, ts: time } watermark ts - 0s\n"
TOTALS = INPUT + """let totals = rows | scan by key with { total = 0 } { total = total + n }
output out = totals | select { key, total }
"""
WINDOWS = INPUT + "output out = rows | window ts every 10s by key { a = sum(2 * n), b = sum(3 * n) } | select { a, b }"
SITES = INPUT + """input sites { key: str, site: str, floor: i64 }
output out = rows | lookup sites on key | select { place = site }
"""
SHARDED = INPUT + """cluster crew[3]
let totals = rows | send crew by key | scan by key with { total = 0 } { total = total + n }
output out = totals | send main in order | select { key, total }
"""
LINE = "run job.clv --in rows=-?live=yes --out out=out.csv --checkpoint saved --resume"

Row = tuple[str, object, int]


def csv_of(rows: list[Row]) -> str:
    start = datetime(2024, 1, 1)
    return "key,n,ts\n" + "".join(f"{key},{n},{(start + timedelta(seconds=at)).isoformat()}\n" for key, n, at in rows)


class UpgradeTest(CommandTest):
    def attempt(self, program: str, rows: list[Row], options: str = "--upgrade") -> Outcome:
        """A pipe that ends drains the job, whose checkpoint is from before that."""
        self.write("job.clv", program)
        return self.cleave(f"{LINE} --shards 2 {options}", csv_of(rows))

    def serve(self, program: str, rows: list[Row], options: str = "--upgrade") -> str:
        outcome = self.attempt(program, rows, options)
        self.assertEqual(outcome.status, 0, outcome.err)
        return outcome.err

    def files(self) -> dict[Path, bytes]:
        return {path: path.read_bytes() for path in [*self.folder.glob("saved/*"), *self.folder.glob("out.*")]}

    def refuse(self, program: str, *mentions: str, options: str = "--upgrade") -> None:
        before = self.files()
        outcome = self.attempt(program, [], options)
        self.assertEqual(outcome.status, 2, outcome.err)
        for mention in mentions:
            self.assertIn(mention, outcome.err)
        self.assertEqual({path.name for path, _ in self.files().items() ^ before.items()} - {"lock.cleave"}, set())

    def lines(self, name: str = "out.csv") -> list[str]:
        return self.read(name).split("\n")[1:-1] if (self.folder / name).exists() else []

    def feed(self, program: str, rows: list[Row], lines: int, options: str = "--upgrade") -> Job:
        """The job runs on, and has written so many lines."""
        self.write("job.clv", program)
        job = self.start(f"{LINE} --shards 2 {options}")
        pipe_in(job, csv_of(rows))
        self.wait_until(lambda: len(self.lines()) >= lines or job.poll() is not None)
        if job.poll() is not None:
            self.fail(self.finish(job).err)
        return job


class State(UpgradeTest):
    def test_states_go_by_their_names_and_then_by_their_order(self) -> None:
        def program(first: str, second: str, order: int = 1) -> str:
            states = ", ".join([f"{first} = 0", f"{second} = 0"][::order])
            return f"""{INPUT}output out = rows | scan by key with {{ {states} }}
                {{ {first} = {first} + n, {second} = {second} + 1 }} | select {{ x = {first}, y = {second} }}"""

        self.serve(program("total", "seen"), [("a", 10, 0)])
        self.assertNotIn("takes the values", self.serve(program("total", "seen", -1), [("a", 10, 1)]))
        self.assertIn("`amount` takes the values of `total`", self.serve(program("amount", "seen"), [("a", 10, 2)]))
        self.assertEqual(self.lines(), ["10,1", "20,2", "30,3"])

    def test_state_that_does_not_fit_is_refused_by_name_or_dropped(self) -> None:
        self.serve(TOTALS, [("a", 1, 0)])
        self.refuse(TOTALS.replace("+ n", "+ n + 0"), "--upgrade", options="")
        self.refuse(TOTALS.replace("totals", "sums"), "the `scan` of `totals`", "--upgrade=drop")
        self.refuse(TOTALS.replace("by key", "by key, n"), "its keys were `key: str`")
        floats = TOTALS.replace("total = 0", "total = 0.5")
        self.refuse(floats, "its state was `total: i64`, and is now `total: f64`")
        self.assertIn("the `scan` of `totals` starts empty", self.serve(floats, [("a", 2, 1)], "--upgrade=drop"))
        self.assertNotIn("starts empty", self.serve(floats, [("a", 2, 2)], "--upgrade=drop"))
        self.assertEqual(self.lines(), ["a,1", "a,2.5", "a,4.5"])

    def test_aggregates_go_by_their_columns(self) -> None:
        self.serve(WINDOWS, [("a", 1, 0)])
        self.refuse(WINDOWS.replace("10s", "20s"), "the `window` of `out`", "other lengths")
        self.refuse(WINDOWS.replace("a = sum", "a = max"), "nothing was saved for the `max(...)` in `a`")
        self.serve(WINDOWS.replace("a = sum(2 * n), b = sum(3 * n)", "b = sum(3 * n), a = sum(2 * n)"), [("a", 10, 1)])
        self.assertEqual(self.lines(), ["22,33"])

    def test_a_filter_below_an_operator_leaves_no_mark_on_its_state(self) -> None:
        program = INPUT + """param LEAST = 5
            output out = rows | sort ts | where n >= LEAST | select { key }"""
        self.serve(program, [("small", 1, 0), ("large", 9, 0)])
        self.serve(program, [("next", 1, 1)], "--upgrade --set LEAST=0")
        self.assertEqual(self.lines(), ["small", "large", "next"])

    def test_held_rows_must_have_the_columns_and_the_order_that_are_needed(self) -> None:
        program = INPUT + "output out = rows | sort ts | select { x = key }"
        self.serve(program, [("a", 1, 0)])
        self.refuse(program.replace("x = key", "x = n"), "the `sort` of `out`", "lack `n`")
        self.refuse(program.replace("| sort", "| explode i in 0..n | sort"), "another order")

    def test_a_longer_take_counts_from_the_rows_that_were_taken(self) -> None:
        program = INPUT + "output out = rows | take 1 by key | select { n }"
        self.serve(program, [("a", n, 0) for n in range(5)])
        self.serve(program.replace("take 1", "take 3"), [("a", n, 1) for n in range(5, 10)])
        self.assertEqual(self.lines(), ["0", "5", "6"])

    def test_a_longer_allowance_opens_no_window_again(self) -> None:
        self.serve(WINDOWS, [("a", 1, 0), ("a", 2, 11)])
        outcome = self.attempt(WINDOWS.replace("- 0s", "- 1m"), [("a", 4, 5)])
        self.assertIn("the row is late", outcome.err)
        self.assertIn("the watermark of input `rows` stands at 2024-01-01T00:00:11Z", outcome.err)

    def test_a_longer_allowance_may_be_taken_back(self) -> None:
        self.serve(WINDOWS, [("a", 1, 0), ("a", 2, 11)])
        self.serve(WINDOWS.replace("- 0s", "- 1m"), [("a", 4, 12)])
        self.serve(WINDOWS, [("a", 8, 13)])
        self.assertEqual(self.lines(), ["2,3", "28,42"])

    def test_a_new_input_starts_at_the_watermark_of_the_operator_that_it_joins(self) -> None:
        self.serve(WINDOWS, [("a", 1, 0), ("a", 2, 11)])
        self.write("more.csv", csv_of([("a", 4, 5), ("a", 8, 12)]))
        program = INPUT.replace("rows", "more") + WINDOWS.replace("= rows", "= rows | union more")
        said = self.serve(program, [], "--upgrade --in more=more.csv?late=skip&live=yes")
        self.assertIn("the watermark of input `more` stands at 2024-01-01T00:00:11Z", said)
        self.assertIn("has reached 2024-01-01T00:00:11Z; later ones are only counted", said)
        self.assertEqual(self.lines(), ["2,3", "20,30"])

    def test_the_stamps_of_a_new_input_are_not_ahead_by_its_allowance(self) -> None:
        program = INPUT + "output out = rows | window ts every 10s { last = max(ts) } | select { last }"
        self.serve(program, [("a", 1, 0)])
        self.write("more.csv", "key,n\na,1\n")
        more = INPUT.replace("rows", "more").replace("0s", "36500d")
        self.serve(more + program.replace("= rows", "= rows | union more"), [],
                   "--upgrade --in more=more.csv?live=yes&stamp=ts")
        self.assertLessEqual(int(self.lines()[1][:4]), datetime.now().year + 1)

    def test_a_drain_saves_no_window_that_the_watermark_has_closed(self) -> None:
        self.serve(WINDOWS, [("a", 1, 0), ("a", 2, 11)])
        self.assertEqual(json.loads(self.cleave("state saved --format json").out)["operators"][0]["rows"], 1)

    def test_an_operator_whose_time_would_go_back_takes_no_state(self) -> None:
        self.serve(WINDOWS, [("a", 1, 0), ("a", 2, 11)])
        earlier = WINDOWS.replace("= rows", "= rows | set { ts = ts - 10s }")
        self.refuse(earlier, "the `window` of `out`: input `rows` would now bring it times that it has passed")
        self.refuse(WINDOWS.replace(" watermark ts - 0s", ""), "now none does", options="--upgrade --until-end")
        self.assertIn("the `window` of `out` starts empty", self.serve(earlier, [("a", 4, 12)], "--upgrade=drop"))
        self.assertEqual(self.lines(), ["2,3", "8,12"])

    def test_a_resume_with_another_format_is_told_to_upgrade(self) -> None:
        self.serve(INPUT + "output out = rows | window ts every 10s { n = count() } | select { n }", [("a", 1, 0)])
        self.assertEqual(json.loads(self.cleave("state saved --format json").out)["operators"][0]["by"], [])
        line = LINE.replace("live=yes", "live=yes&sep=;")
        self.assertIn("add `--upgrade`", self.cleave(line, "").err)
        self.assertEqual(self.cleave(f"{line} --upgrade", csv_of([("a", 1, 1)]).replace(",", ";")).status, 0)
        self.assertEqual(self.lines(), ["2"])

    def test_a_loop_goes_on_with_what_it_carries(self) -> None:
        program = INPUT + """loop tick over rows by ts every 10s with seen = (range n in 0..1) {
              let all = seen | union (rows | select { n })
              emit sums = all | group { total = sum(n) }
              next seen = all
            }
            output out = sums | select { total }"""
        self.finish(self.feed(program, [("a", 1, 0), ("a", 2, 10)], 1))
        self.refuse(program.replace("10s", "20s"), "spans of another length")
        self.serve(program.replace("sum(n)", "-sum(n)"), [("a", 4, 20)])
        self.assertEqual(self.lines(), ["1", "-3", "-7"])


class SideTables(UpgradeTest):
    def test_a_table_is_made_again_unless_its_file_has_changed(self) -> None:
        options = "--upgrade --in sites=sites.csv"
        self.write("sites.csv", "key,site,floor\na,old,1\n")
        self.finish(self.feed(SITES, [("a", 1, 0)], 1, options))
        self.finish(self.feed(SITES.replace("= site", "= site + str(floor)"), [("a", 1, 1)], 2, options))
        self.write("sites.csv", "key,site,floor\na,new,2\n")
        self.assertIn("the rows that it read", self.finish(self.feed(SITES, [("a", 1, 2)], 3, options)).err)
        floors = SITES.replace("= site", "= floor")
        self.assertIn("is read again", self.finish(self.feed(floors, [("a", 1, 3)], 4, options)).err)
        self.assertEqual(self.lines(), ["old", "old1", "old", "2"])
        (self.folder / "sites.csv").unlink()
        self.refuse(SITES, "would stay empty", options="--upgrade=drop --in sites=sites.csv")

    def test_a_table_in_the_program_may_be_edited(self) -> None:
        program = INPUT + """let rates = table [{ key = "a", rate = 2 }]
            output out = rows | lookup rates on key | select { rate }"""
        self.finish(self.feed(program, [("a", 1, 0)], 1))
        self.serve(program.replace("2 }", '3 }, { key = "b", rate = 4 }'), [("a", 1, 1), ("b", 1, 1)])
        self.assertEqual(self.lines(), ["2", "3", "4"])


class Ends(UpgradeTest):
    def test_inputs_and_outputs_may_come_go_and_move(self) -> None:
        self.serve(TOTALS, [("a", 1, 0)])
        more = "input firsts { key: str, n: i64 }\noutput known = firsts\n" + TOTALS
        self.serve(more, [("a", 2, 1)], "--upgrade --in firsts=rows.csv --out known=known.csv --rejects bad.jsonl")
        self.serve(TOTALS, [("a", 4, 2)])
        self.assertEqual((self.lines(), len(self.lines("known.csv"))), (["a,1", "a,3", "a,7"], 3))
        self.assertEqual({path.name.split("-")[1] for path in self.folder.glob("saved/journal-*")}, {"0"})

    def test_a_file_keeps_one_header(self) -> None:
        self.serve(TOTALS, [("a", 1, 0)])
        wider = TOTALS.replace("key, total }", "key, n, total }")
        self.refuse(wider, "other columns", "move it away", options="--upgrade=drop")
        (self.folder / "out.csv").rename(self.folder / "old.csv")
        self.serve(wider, [("a", 2, 1)])
        self.assertEqual(self.read("out.csv"), "key,n,total\na,2,3\n")
        self.refuse(wider + "output new = rows", "output `new` is new", options="--upgrade --out new=old.csv")

    def test_the_new_program_reads_the_journal_and_gets_past_what_stopped_the_old(self) -> None:
        self.serve(TOTALS, [("a", 1, 0)])
        self.assertEqual(self.attempt(TOTALS, [("a", 2.5, 1)]).status, 1)
        self.refuse(TOTALS.replace("{ key: str", "{ more: i64?, key: str"), "its old fields", "suspend")
        self.serve(TOTALS.replace("n: i64", "n: f64").replace("+ n", "+ i64(2 * n)"), [("a", 1, 2)])
        self.assertEqual(self.lines(), ["a,1", "a,6", "a,8"])

    def test_replies_may_have_other_columns(self) -> None:
        program = """input rows { caller: i64, n: i64 }
            output out = rows | scan with { total = 0 } { total = total + n } | select { caller, total }"""
        place = "tcp://127.0.0.1:0"
        line = f"run job.clv --in {place}?client=caller --out {place}?to=caller --checkpoint saved --resume --upgrade"
        for columns, reply in ("total }", "total\n2\n"), ("n, total }", "n,total\n2,4\n"):
            self.write("job.clv", program.replace("total }", columns))
            job = self.start(f"{line} --shards 1")
            assert job.stderr
            port = port_of(next(said for said in job.stderr if said.startswith("listening: rows")))
            with socket.create_connection(("127.0.0.1", port), PATIENCE) as client, client.makefile() as replies:
                client.sendall(b"n\n2\n")
                self.assertEqual(replies.readline() + replies.readline(), reply)
            job.send_signal(signal.SIGTERM)
            self.assertEqual(job.wait(PATIENCE), 0)

    def test_rows_that_no_reader_has_taken_are_not_dropped_unasked(self) -> None:
        options = "--upgrade --out more=tcp://127.0.0.1:0"
        job = self.feed(TOTALS + "output more = rows", [("a", 1, 0)], 1, f"{options} --checkpoint-every 20ms")
        self.wait_until(lambda: self.cleave("state saved totals").out == "key,total\na,1\n")
        self.kill_launcher(job)
        self.refuse(TOTALS, "the rows that output `more` has yet to deliver")

    def test_rows_that_were_released_stay_whole(self) -> None:
        line = LINE.replace("out.csv", "-") + " --upgrade --checkpoint-every 1h"
        self.write("job.clv", TOTALS)
        job = self.start(line)
        assert job.stdin and job.stdout
        pipe_in(job, csv_of([("a", 0, 0), ("a", 500, 1)]))
        self.assertEqual([job.stdout.readline() for _ in range(3)], ["key,total\n", "a,0\n", "a,500\n"])
        self.kill_launcher(job)
        self.write("job.clv", TOTALS.replace("+ n", "+ 10 * n"))
        rows = self.cleave(line, csv_of([("a", 1, 2)])).out.split()
        self.assertEqual([row for row in rows if row not in ("key,total", "a,0")], ["a,5000", "a,5010"])


class Clusters(UpgradeTest):
    def test_keyed_state_moves_with_its_keys(self) -> None:
        keys = [f"key{number}" for number in range(40)]
        for turn, size in enumerate([3, 5, 1, 2], 1):
            self.serve(SHARDED.replace("[3]", f"[{size}]"), [(key, 1, turn) for key in keys], "--upgrade --shards 1")
            self.assertEqual(self.lines()[-len(keys):], [f"{key},{turn}" for key in keys])
        self.write("keys.clv", "input k { key: str }\noutput o = k | select { member = hash(key) % 2, key, total = 4 }"
                   " | sort member, key")
        expected = self.cleave("run keys.clv --in -", "\n".join(["key", *keys, ""]))
        self.assertEqual(self.cleave("state saved totals"), expected)

    def test_other_state_is_refused(self) -> None:
        program = SHARDED.replace("totals | send", "totals | number seen by n | send")
        self.serve(program, [("a", 1, 0)], "--shards 1")
        self.refuse(program.replace("[3]", "[2]"), "the `number` of `out`", "3 members of `crew`")
        self.refuse(program.replace("crew by key", "crew[n % 3]"), "the `scan` of `totals`", "in another way")


class Crashes(UpgradeTest):
    def test_a_lost_worker_restarts_the_new_program(self) -> None:
        self.serve(TOTALS, [("a", 1, 0)])
        job = self.feed(TOTALS.replace("+ n", "+ 10 * n"), [("a", 1, 1)], 2, "--upgrade --checkpoint-every 1h")
        os.kill(workers_of(job)[0], signal.SIGKILL)
        self.assertIn("restarting", self.finish(job, csv_of([("a", 1, 2)]).partition("\n")[2]).err)
        self.assertEqual(self.lines(), ["a,1", "a,11", "a,21"])

    def test_either_program_goes_on_from_a_switch_that_was_cut_short(self) -> None:
        # The launcher is killed at each call that makes a file durable, in turn.
        self.library("kills", """#include <stdlib.h>
            #include <sys/syscall.h>
            static int calls;
            int fsync(int file) {
              if (++calls == atoi(getenv("LAST"))) raise(SIGKILL);
              return syscall(SYS_fsync, file);
            }
            int fdatasync(int file) { return fsync(file); }""")
        self.serve(TOTALS, [("a", 1, 0)])
        shutil.copytree(self.folder, self.temporary.with_name("kept"))
        changed = "input none { n: i64 }\n" + TOTALS.replace("+ n", "+ 10 * n")
        switched = []
        while True not in switched[:-1]:
            shutil.rmtree(self.folder)
            shutil.copytree(self.temporary.with_name("kept"), self.folder)
            self.write("job.clv", changed)
            variables = {"LD_PRELOAD": str(self.folder / "kills.so"), "LAST": str(len(switched) + 1),
                         "ASAN_OPTIONS": "verify_asan_link_order=0"}
            self.assertEqual(self.await_exit(self.start(f"{LINE} --upgrade", variables)).status, -signal.SIGKILL)
            switched.append(self.is_switched())
            if len(switched) % 2:
                self.assertEqual(self.attempt(TOTALS, [], "").status, 2 if switched[-1] else 0)
            self.serve(changed, [("a", 1, 1)])
            self.assertEqual(self.lines(), ["a,1", "a,11"])
        self.assertGreater(switched.count(False), 3)

    def is_switched(self) -> bool:
        return (self.folder / "saved/job.cleave").read_bytes() != (
            self.temporary.with_name("kept") / "saved/job.cleave").read_bytes()


# Each with a change that moves columns or aggregates, and leaves the rows as they are.
STEPS = [
    ("sort ts | scan by key, m with { a = 0, b = 1 } { a = a + n, b = b + a } until ts + 9s as gone",
     "key, m", "m, key"),
    ("scan by key with { a = 0, b = 1 } { a = a + n, b = b + 1 }", "a = 0, b = 1", "b = 1, a = 0"),
    ("number place by key, m", "key, m", "m, key"),
    ("take 4 by key, m", "key, m", "m, key"),
    ("select { m, key } | distinct", "m, key", "key, m"),
    ("rolling 3 by key { a = sum(n), b = max(m) }", "a = sum(n), b = max(m)", "b = max(m), a = sum(n)"),
    ("window ts every 7s by key { a = mean(n), b = first(m) }",
     "a = mean(n), b = first(m)", "b = first(m), a = mean(n)"),
    ("window ts every 1s size 40s by m { a = median(n), c = count(), b = count_distinct(key) }",
     "a = median(n), c = count()", "c = count(), a = median(n)"),
    ("window ts every 5s since 1m by m { a = median(n), b = sum(n) }", "a = median(n), b = sum(n)",
     "b = sum(n), a = median(n)"),
    ("group by key, at = truncate(ts, 20s) { a = sum(n), b = min(m) }",
     "a = sum(n), b = min(m)", "b = min(m), a = sum(n)"),
    ("quorum 3 by key, m { a = sum(n), b = max(n) }",
     "key, m { a = sum(n), b = max(n)", "m, key { b = max(n), a = sum(n)"),
    ("stack 7 { n, m }", "n, m", "m, n"),
    ("join others on key, m == k", "key, m == k", "m == k, key"),
    ("join others on key, m == k, ts in at - 5s..at + 5s", "key, m == k", "m == k, key"),
    ("without others on key, m == k, ts in at - 5s..at + 5s", "key, m == k", "m == k, key"),
    ("within others on key, ts == at", "key, ts == at", "ts == at, key"),
    ("lookup others on key, m == k, ts >= at else null", "key, m == k", "m == k, key"),
]


class Harmless(UpgradeTest):
    def program(self, changed: bool) -> str:
        text = INPUT + f"let all = rows | set {{ {'extra = n + 1, ' * changed}m = n % 3 }}\n"
        text += "let others = all | where n < 5 | select { key, k = m, at = ts, other = n }\n"
        for number, (step, before, after) in enumerate(STEPS):
            step = step.replace(before, after) if changed else step
            source = "all | drop extra" if changed else "all"
            text += f"let s{number} = {source} | {step}\noutput o{number} = s{number}\n"
        return text + "output out = all | select { n }\n"

    def outputs(self, prefix: str) -> list[list[list[tuple[str, object]]]]:
        texts = [self.read(f"{prefix}{number}.jsonl") for number in range(len(STEPS))]
        return [sorted((sorted(json.loads(line).items()) for line in text.splitlines()), key=repr) for text in texts]

    def test_a_suspended_job_goes_on_as_if_it_had_never_stopped(self) -> None:
        seeded = random.Random(int(os.environ.get("CLEAVE_TEST_SEED", "1")))
        rows: list[Row] = [(seeded.choice("abcde"), seeded.randrange(10), at // 2) for at in range(240)]
        first, second = sorted(seeded.sample(range(20, 220), 2))

        def sinks(prefix: str) -> str:
            return " ".join(f"--out o{number}={prefix}{number}.jsonl" for number in range(len(STEPS)))

        for changed, start, end in (False, 0, first), (True, first, second):
            options = f"--upgrade {sinks('o')} --shards {seeded.randrange(1, 5)}"
            job = self.feed(self.program(changed), rows[start:end], end, options)
            job.send_signal(signal.SIGTERM)
            self.assertNotIn("starts empty", self.await_exit(job).err)
        self.assertNotIn("starts empty", self.serve(self.program(False), rows[second:], f"--upgrade {sinks('o')}"))
        self.write("all.csv", csv_of(rows))
        self.assertEqual(self.cleave(f"run job.clv --in all.csv --reference {sinks('r')} --out out=r.csv").status, 0)
        for (step, _, _), got, expected in zip(STEPS, self.outputs("o"), self.outputs("r")):
            self.assertTrue(expected, step)
            self.assertEqual(got, expected, step)


class ReleasedFormats(UpgradeTest):
    def resume(self, sample: str, added: str, options: str) -> tuple[Outcome, dict[str, list[str]]]:
        copy = self.temporary.with_name(f"{Path(sample).name}{len(added)}{options}")
        self.folder = shutil.copytree(SAMPLES / sample, copy)
        recipe = json.loads(self.read("sample.json"))
        self.write("job.clv", added + self.read("job.clv"))
        line = f"{recipe['arguments']} --checkpoint state --resume --shards 2 {options}"
        outcome = self.cleave(line, recipe["resumed_input"])
        return outcome, {path.name: sorted(path.read_text().splitlines()) for path in self.folder.glob("*.jsonl")}

    def test_the_live_jobs_of_format_2_are_taken_over(self) -> None:
        for name in "live", "timers", "spans", "intervals":
            _, expected = self.resume(f"format2/{name}", "", "")
            for added in "", "param UNUSED = 1\n":
                with self.subTest(name, added=added):
                    outcome, outputs = self.resume(f"format2/{name}", added, "--upgrade")
                    self.assertEqual((outcome.status, outputs), (0, expected), outcome.err)
                    self.assertNotIn("nothing takes", outcome.err)

    def test_a_job_of_format_1_says_what_it_lacks_and_goes_on(self) -> None:
        _, expected = self.resume("format1/live", "", "")
        refused, _ = self.resume("format1/live", "param UNUSED = 1\n", "--upgrade")
        self.assertEqual(refused.status, 2)
        self.assertIn("with the old program and `--upgrade`", refused.err)
        outcome, outputs = self.resume("format1/live", "", "--upgrade=drop")
        self.assertEqual((outcome.status, outputs), (0, expected))
        self.assertIn("nothing takes the state of the `scan`", outcome.err)


class Inspection(UpgradeTest):
    def test_the_operators_and_the_rows_of_a_scan(self) -> None:
        self.assertIn("no checkpoint", self.cleave("state saved").err)
        rows: list[Row] = [("b", 1, 0), ("a", 2, 1), ("b", 4, 1)]
        self.serve(TOTALS + "output last = rows | sort ts", rows, "--out last=last.csv")
        listed = json.loads(self.cleave("state saved --format json").out)["operators"]
        self.assertEqual([(one["stream"], one["kind"], one["by"], one["keys"], one["rows"]) for one in listed],
                         [("totals", "scan", ["key"], 2, 2), ("last", "sort", [], 1, 2)])
        self.assertTrue(all(one["bytes"] > 0 for one in listed))
        self.assertRegex(self.cleave("state saved").out, r"totals +scan +key +main +2 +2 +\d+\n")
        self.assertEqual(self.cleave("state saved totals"), (0, "key,total\na,2\nb,5\n", ""))
        self.assertEqual(self.cleave("state saved totals --out rows.jsonl").status, 0)
        self.assertEqual(self.read("rows.jsonl"), '{"key":"a","total":2}\n{"key":"b","total":5}\n')
        self.assertIn("choose from `totals`", self.cleave("state saved last").err)

    def test_a_running_job_may_remove_files(self) -> None:
        keys = sorted(f"key{number}" for number in range(50))
        job = self.feed(TOTALS, [(key, 1, 0) for key in keys], len(keys), "--checkpoint-every 1ms")
        self.wait_until(lambda: len(self.cleave("state saved totals").out.split()) > len(keys))
        for _ in range(5):
            reader = self.start("state saved totals")
            while reader.poll() is None:
                pipe_in(job, csv_of([(key, 0, 0) for key in keys]).partition("\n")[2])
            self.assertEqual(self.finish(reader), (0, "key,total\n" + "".join(f"{key},1\n" for key in keys), ""))
