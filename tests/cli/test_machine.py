"""What a job meets on its machine: slow tools, limits on threads and sockets, and CPU quotas."""

from __future__ import annotations

import json
import os
import resource
import signal
import subprocess
from pathlib import Path

from support import ANSWER, BINARY, CommandTest, Job, processes_of

# It has a temporary file, and a child that only SIGKILL ends.
ENDLESS_TOOL = """#!/bin/sh
trap 'rm "$TMPDIR/scratch"; exit 1' TERM
(trap '' TERM; touch "$TMPDIR/scratch"; exec sleep 300) &
wait
"""
NO_THREAD = "error: cannot start a thread: Resource temporarily unavailable; use fewer --shards, or raise the limit"


class Tools(CommandTest):
    def start_waiting(self, line: str) -> Job:
        self.write("twice.clv", "output o = range n in 0..3 | set { n = 2 * n }")
        for name in ("cc", "dot"):
            self.write(name, ENDLESS_TOOL).chmod(0o755)
        job = self.start(line, variables={"PATH": f"{self.folder}:{os.environ['PATH']}"})
        self.wait_until(lambda: any(process.words[:2] == ["sleep", "300"] for process in processes_of(job)))
        return job

    def assert_soon_gone(self, job: Job) -> None:
        self.wait_until(lambda: not processes_of(job))
        self.assert_nothing_left(job)

    def test_a_signal_does_not_wait_for_a_tool(self) -> None:
        for line in ("run twice.clv", "plan twice.clv --format svg"):
            for number, send in [(signal.SIGTERM, os.kill), (signal.SIGINT, os.killpg)]:
                with self.subTest(line, signal=number.name):
                    job = self.start_waiting(line)
                    send(job.pid, number)
                    message = f"error: stopped by {number.name} before the job was finished\n"
                    self.assertEqual(self.await_exit(job), (1, "", message))
                    self.assert_soon_gone(job)

    def test_a_tool_does_not_outlive_a_kill(self) -> None:
        for line, send in [("run twice.clv", os.kill), ("plan twice.clv --format svg", os.killpg)]:
            with self.subTest(line):
                job = self.start_waiting(line)
                send(job.pid, signal.SIGKILL)
                self.assertEqual(self.await_exit(job).status, -signal.SIGKILL)
                self.assert_soon_gone(job)


class Threads(CommandTest):
    """A thread's stack is as large as `ulimit -s`, so these limits leave room for few threads or none, even to root."""

    def setUp(self) -> None:
        super().setUp()
        if b"libasan" in Path(BINARY).read_bytes():
            self.skipTest("not applicable: AddressSanitizer cannot run under a memory limit")

    def test_a_job_that_is_short_of_threads_never_aborts(self) -> None:
        self.assertEqual(self.cleave("run totals.clv --in rows.csv"), (0, ANSWER, ""))
        for threads in range(2):
            def limit() -> None:
                resource.setrlimit(resource.RLIMIT_STACK, (2 << 30, 2 << 30))
                resource.setrlimit(resource.RLIMIT_AS, ((2 * threads + 1) << 30,) * 2)

            with self.subTest(threads):
                status, out, err = self.cleave("run totals.clv --in rows.csv --shards 1", preexec_fn=limit)
                self.assertEqual((status, out, err[:len(NO_THREAD)]), (1, "", NO_THREAD))

    def test_a_worker_says_so_too(self) -> None:
        self.write("worker", f'#!/bin/sh\nulimit -s 2000000\nulimit -v 1000000\nexec "{BINARY}" "$@"\n').chmod(0o755)
        status, _, err = self.cleave("run totals.clv --in rows.csv --shards 1 --worker-binary ./worker")
        self.assertEqual(status, 1)
        self.assertIn(NO_THREAD.removeprefix("error: "), err)


class Limits(CommandTest):
    def test_rows_are_exchanged_under_a_limit_on_files(self) -> None:
        self.write("keys.clv", "output o = range n in 0..400000 | distinct | group { keys = count() }")
        outcome = self.cleave("run keys.clv --shards 3",
                              preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20,) * 2))
        self.assertEqual(outcome, (0, "keys\n400000\n", ""))


class Namespaces(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        if subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True).returncode != 0:
            self.skipTest("making namespaces needs root")

    def isolated(self, setup: str) -> Path:
        """A cleave with a network and mounts of its own."""
        path = self.write("isolated", f'#!/bin/sh\nexec unshare --net --mount sh -ec \'{setup}; exec "$@"\' sh '
                                      f'"{BINARY}" "$@"\n')
        path.chmod(0o755)
        return path

    def test_a_job_needs_neither_a_network_nor_dev_shm(self) -> None:
        cleave = self.isolated("mount -t tmpfs -o ro none /dev/shm")
        self.assertEqual(self.cleave("run totals.clv --in rows.csv --shards 16", executable=cleave), (0, ANSWER, ""))

    def test_a_cgroup_sets_the_default_budget(self) -> None:
        cleave = self.isolated("mount --bind cgroup /proc/$$/cgroup; mount --bind mountinfo /proc/$$/mountinfo")
        self.write("cgroup", "0::/\n")
        self.write("mountinfo", f"1 0 0:1 / {self.folder} rw shared:9 - cgroup2 cgroup2 rw\n")
        self.write("sort.clv", "output o = range i in 0..1000000 | sort i desc | number place | where place == 7 "
                               "| select { late = i > 999990 }")
        for limit, spills in ("max", False), (str(24 << 20), True):
            self.write("memory.max", limit + "\n")
            outcome = self.cleave("run sort.clv --shards 1 --report r.json", executable=cleave)
            self.assertEqual(outcome, (0, "late\ntrue\n", ""))
            self.assertEqual(json.loads(self.read("r.json"))["workers"][0]["spilled_bytes"] > 0, spills)

    def test_a_cpu_quota_bounds_the_default_shards(self) -> None:
        cores = len(os.sched_getaffinity(0))
        if cores == 1:
            self.skipTest("not applicable: no quota is worth less than one core")
        cleave = self.isolated("mount --bind cgroup /proc/$$/cgroup; mount --bind mountinfo /proc/$$/mountinfo")
        two = "1 0 0:1 {root} {top} rw shared:9 - cgroup2 cgroup2 rw\n"
        one = "2 0 0:2 / /none rw - cgroup cgroup rw,cpuset\n3 0 0:3 {root} {top} rw - cgroup cgroup rw,cpu,cpuacct\n"
        hybrid = "3:cpuset:/x\n2:cpu,cpuacct:/a/b\n0::/y\n"
        for case, (groups, mounts, root, files, shards) in enumerate([
            ("0::/\n", two, "/", {"cpu.max": "100000 100000"}, 1),
            ("0::/\n", two, "/", {"cpu.max": "max 100000"}, cores),
            ("0::/\n", two, "/", {"cpu.max": "150000 100000"}, 2),
            ("0::/\n", two, "/", {"cpu.max": "900000000 100000"}, cores),
            ("0::/a/b:c\n", two, "/", {"a/b:c/cpu.max": "1000 100000"}, 1),
            ("0::/a/b\n", two, "/", {"a/cpu.max": "50000 100000", "a/b/cpu.max": "400000 100000"}, 1),
            ("0::/a/b\n", two, "/", {"c/cpu.max": "50000 100000"}, cores),
            (hybrid, one + two, "/", {"a/b/cpu.cfs_quota_us": "50000", "a/b/cpu.cfs_period_us": "50000"}, 1),
            (hybrid, one + two, "/a/b", {"cpu.cfs_quota_us": "50000", "cpu.cfs_period_us": "100000"}, 1),
            (hybrid, one + two, "/", {"a/b/cpu.cfs_quota_us": "-1", "a/b/cpu.cfs_period_us": "100000"}, cores),
        ]):
            with self.subTest(files):
                top = self.folder / f"groups{case}"
                for name, text in files.items():
                    (top / name).parent.mkdir(parents=True, exist_ok=True)
                    (top / name).write_text(text + "\n")
                self.write("cgroup", groups)
                self.write("mountinfo", mounts.format(root=root, top=top))
                outcome = self.cleave("run totals.clv --in rows.csv --report r.json", executable=cleave)
                self.assertEqual(outcome, (0, ANSWER, ""))
                self.assertEqual(len(json.loads(self.read("r.json"))["workers"]), shards)
