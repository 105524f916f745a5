"""Jobs with --checkpoint whose workers or launcher are killed."""

from __future__ import annotations

import json
import os
import re
import select
import signal
import socket
from typing import Any

from support import PATIENCE, CommandTest, Job, Outcome, pipe_in, port_of, workers_of

HOST = "127.0.0.1"

# While the file `slow` exists, a job takes long enough for a test to step in. `poison` kills whoever meets row 900.
PACE = """long pace(long n) {
  if (access("slow", F_OK) == 0) usleep(5000);
  if (n == 900 && access("poison", F_OK) == 0) raise(SIGKILL);
  return n;
}
"""
RUNNING = """param STEP = 1
extern pace(n: i64) -> i64 from "pace.so"
input rows { key: str, n: i64 }
output sums = rows | scan by key with { total = 0 } { total = total + STEP * pace(n) }
"""
HOURS = """input rows { key: str, ts: time } watermark ts - 1m
output counts = rows | window ts every 1h { n = count() }
output places = rows | number place by key | drop ts
"""
COUNT = 6000
JOB = "run sums.clv --batch 5 --checkpoint state --checkpoint-every 20ms"
FILES = f"{JOB} --in many.csv --out out.csv"
START_OVER = "or remove the folder to start over\n"
SUSPENDED = f"warning: state: the job is suspended; add `--resume` to go on, {START_OVER}"
DRAINED = (
    "warning: state: the job was drained, and is kept here as it stood before that; "
    f"add `--resume` to go on, {START_OVER}"
)


def rows_of(numbers: range) -> str:
    return "key,n\n" + "".join(f"k{n % 7},{n}\n" for n in numbers)


def sums_of(count: int) -> str:
    return "key,n,total\n" + "".join(f"k{n % 7},{n},{sum(range(n % 7, n + 1, 7))}\n" for n in range(count))


class KilledJobs(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.library("pace", PACE)
        self.write("sums.clv", RUNNING)
        self.write("many.csv", rows_of(range(COUNT)))
        self.state = self.folder / "state"

    def newest(self) -> int:
        manifest = self.state / "manifest.json"
        return int(json.loads(manifest.read_text())["checkpoints"][0]) if manifest.exists() else 0

    def await_checkpoints(self, job: Job, more: int = 2) -> None:
        goal = self.newest() + more
        self.wait_until(lambda: job.poll() is not None or self.newest() >= goal)
        if job.poll() is not None:
            self.fail(self.finish(job))

    def start_slowly(self, line: str, **options: Any) -> Job:
        self.write("slow", "")
        job = self.start(line, **options)
        self.await_checkpoints(job, 3)
        return job

    def hurry(self) -> None:
        (self.folder / "slow").unlink(missing_ok=True)

    def kill_launcher(self, job: Job) -> Outcome:
        outcome = super().kill_launcher(job)
        self.hurry()
        return outcome

    def resume(self, line: str, stdin: str | None = None) -> Outcome:
        return self.finish(self.start(f"{line} --resume"), stdin)

    def assert_finished(self) -> None:
        self.assertEqual(self.read("out.csv"), sums_of(COUNT))
        self.assertEqual(os.listdir(self.state), ["finished.cleave"])


class RecoveryTest(KilledJobs):
    def test_resume_with_nothing_saved_starts_from_the_beginning(self) -> None:
        self.assertEqual(self.cleave(f"{FILES} --resume"), (0, "", ""))
        self.assert_finished()

    def test_lost_workers_are_replaced_and_standard_output_repeats_nothing(self) -> None:
        job = self.start_slowly(f"{JOB} --in many.csv --shards 3 --report report.json")
        for _ in range(2):
            os.kill(workers_of(job)[1], signal.SIGKILL)
            self.await_checkpoints(job, 3)
        self.hurry()
        status, out, err = self.finish(job)
        self.assertEqual((status, out), (0, sums_of(COUNT)), err)
        self.assertRegex(err, r"\A(warning: .*shard 1.*; restarting from the last checkpoint\n){2}\Z")
        self.assertEqual(json.loads(self.read("report.json"))["restarts"], 2)

    def test_restarts_are_bounded(self) -> None:
        self.write("poison", "")
        status, _, err = self.cleave(FILES.replace("20ms", "1h"))
        self.assertEqual((status, err.count("restarting from")), (1, 3), err)
        self.assertIn("The job was restarted 3 times without a new checkpoint", err)
        self.assertFalse((self.folder / "out.csv").exists())

    def test_a_killed_job_resumes_on_other_shard_counts_and_in_another_folder(self) -> None:
        self.kill_launcher(self.start_slowly(f"{FILES} --shards 3"))
        self.kill_launcher(self.start_slowly(f"{FILES} --shards 4 --resume"))
        self.assertFalse((self.folder / "out.csv").exists())
        self.folder = self.folder.rename(self.folder.with_name("moved"))
        self.state = self.folder / "state"
        self.assertEqual(self.resume(f"{FILES} --shards 1 --report report.json"), (0, "", ""))
        self.assert_finished()
        self.assertIn(json.loads(self.read("report.json"))["workers"][0]["rows_in"], range(1, COUNT))

    def test_refusals_leave_the_checkpoint(self) -> None:
        job = self.start_slowly(f"{FILES} --shards 2")
        held = "state: error: a running job holds this checkpoint folder; wait for it, or name another folder\n"
        self.assertEqual(self.resume(FILES), (1, "", held))
        self.kill_launcher(job)

        status, _, err = self.finish(self.start(FILES))
        self.assertEqual(status, 2)
        self.assertIn("state: error: this folder holds a checkpoint of an unfinished job; add `--resume`", err)
        self.write("other.clv", RUNNING.replace("total +", "total -"))
        self.write("other.csv", rows_of(range(1, COUNT)))
        for line, difference in [
            (FILES.replace("sums.clv", "other.clv"), "the program was "),
            (f"{FILES} --set STEP=2", "the choice of settings was none, and is now `--set STEP=2`"),
            (FILES.replace("many.csv", "other.csv"), "the data of input `rows` was "),
            (FILES.replace("out.csv", "out.jsonl"), "the format of output `sums` was csv, and is now jsonl"),
        ]:
            with self.subTest(line):
                status, _, err = self.resume(line)
                self.assertEqual(status, 2)
                self.assertIn(f"state: error: the checkpoint is of another job: {difference}", err)
        self.assertEqual(self.resume(FILES), (0, "", ""))
        self.assert_finished()

    def test_a_corrupt_checkpoint_is_never_used(self) -> None:
        self.kill_launcher(self.start_slowly(f"{FILES} --shards 2"))
        newest, older = (f"state/checkpoint-{self.newest() - age}.cleave" for age in range(2))
        whole = (self.folder / older).read_bytes()
        for name in newest, older:
            (self.folder / name).write_bytes((self.folder / name).read_bytes()[:-30] + bytes(30))
        status, _, err = self.resume(FILES)
        self.assertEqual(status, 1)
        self.assertRegex(err, rf"\A{newest}: error: .*, so the job cannot be resumed; restore the file, {START_OVER}\Z")

        (self.folder / older).write_bytes(whole)
        warning = rf"\Awarning: {newest}: .*; going back to checkpoint {self.newest() - 1}\n\Z"
        status, _, err = self.resume(FILES)
        self.assertEqual(status, 0)
        self.assertRegex(err, warning)
        self.assert_finished()

    def state_files(self, age: int) -> set[str]:
        """Those that a checkpoint lists."""
        head = (self.state / f"checkpoint-{self.newest() - age}.cleave").read_bytes()
        return {name.decode() for name in re.findall(rb"state-[0-9a-f-]+\.cleave", head)}

    def flip_last_byte(self, name: str) -> None:
        held = (self.state / name).read_bytes()
        (self.state / name).write_bytes(held[:-1] + bytes([held[-1] ^ 1]))

    def test_a_worker_that_finds_its_state_corrupt_makes_the_job_fall_back(self) -> None:
        self.kill_launcher(self.start_slowly(f"{FILES} --shards 2"))
        while not self.state_files(0) - self.state_files(1) or not self.state_files(1):
            self.kill_launcher(self.start_slowly(f"{FILES} --shards 2 --resume"))
        newest, older = min(self.state_files(0) - self.state_files(1)), min(self.state_files(1))
        listed = self.state_files(0) | self.state_files(1)
        for name in newest, older:
            self.flip_last_byte(name)
        status, _, err = self.resume(f"{FILES} --shards 3")
        self.assertEqual(status, 1)
        self.assertRegex(err, rf"\Astate/({newest}|{older}): error: the part at byte .* the job cannot be resumed")
        self.assertLessEqual(listed, set(os.listdir(self.state)))

        self.flip_last_byte(older)
        warning = rf"\Awarning: state/{newest}: the part at byte .*; going back to checkpoint {self.newest() - 1}\n\Z"
        status, _, err = self.resume(f"{FILES} --shards 3 --report report.json")
        self.assertEqual((status, json.loads(self.read("report.json"))["restarts"]), (0, 0))
        self.assertRegex(err, warning)
        self.assert_finished()

    def test_the_report_says_what_each_checkpoint_took(self) -> None:
        job = self.start_slowly(f"{FILES} --shards 2 --report report.json")
        self.hurry()
        self.assertEqual(self.finish(job), (0, "", ""))
        report = json.loads(self.read("report.json"))
        written, pauses = report["checkpoint_bytes"], report["checkpoint_pause_seconds"]
        self.assertEqual(len(written), len(pauses))
        self.assertGreaterEqual(len(written), 3)
        self.assertTrue(all(size > 100 for size in written) and all(pause > 0 for pause in pauses), report)

    def test_a_pipe_is_fed_again_and_standard_output_goes_on(self) -> None:
        line = f"{JOB} --in - --shards 2"
        job = self.start(line)
        assert job.stdin and job.stdout
        pipe_in(job, rows_of(range(100)))
        self.assertEqual(job.stdout.read(len(sums_of(100))), sums_of(100))
        self.await_checkpoints(job)
        self.assertEqual(self.kill_launcher(job).out, "")

        status, _, err = self.resume(line, rows_of(range(1, 300)))
        self.assertEqual(status, 2)
        self.assertIn("feed it the same input from its start", err)
        self.assertEqual(self.resume(line, rows_of(range(300))), (0, sums_of(300).removeprefix(sums_of(100)), ""))

    def test_a_live_job_loses_no_row_that_it_took_from_a_socket(self) -> None:
        line = f"{JOB} --in tcp://{HOST}:0 --out out.csv"

        def connect() -> socket.socket:
            port = port_of(self.await_addresses(job)["rows"])
            return self.connect_to(port)

        def await_rows(count: int) -> None:
            self.await_file("out.csv", sums_of(count))

        job = self.start(f"{line} --shards 2")
        client = connect()
        client.sendall(rows_of(range(50)).encode())
        await_rows(50)
        self.await_checkpoints(job)
        os.kill(workers_of(job)[0], signal.SIGKILL)
        client.sendall(rows_of(range(50, 100)).partition("\n")[2].encode())
        await_rows(100)
        self.kill_launcher(job)

        job = self.start(f"{line} --shards 3 --resume")
        connect().sendall(rows_of(range(100, 150)).encode())
        await_rows(150)
        job.send_signal(signal.SIGINT)
        self.assertEqual(self.await_exit(job), (0, "", SUSPENDED))
        self.assertEqual(self.read("out.csv"), sums_of(150))

    def test_a_drained_job_is_resumed_with_its_state_and_its_open_windows(self) -> None:
        self.write("hours.clv", HOURS)
        line = "run hours.clv --in -?live=yes --out counts=counts.csv --checkpoint state --checkpoint-every 1h"

        def drain(options: str, rows: str, closed: str) -> Outcome:
            job = self.start(f"{line} {options} --on-stop drain")
            pipe_in(job, "key,ts\n" + rows)
            self.wait_until(lambda: (self.folder / "counts.csv").exists() and closed in self.read("counts.csv"))
            job.terminate()
            return self.await_exit(job)

        def hour(number: int, count: int) -> str:
            return f"2020-01-01T0{number}:00:00Z,2020-01-01T0{number + 1}:00:00Z,{count}\n"

        header = "window_start,window_end,n\n"
        afresh = "warning: state: there is nothing to resume, so the job starts with no state and empty files\n"
        first = drain("--shards 2 --resume", "a,2020-01-01T00:10\na,2020-01-01T01:10\n", hour(0, 1))
        self.assertEqual(first, (0, "key,place\na,0\na,1\n", afresh + DRAINED))
        self.assertEqual(self.read("counts.csv"), header + hour(0, 1) + hour(1, 1))

        status, _, err = self.cleave(line, "")
        self.assertEqual(status, 2)
        self.assertIn("state: error: this folder holds a checkpoint of an unfinished job; add `--resume`", err)

        second = drain("--shards 3 --resume", "a,2020-01-01T01:20\nb,2020-01-01T02:10\n", hour(1, 2))
        self.assertEqual(second, (0, "a,2\nb,0\n", DRAINED))
        self.assertEqual(self.resume(line, "key,ts\nb,2020-01-01T02:20\n"), (0, "b,1\n", DRAINED))
        self.assertEqual(self.read("counts.csv"), header + hour(0, 1) + hour(1, 2) + hour(2, 2))

    def test_what_a_finished_folder_allows(self) -> None:
        live = f"{JOB} --in fed.csv?live=yes --out out.csv"
        kept = (
            "warning: state: the job here has finished, so nothing is read and its outputs are kept; "
            "leave out `--resume` to start over\n"
        )
        self.write("fed.csv", rows_of(range(20)))
        self.assertEqual(self.cleave(live), (0, "", ""))
        for line in live, f"{live} --set STEP=2", live.replace("out.csv", "new.csv"):
            self.assertEqual(self.resume(line, ""), (0, "", kept))
            self.assertEqual(self.read("out.csv"), sums_of(20))
        self.write("fed.csv", rows_of(range(5)))
        self.assertEqual(self.cleave(live), (0, "", ""))
        self.assertEqual(self.read("out.csv"), sums_of(5))
        self.assertEqual(self.resume(FILES), (0, "", ""))
        self.assert_finished()
        self.write("fed.csv", rows_of(range(3)))
        self.assertEqual(self.resume(live.replace("out.csv", "new.csv")).status, 0)
        self.assertEqual(self.read("new.csv"), sums_of(3))

    def test_resume_with_nothing_saved_does_not_empty_a_live_jobs_file(self) -> None:
        self.write("out.csv", sums_of(20))
        line = f"{JOB} --in many.csv?live=yes --out out.csv"
        for _ in range(2):
            status, _, err = self.resume(line)
            self.assertEqual((status, self.read("out.csv")), (1, sums_of(20)))
            self.assertIn("out.csv: error: `--resume` would empty this file", err)
        (self.folder / "out.csv").rename(self.folder / "old.csv")
        self.assertEqual(self.resume(line).status, 0)
        self.assert_finished()

    def test_rows_that_a_closed_pipe_missed_come_after_resume(self) -> None:
        reading, writing = os.pipe()
        os.close(reading)
        self.addCleanup(os.close, writing)
        line = f"{JOB} --in many.csv"
        self.assertEqual(self.cleave(line, stdout=writing), (0, None, ""))
        self.assertEqual(self.resume(line), (0, sums_of(COUNT), ""))

        line += " --rejects rejects.jsonl"
        error = "<stdout>: error: the reader closed the pipe, and the other outputs are not whole; `--resume` goes on\n"
        self.assertEqual(self.cleave(line, stdout=writing), (1, None, error))
        self.assertEqual(self.resume(line), (0, sums_of(COUNT), ""))

    def test_a_checkpoint_that_cannot_be_taken_is_named(self) -> None:
        """Nobody reads the output, so the job comes to stand in the middle of an `explode`."""
        self.write("wide.clv", "output o = range i in 0..20 | explode j in 0..30000000 | select { j }\n")
        job = self.start("run wide.clv --batch 1 --shards 1 --checkpoint state --checkpoint-every 1ms")
        assert job.stderr
        self.assertTrue(select.select([job.stderr], [], [], PATIENCE)[0])
        self.assertIn("warning: a checkpoint was passed over, since rows were waiting", job.stderr.readline())

    def test_a_file_system_without_locks(self) -> None:
        for cause in "ENOLCK", "EOPNOTSUPP", "ENOSYS":
            self.library("lockless", f"#include <errno.h>\nint flock(int f, int o) {{ errno = {cause}; return -1; }}\n")
            variables = {"LD_PRELOAD": str(self.folder / "lockless.so"), "ASAN_OPTIONS": "verify_asan_link_order=0"}
            warning = "warning: state: this file system has no locks, so nothing keeps a second job out of the folder\n"
            self.assertEqual(self.cleave(FILES, variables=variables), (0, "", warning))
            self.assert_finished()
