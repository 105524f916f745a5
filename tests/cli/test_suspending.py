"""Live jobs that are stopped by a signal or by the end of a pipe, and then go on."""

from __future__ import annotations

import gzip
import json
import os
import shutil
import signal
import socket
from contextlib import suppress
from functools import partial

from services import ANY, ROWS, SUMS, SUSPENDED, ServiceTest, ones, sums
from support import Outcome, workers_of

TO_FILE = f"--in {ANY}&time=unix --out out.csv"
TIMED = ROWS.replace("t: i64", "t: time").replace("- 0", "- 0s")
WINDOWS = TIMED + "output out = rows | window t every 10s { n = count() } | select { n }\n"


class Signals(ServiceTest):
    def test_no_window_closes_though_the_slowest_client_is_cut_off(self) -> None:
        self.write("job.clv", WINDOWS)
        self.serve(f"{TO_FILE} --report report.json")
        self.connect("rows").sendall(ones(range(1000)).encode())
        self.send(ones(range(25)))
        self.shows("n\n20\n20\n")
        self.assertEqual(self.stop(), SUSPENDED)
        self.assertEqual(self.read("out.csv"), "n\n20\n20\n")
        self.assertEqual(len(json.loads(self.read("report.json"))["workers"]), 2)

    def test_a_drain_closes_the_window_that_a_suspension_left_open(self) -> None:
        self.write("job.clv", WINDOWS)
        whole = "n\n" + "10\n" * 500
        self.serve(TO_FILE)
        self.send(ones(range(5005)))
        self.assertEqual(self.stop(), SUSPENDED)
        self.assertEqual(self.read("out.csv"), whole)
        self.serve(f"{TO_FILE} --resume --on-stop drain")
        self.send(ones([5006]))
        self.assertIn("the job was drained", self.stop())
        self.assertEqual(self.read("out.csv"), whole + "6\n")

    def test_a_loop_over_spans_runs_no_round_early(self) -> None:
        self.write("job.clv", ROWS + """loop span over rows by t every 10 with seen = (range n in 0..1) {
              emit rounds = seen
              next seen = seen | select { n = n + 1 }
            }
            output out = rounds | select { n }""")
        self.serve(TO_FILE)
        self.send(ones(range(25)))
        self.stop()
        self.assertEqual(self.read("out.csv"), "n\n0\n1\n")

    def test_arrays_and_packed_files_are_whole_while_the_job_is_stopped(self) -> None:
        self.write("job.clv", SUMS + "output packed = rows | select { t }")
        for count in 3, 6:
            self.serve(f"--in {ANY} --out out=out.json --out packed=out.csv.gz --resume")
            self.send(ones(range(count - 3, count)))
            self.stop()
            self.assertEqual([row["total"] for row in json.loads(self.read("out.json"))], list(range(1, count + 1)))
            self.assertEqual(gzip.decompress((self.folder / "out.csv.gz").read_bytes()).split()[1:],
                             [b"%d" % t for t in range(count)])

    def test_rows_wait_in_the_folder_for_a_sink_without_a_client(self) -> None:
        self.write("job.clv", SUMS)
        line = f"--in {ANY} --out tcp://127.0.0.1:0 --resume"
        self.serve(line)
        self.send(ones(range(5)))
        self.assertIn("rows were still waiting for a reader", self.stop())
        self.serve(line)
        with self.connect("out").makefile() as reader:
            self.assertEqual("".join(reader.readline() for _ in range(6)), "t,total\n" + sums(0, 5))

    def test_a_signal_ends_the_compiler_and_keeps_the_rows(self) -> None:
        self.write("job.clv", SUMS)
        compiler = self.write("cc", f"#!/bin/sh\ntouch {self.folder}/compiling\nexec sleep 50\n")
        compiler.chmod(0o755)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.ports = {"rows": free.getsockname()[1]}
        self.launch(f"--in tcp://127.0.0.1:{self.ports['rows']}?header=no&time=unix --out out.csv",
                    {"PATH": f"{self.folder}:{os.environ['PATH']}", "XDG_CACHE_HOME": str(self.folder / "cache")})
        self.wait_until((self.folder / "compiling").exists)
        self.connect("rows").sendall(ones(range(5)).encode())
        self.assertEqual(self.stop(), SUSPENDED)
        self.serve(f"{TO_FILE} --resume")
        self.shows("t,total\n" + sums(0, 5))

    def test_a_worker_that_is_lost_meanwhile_loses_nothing(self) -> None:
        self.write("job.clv", SUMS)
        self.serve(TO_FILE)
        victim = workers_of(self.job)[0]
        os.kill(victim, signal.SIGSTOP)
        self.send(ones(range(5)))
        self.job.send_signal(signal.SIGTERM)
        with suppress(ProcessLookupError):
            os.kill(victim, signal.SIGKILL)
        self.assertIn(SUSPENDED, self.ends())
        self.serve(f"{TO_FILE} --resume")
        self.shows("t,total\n" + sums(0, 5))

    def test_only_a_job_with_checkpoints_can_be_suspended(self) -> None:
        outcome = self.cleave("run totals.clv --in rows.csv --on-stop suspend")
        self.assertEqual(outcome, (2, "", "error: --on-stop suspend needs --checkpoint DIR\n"))


class Pipes(ServiceTest):
    def try_to_write(self, name: str, text: str) -> bool:
        """Fails until the job has opened the pipe."""
        self.assertIsNone(self.job.poll(), self.said())
        with suppress(OSError), open(os.open(self.folder / name, os.O_WRONLY | os.O_NONBLOCK), "w") as pipe:
            return pipe.write(text) > 0
        return False

    def feed(self, options: str, **texts: str) -> str:
        for name in texts:
            if not (self.folder / name).exists():
                os.mkfifo(self.folder / name)
        self.launch(options + "".join(f" --in {name}={name}?live=yes&header=no&time=unix" for name in texts))
        for name, text in texts.items():
            self.wait_until(partial(self.try_to_write, name, text))
        return self.ends()

    def test_each_of_two_feeders_finds_the_window_open_again(self) -> None:
        self.write("job.clv", TIMED.replace("rows", "more") + WINDOWS.replace("= rows", "= rows | union more"))
        self.assertIn("the job was drained", self.feed("--out out.csv", rows=ones(range(15)), more=ones(range(12))))
        self.assertEqual(self.read("out.csv"), "n\n20\n7\n")
        self.feed("--out out.csv --resume", rows=ones([15]), more=ones([12, 20]))
        self.assertEqual(self.read("out.csv"), "n\n20\n9\n1\n")

    def test_the_end_of_a_pipe_that_a_lookup_awaits_is_final(self) -> None:
        self.write("job.clv", ROWS + "input names { n: i64, name: str }\noutput out = rows | lookup names on n")
        self.feed("--out out.csv --until-end", names="1,one\n", rows=ones([0]))
        line = "--out out.csv --until-end --resume --in names=names?live=yes&header=no&time=unix"
        self.assertIn("not read again", self.feed(line, rows=ones([1])))
        self.assertEqual(self.read("out.csv"), "t,n,name\n0,1,one\n1,1,one\n")


class HalfLines(ServiceTest):
    def feed(self, text: str, options: str, saved: str = "--checkpoint saved --resume") -> Outcome:
        return self.cleave(f"run job.clv --out out.csv --shards 1 {saved} --in=-?live=yes{options}", text)

    def test_a_row_that_its_feeder_cut_short_enters_no_state(self) -> None:
        self.write("job.clv", SUMS)
        for status, _, err in self.feed("t,n\n0,1\n1,12", ""), self.feed("", ""):
            self.assertEqual(status, 1)
            self.assertIn('<stdin>:3: error: "1,12" is half a line: the pipe ended before its line break', err)
            self.assertIn("resume with `bad=skip`", err)
        self.assertEqual(self.feed("t,n\n1,1234\n ", "&bad=skip").status, 0)
        self.assertEqual(self.feed("t,n\n2,1\n", "").status, 0)
        self.assertEqual(self.read("out.csv"), "t,total\n0,1\n1,1235\n2,1236\n")

    def test_each_format_rejects_what_is_left_and_goes_on(self) -> None:
        self.write("job.clv", "input rows { text: str }\noutput out = rows")
        for options, text, rejected in [("format=lines", "a\nb", ["b"]),
                                        ("format=jsonl", '{"text":"a"}\n{"text":"b"}', ['{"text":"b"}']),
                                        ("header=no", 'a\n"b"', ['"b"']),
                                        ("header=no", 'a\n"b\nc\n', ['"b', "c"])]:
            with self.subTest(text):
                shutil.rmtree(self.folder / "saved", ignore_errors=True)
                outcome = self.feed(text, f"&{options}&bad=skip --rejects rejects", "--checkpoint saved")
                self.assertEqual((outcome.status, self.read("out.csv")), (0, "text\na\n"), outcome.err)
                self.assertEqual([json.loads(line)["text"] for line in self.read("rejects").splitlines()], rejected)

    def test_other_inputs_need_no_last_line_break(self) -> None:
        self.write("job.clv", SUMS)
        self.write("rows.csv", text := "t,n\n1,12")
        for line in "--in=-?live=yes", "--in=- --checkpoint saved", "--in rows.csv?live=yes --checkpoint saved":
            self.assertEqual(self.cleave(f"run job.clv --shards 1 {line}", text), (0, "t,total\n1,12\n", ""))
