"""Jobs whose checkpoints, or whose inputs and outputs, are in S3, and that are killed."""

from __future__ import annotations

import json
import os
import signal
import threading
from typing import Any

from servers import KEY_ID, ON_HOSTS, SECRET, Reply, Request, S3Test, s3_error
from support import PATIENCE, Job, workers_of

# While the file that SLOW names exists, a job takes long enough for a test to step in.
PACE = 'long pace(long n) { if (n >= FIRST && access("SLOW", F_OK) == 0) usleep(PAUSE); return n; }\n'
RUNNING = """extern pace(n: i64) -> i64 from "pace.so"
input rows { key: str, n: i64 }
output sums = rows | scan by key with { total = 0 } { total = total + pace(n) }
"""
COUNT = 6000


def rows_and_sums(width: int) -> tuple[str, str]:
    lines = [f"{'k' * width}{n % 7},{n}" for n in range(COUNT)]
    return ("key,n\n" + "".join(f"{line}\n" for line in lines),
            "key,n,total\n" + "".join(f"{line},{sum(range(n % 7, n + 1, 7))}\n" for n, line in enumerate(lines)))


ROWS, SUMS = rows_and_sums(1)
# Three parts of an upload.
WIDE_ROWS, WIDE_SUMS = rows_and_sums(3000)


class Checkpoints(S3Test):
    def setUp(self) -> None:
        super().setUp()
        self.slow_down(0, 10_000)
        self.write("sums.clv", RUNNING)
        self.write("many.csv", ROWS)
        self.job = f"run sums.clv --batch 5 --checkpoint {self.url}/state --checkpoint-every 50ms"

    def slow_down(self, first_row: int, microseconds: int) -> None:
        code = PACE.replace("FIRST", str(first_row)).replace("PAUSE", str(microseconds))
        self.library("pace", code.replace("SLOW", str(self.folder / "slow")))

    def await_checkpoints(self, job: Job, more: int = 2) -> None:
        def commits() -> int:
            return sum(each.method == "PUT" and each.path.endswith("manifest.json") for each in self.proxy.requests)

        goal = commits() + more + 1
        self.wait_until(lambda: job.poll() is not None or commits() >= goal)
        if job.poll() is not None:
            self.fail(self.finish(job))

    def start_slowly(self, line: str, **options: Any) -> Job:
        self.write("slow", "")
        job = self.start(line, **options)
        self.await_checkpoints(job)
        return job

    def kill(self, job: Job) -> str:
        out = self.kill_launcher(job).out
        (self.folder / "slow").unlink(missing_ok=True)
        return out

    def resume(self, line: str, stdin: str | None = None) -> str:
        status, out, err = self.finish(self.start(f"{line} --resume"), stdin)
        self.assertEqual((status, err), (0, ""))
        return out

    def parts_sent(self) -> list[str]:
        return sorted(request.query["partNumber"] for request in self.proxy.requests if "partNumber" in request.query)

    def assert_finished(self, *others: str) -> None:
        self.assertEqual((self.keys(), self.open_uploads()), ([*others, "state/finished.cleave"], 0))

    def test_a_job_on_hosts_resumes_from_s3_alone(self) -> None:
        self.slow_down(COUNT // 2, 20_000)
        self.put({"in.csv": WIDE_ROWS})
        line = f"{self.job.replace('--batch 5', '--batch 20')} --in {self.url}/in.csv --out {self.url}/out.csv"
        self.write("slow", "")
        job = self.start(f"{line} {ON_HOSTS}")
        self.wait_until(self.parts_sent)
        self.await_checkpoints(job)
        self.kill(job)
        self.assertEqual(self.open_uploads(), 1)
        saved = self.rclone("cat", self.remote("state"))
        self.assertFalse(KEY_ID.encode() in saved or SECRET.encode() in saved)

        self.proxy.requests.clear()
        self.resume(f"{line} --shards 3")
        self.assert_same(self.get("out.csv"), WIDE_SUMS.encode())
        self.assertNotIn("1", self.parts_sent())
        self.assert_finished("in.csv", "out.csv")

    def test_a_pipe_standard_output_and_a_lost_worker(self) -> None:
        line = f"{self.job} --in -"
        with (self.folder / "many.csv").open() as rows:
            job = self.start_slowly(f"{line} --shards 2", stdin=rows)
        os.kill(workers_of(job)[1], signal.SIGKILL)
        self.await_checkpoints(job)
        before = self.kill(job)
        after = self.resume(f"{line} --shards 3", ROWS)
        # The rows that were being delivered may come twice.
        self.assertTrue(SUMS.startswith(before) and SUMS.endswith(after) and len(before + after) >= len(SUMS))
        self.assertLess(len(after), len(SUMS))
        self.assert_finished()

    def test_a_local_output_is_made_again_through_an_unreliable_network(self) -> None:
        line = f"{self.job} --in many.csv --out out.csv"
        self.kill(self.start_slowly(f"{line} --shards 2"))
        for path in self.folder.glob(".cleave-*"):
            path.unlink()
        used = self.be_unreliable()
        self.resume(f"{line.replace('50ms', '1h')} --shards 1")
        self.assert_same(self.read("out.csv"), SUMS)
        self.assertEqual(len(set(used)), 5)
        self.assert_finished()

    def test_a_job_that_is_killed_once_its_output_is_whole(self) -> None:
        def answer(request: Request) -> Reply | None:
            reply = self.forward(request)
            if request.method == "POST" and "uploadId" in request.query:
                job.kill()
                whole.set()
            return reply

        whole = threading.Event()
        line = f"{self.job} --in many.csv --out {self.url}/out.csv --shards 2"
        job = self.start_slowly(line)
        self.proxy.answer = answer
        (self.folder / "slow").unlink()
        self.assertTrue(whole.wait(PATIENCE))
        self.kill(job)
        self.proxy.answer = self.forward
        self.resume(line)
        self.assert_same(self.get("out.csv"), SUMS.encode())
        self.assert_finished("out.csv")

    def test_an_input_that_was_replaced_is_refused(self) -> None:
        self.put({"in.csv": ROWS})
        line = f"{self.job} --in {self.url}/in.csv --out out.csv --shards 1"
        self.kill(self.start_slowly(line))
        self.put({"in.csv": ROWS.replace("k1,1\n", "k1,2\n")})
        status, _, err = self.cleave(f"{line} --resume")
        self.assertEqual(status, 2)
        self.assertIn("the checkpoint is of another job: the data of input `rows` was", err)

    def test_the_lock_keeps_a_second_job_out_until_the_first_is_frozen(self) -> None:
        line = f"{self.job} --in many.csv --out {self.url}/out.csv --shards 1"
        first = self.start_slowly(line)
        self.assertEqual(self.finish(self.start(f"{line} --resume")), (1, "", (
            f"{self.url}/state: error: a running job holds this checkpoint folder; wait for it, or name another "
            "folder\n")))
        os.killpg(first.pid, signal.SIGSTOP)
        second = self.start(f"{line} --resume")
        self.await_checkpoints(second)
        os.killpg(first.pid, signal.SIGCONT)
        status, _, err = self.finish(first)
        self.assertEqual(status, 1)
        self.assertRegex(err, "another (job|attempt) has")
        (self.folder / "slow").unlink()
        self.assertEqual(self.finish(second), (0, "", ""))
        self.assert_same(self.get("out.csv"), SUMS.encode())
        self.assert_finished("out.csv")

    def test_a_checkpoint_that_cannot_be_written_leaves_the_one_before(self) -> None:
        line = f"{self.job} --in many.csv --out {self.url}/out.csv --shards 2"
        job = self.start_slowly(line)
        self.proxy.answer = lambda request: (
            s3_error(403, "QuotaExceeded") if request.method == "PUT" and "lock" not in request.path
            else self.forward(request))
        status, _, err = self.finish(job)
        self.assertEqual(status, 1)
        self.assertIn("cannot write: the server answered 403 QuotaExceeded", err)
        self.assertTrue(json.loads(self.get("state/manifest.json"))["checkpoints"])
        self.proxy.answer = self.forward
        self.kill(job)
        self.resume(line)
        self.assert_same(self.get("out.csv"), SUMS.encode())

    def test_what_cannot_be_made_safe_is_refused(self) -> None:
        status, _, err = self.cleave(f"{self.job} --in many.csv?live=yes --out out.csv")
        self.assertEqual((status, self.proxy.requests), (2, []))
        self.assertIn("a live job cannot keep its checkpoints on a server", err)

        def ignore_conditions(request: Request) -> Reply:
            return Reply(200, b"", {"etag": '"1"'}) if request.method == "PUT" else self.forward(request)

        self.proxy.answer = ignore_conditions
        status, _, err = self.cleave(f"{self.job} --in many.csv --out out.csv")
        self.assertEqual(status, 1)
        self.assertIn("the server ignores conditional writes", err)
