"""What each command writes, and how it refuses."""

from __future__ import annotations

import contextlib
import json
import os
import pty
import resource
import select
import socket
import subprocess
import time

from support import ANSWER, PATIENCE, ROWS, TOTALS, CommandTest, Outcome

TWO_WAYS = """param least = 0
input left { n: i64 } from "rows.csv"
input right { key: str }
input spare { n: i64 }
output numbers = left | where n > least
output keys = right
"""


class Usage(CommandTest):
    def test_help_has_an_example(self) -> None:
        listing = self.cleave("--help").out.partition("Subcommands:\n")[2].partition("\n\n")[0]
        commands = [line.split()[0] for line in listing.splitlines()]
        self.assertLessEqual({"run", "deploy", "worker"}, set(commands))
        for command in ("", *commands):
            with self.subTest(command):
                status, out, err = self.cleave(f"{command} --help")
                self.assertEqual((status, err), (0, ""))
                self.assertEqual(self.cleave(f"help {command}").out, out)
                example = out.partition(f"Example:\n  cleave {command}")[2].partition("\n")[0]
                self.assertNotEqual(example, "")
                if command:
                    for option in (word for word in example.split() if word.startswith("--")):
                        self.assertIn(f"\n  {option} ", out)
        self.assertRegex(self.cleave("--version").out, r"^cleave \d+\.\d+\.\d+\n$")

    def test_a_bad_command_line_exits_2(self) -> None:
        self.write("two.clv", TWO_WAYS)
        self.write("since.clv", 'param SINCE = time("2001-01-31")\n' + TOTALS)
        run = "run totals.clv --in rows.csv"
        for line, message in [
            ("", "error: name a command"),
            ("run", "error: PROGRAM is required; see `cleave run --help`"),
            ("rnu totals.clv", "error: no command is named `rnu` (did you mean `run`?); see `cleave --help`"),
            ("launch totals.clv", "error: no command is named `launch`; see `cleave --help`"),
            ("totals.clv", "error: name a command first, as in `cleave run totals.clv`"),
            ("run totals.clv --input rows.csv", "no option is named `--input` here (did you mean `--in`?)"),
            ("--unsorted run totals.clv", "error: put `--unsorted` after the command; see"),
            ("run totals.clv --in", "error: --in needs a value; see `cleave run --help`"),
            ("check totals.clv two.clv", "`two.clv` is one word too many; a command takes one program; see"),
            ("manual run", "error: `run` is one word too many; see `cleave manual --help`"),
            (f"{run} --shrads 2", "error: no option is named `--shrads` here (did you mean `--shards`?); see"),
            (f"{run} more.csv", "`more.csv` is one word too many; put a glob, or a path with spaces, in quotes"),
            ("run totals.clv rows.csv", "`rows.csv` is one word too many; a command takes one program, and data"),
            (f"{run} --out ./totals.clv", "./totals.clv: error: this is the program, and would be replaced"),
            (f"{run} --report rows.csv", "rows.csv: error: this is an input, and would be replaced"),
            ("run totals.clv --in r*.csv --rejects rows.csv", "rows.csv: error: this is an input, and would be"),
            ("deploy totals.clv --to slurm --in rows.csv?sepp=;", "no option is named `sepp` here"),
            ("deploy totals.clv --to slurm --in rows.csv --out o.npy", "the format `npy` cannot hold `key: str`"),
            ("check since.clv --set SINCE=yesterday", 'cannot read "yesterday" as time'),
            ("check none.clv", "none.clv: error: cannot read the program: No such file or directory"),
            ("check .", ".: error: cannot read the program: Is a directory"),
            ("run totals.clv", "the input `rows` has no source"),
            (f"{run} --in rows=b.csv", "--in binds `rows` twice, to rows.csv and to b.csv"),
            ("run totals.clv --in rose=rows.csv", "no input named `rose`, only `rows`"),
            ("run totals.clv --in rows=", "the path is empty"),
            ("run two.clv --in rows.csv", "say which, as in --in left=rows.csv"),
            ("run two.clv --in left=- --in right=-", "`left` and `right` both read standard input"),
            (f"{run} --out o.csv --report ./o.csv", "./o.csv would be written twice"),
            (f"{run} --shards 0", "--shards takes a whole number from 1 to 1024, not `0`"),
            (f"{run} --shards main=1025", "--shards takes a whole number from 1 to 1024, not `1025`"),
            (f"{run} --shards elsewhere=2", "elsewhere"),
            (f"{run} --threads two", "--threads takes a whole number from 1 to 4096, not `two`"),
            (f"{run} --batch 1.5", "--batch takes a whole number from 1 to 1000000000, not `1.5`"),
            (f"{run} --set least", "--set takes PARAM=VALUE, not `least`"),
            (f"{run} --disable everything", "everything"),
            ("plan totals.clv --format yaml", "--format: choose from text, json, dot, svg, not `yaml`"),
        ]:
            with self.subTest(line):
                status, out, err = self.cleave(line)
                self.assertEqual((status, out), (2, ""))
                self.assertIn(message, err)

    def test_check_locates_a_mistake(self) -> None:
        self.assertEqual(self.cleave("check totals.clv"), (0, "totals.clv: ok\n", ""))
        self.write("wrong.clv", "input rows { n: i64 }\noutput o = rows | where m > 1\n")
        status, _, err = self.cleave("check wrong.clv")
        self.assertEqual(status, 2)
        self.assertRegex(err, "^wrong.clv:2:25: error: .*`m`")


class Run(CommandTest):
    def test_every_layout_gives_the_answer(self) -> None:
        for layout in ("", "--reference", "--shards 1", "--shards main=3 --batch 1 --threads 2", "--disable combine"):
            self.assertEqual(self.cleave(f"run totals.clv --in rows.csv {layout}"), (0, ANSWER, ""))

    def test_shards_need_no_descriptors_and_a_low_limit_is_raised_or_named(self) -> None:
        def limited(soft: int, hard: int) -> Outcome:
            return self.cleave("run totals.clv --in rows.csv --shards 64",
                               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard)))

        self.assertEqual(limited(32, 64), (0, ANSWER, ""))
        message = "error: the job needs 64 open files, and the limit is 32; raise `ulimit -n`\n"
        self.assertEqual(limited(32, 32), (1, "", message))

    def test_an_option_of_a_source_is_not_a_name(self) -> None:
        self.assertEqual(self.cleave("run totals.clv --in -?header=no&sep=;", "a;4\nb;2\n"), (0, ANSWER, ""))

    def test_bindings_and_settings(self) -> None:
        self.write("two.clv", TWO_WAYS)
        line = "run two.clv --in right=- --in spare=none.csv --set least=1 --out keys=k.jsonl"
        outcome = self.cleave(line, "key\nx\n")
        self.assertEqual(outcome, (0, "n\n2\n3\n", ""))
        self.assertEqual(self.read("k.jsonl"), '{"key":"x"}\n')

    def test_a_warning_that_cannot_be_written_fails_nothing(self) -> None:
        self.write("rows.csv", ROWS + "c,many\n")
        with open("/dev/full", "w") as full:
            self.assertEqual(self.cleave("run totals.clv --in rows.csv?bad=skip", stderr=full)[:2], (0, ANSWER))

    def test_a_live_job_does_not_empty_its_input(self) -> None:
        self.write("copy.clv", "input rows { key: str, n: i64 }\noutput copy = rows\n")
        refusal = "rows.csv: error: a live job would empty this file before reading it; write to another\n"
        for options in ("--out rows.csv", "--out rows.csv --checkpoint saved"):
            self.assertEqual(self.cleave(f"run copy.clv --in rows.csv?live=yes {options}"), (2, "", refusal))
            self.assertEqual(self.read("rows.csv"), ROWS)

    def test_an_output_may_replace_its_input(self) -> None:
        self.assertEqual(self.cleave("run totals.clv --in rows.csv --out rows.csv"), (0, "", ""))
        self.assertEqual(self.read("rows.csv"), ANSWER)

    def test_another_kind_of_url_is_no_source(self) -> None:
        source = "ftp://host/rows.csv"
        message = "a URL starts with s3:// or https://; download any other, or pipe it to `--in -`"
        self.assertEqual(self.cleave(f"run totals.clv --in {source}"), (1, "", f"{source}: error: {message}\n"))

    def test_report_and_rejects(self) -> None:
        self.write("rows.csv", ROWS + "c,many\n")
        outcome = self.cleave("run totals.clv --in rows.csv?bad=skip --shards 3 --report r.json --rejects r.jsonl")
        self.assertEqual(outcome, (0, ANSWER, "warning: skipped 1 bad row; see r.jsonl\n"))
        self.assertEqual([json.loads(self.read("r.jsonl"))[key] for key in ("line", "text")], [5, "c,many"])
        report = json.loads(self.read("r.json"))
        self.assertEqual([report[name] for name in ("restarts", "late_rows", "skipped_rows")], [0, 0, 1])
        self.assertGreater(report["wall_seconds"], report["compile_seconds"])
        workers = report["workers"]
        seats = [(w["location"], w["member"], w["shard"], w["host"]) for w in workers]
        self.assertEqual(seats, [("main", 0, shard, socket.gethostname()) for shard in range(3)])
        self.assertEqual(len({w["pid"] for w in workers}), 3)
        self.assertGreaterEqual(sum(w["rows_in"] for w in workers), 3)
        for figure in ("bytes_sent", "cpu_seconds", "peak_rss_bytes"):
            self.assertGreater(sum(w[figure] for w in workers), 0, figure)

    def test_progress_shows_on_a_terminal_and_is_cleared(self) -> None:
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        job = self.start("run totals.clv --in - --out o.csv", stderr=terminal)
        os.close(terminal)
        self.assertTrue(select.select([screen], [], [], PATIENCE)[0])
        self.assertEqual(self.finish(job, ROWS).status, 0)
        self.assertRegex(shown_on(screen), r"^(\r[\d.]+ s: read \d rows \(0.0 MB\), wrote 0.0 MB\x1b\[K)+\r\x1b\[K$")

    def test_progress_stays_off_a_terminal_that_gets_rows(self) -> None:
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        job = self.start("run totals.clv --in -", stdout=terminal, stderr=terminal)
        os.close(terminal)
        time.sleep(1)
        self.assertEqual(self.finish(job, ROWS).status, 0)
        self.assertEqual(shown_on(screen), ANSWER.replace("\n", "\r\n"))


def shown_on(screen: int) -> str:
    text = b""
    with contextlib.suppress(OSError):
        while chunk := os.read(screen, 4096):
            text += chunk
    return text.decode()


class Plan(CommandTest):
    def test_json(self) -> None:
        plan = json.loads(self.cleave("plan totals.clv --shards 4 --format json").out)
        self.assertIn("group", plan["exchanges"][0].pop("why"))
        exchange = {"from": "main", "to": "main", "kind": "hash", "key": ["key"], "combined": True}
        self.assertEqual(plan["exchanges"], [{**exchange, "in_loop": False, "line": 2}])
        self.assertEqual(plan["locations"], [{"name": "main", "members": 1, "shards": 4}])
        self.assertEqual((plan["loops"], plan["kernels"]), ([], []))

    def test_text(self) -> None:
        out = self.cleave("plan totals.clv --shards 4 --disable combine").out
        self.assertIn("Location main: 4 shards\n", out)
        self.assertIn("hash: each row goes to the shard that owns its (key)\n", out)

    def test_unsorted_leaves_the_sort_out(self) -> None:
        self.assertIn("sort key", self.cleave("plan totals.clv").out)
        out = self.cleave("plan totals.clv --unsorted").out
        self.assertIn("output totals", out)
        self.assertNotIn("sort key", out)

    def test_default_shards_follow_the_cores_at_hand(self) -> None:
        one_core = {min(os.sched_getaffinity(0))}
        out = self.cleave("plan totals.clv", preexec_fn=lambda: os.sched_setaffinity(0, one_core)).out
        self.assertIn("Location main: 1 shard\n", out)

    def test_kernels_and_code(self) -> None:
        self.write(
            "k.clv",
            """input rows { a: f64[4] }
            kernel twice(a: f64[4]) -> (b: f64[4]) { for i in 0..4 { b[i] = 2 * a[i] } }
            output o = rows | select { b = twice(a) }""",
        )
        group = {"number": 1, "writes": ["b"], "loop_order": ["i"], "tiles": [], "threaded": False, "notes": []}
        (kernel,) = json.loads(self.cleave("plan k.clv --format json").out)["kernels"]
        self.assertEqual((kernel["name"], kernel["groups"]), ("twice", [group]))
        self.assertIn("  group 1 writes b, looping over i\n", self.cleave("plan k.clv").out)
        code = self.write("k.c", self.cleave("plan k.clv --code").out)
        self.assertIn("for (", code.read_text())
        subprocess.run(["cc", "-fsyntax-only", code], check=True)
