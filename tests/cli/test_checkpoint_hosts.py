"""Checkpoints of a job on two nodes, the first of which has trouble with the folder."""

from __future__ import annotations

import json
import os
import subprocess
import unittest

from support import BINARY, CommandTest, Outcome, pipe_in

CAN_MOUNT = subprocess.run(["unshare", "-rm", "true"], check=False).returncode == 0
KEYS = 40000
PROGRAM = """input bursts { first: i64, count: i64 }
output totals = bursts | explode n in first..first + count | group by n { rows = count() }
  | group { keys = count(), rows = sum(rows) }
"""
JOB = "run job.clv --in - --checkpoint state --checkpoint-every 20ms --report r.json"
ON_HOSTS = f"{JOB} --nodes 2 --shards 3 --worker-binary ./agent"
FIRST = "first,count\n0,10\n"
BOTH = f"{FIRST}0,{KEYS}\n"
ANSWER = f"keys,rows\n{KEYS},{KEYS + 10}\n"
FULL_DISK = """#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
ssize_t pwrite(int file, const void* bytes, size_t size, off_t at) {
  char link[64], path[4096] = "";
  sprintf(link, "/proc/self/fd/%d", file);
  if (size < 5000 || readlink(link, path, sizeof path - 1) < 0 || !strstr(path, "/state/state-"))
    return syscall(SYS_pwrite64, file, bytes, size, at);
  return errno = ENOSPC, -1;
}
"""


class CheckpointHostsTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("job.clv", PROGRAM)
        self.state = self.folder / "state"

    def on_first_host(self, step: str) -> None:
        script = f'set -- "{BINARY}" "$@"\ncase "$*" in *"--host 0") {step};; esac\nexec "$@"\n'
        self.write("agent", f"#!/bin/sh\n{script}").chmod(0o755)

    def newest(self) -> int:
        manifest = self.state / "manifest.json"
        return int(json.loads(manifest.read_text())["checkpoints"][0]) if manifest.exists() else 0

    def state_bytes(self) -> int:
        sizes = subprocess.run("cat state/state-* | wc -c", shell=True, cwd=self.folder, capture_output=True).stdout
        return int(sizes)

    def kill_with_all_keys_saved(self) -> Outcome:
        job = self.start(ON_HOSTS)
        pipe_in(job, BOTH)
        self.wait_until(lambda: job.poll() is not None or self.state_bytes() >= 16 * KEYS)
        goal = self.newest() + 2
        self.wait_until(lambda: job.poll() is not None or self.newest() >= goal)
        return self.kill_launcher(job)

    def carried(self) -> int:
        return int(json.loads(self.read("r.json"))["launcher_data_bytes"])

    def test_hosts_that_see_the_folder_read_their_own_state(self) -> None:
        self.on_first_host(":")
        self.assertNotIn("warning: state", self.kill_with_all_keys_saved().err)
        self.assertEqual(self.cleave(f"{ON_HOSTS} --resume", BOTH), (0, ANSWER, ""))
        self.assertLess(self.carried(), KEYS)

    @unittest.skipUnless(CAN_MOUNT, "needs mount namespaces")
    def test_a_host_that_cannot_write_there_is_served_by_the_launcher(self) -> None:
        warning = r"warning: state: the host of shard \d of `main` cannot write to this folder, so its state .*\n"
        for mount in "mount -t tmpfs none state", "mount --bind -o ro state state":
            with self.subTest(mount):
                self.on_first_host(f"""exec unshare -rm sh -c '{mount} && exec "$@"' sh "$@" """)
                self.assertRegex(self.kill_with_all_keys_saved().err, warning)
                status, out, err = self.cleave(f"{ON_HOSTS} --resume", BOTH)
                self.assertEqual((status, out), (0, ANSWER), err)
                self.assertRegex(err, rf"\A{warning}\Z")
                self.assertGreater(self.carried(), 8 * KEYS)
                self.assertEqual(os.listdir(self.state), ["finished.cleave"])

    def test_a_full_disk_under_one_host_leaves_the_last_checkpoint(self) -> None:
        self.library("full", FULL_DISK)
        self.on_first_host(f'export LD_PRELOAD={self.folder / "full.so"} ASAN_OPTIONS=verify_asan_link_order=0')
        job = self.start(ON_HOSTS)
        pipe_in(job, FIRST)
        self.wait_until(lambda: job.poll() is not None or (self.newest() >= 2 and self.state_bytes() > 0))
        pipe_in(job, BOTH.removeprefix(FIRST))
        status, _, err = self.await_exit(job)
        self.assertEqual(status, 1)
        self.assertRegex(err, r"/state/state-\w+-\d-\d+.cleave: error: cannot write: No space left on device; put th")
        self.assertLess(self.state_bytes(), KEYS)
        self.assertEqual(self.cleave(f"{JOB} --shards 2 --resume", BOTH), (0, ANSWER, ""))
