"""With checkpoints, a live job's rows leave once the journal is synced, and never before."""

from __future__ import annotations

import os
import select
import signal
from typing import BinaryIO

from support import CommandTest, Job, port_of, workers_of

HOST = "127.0.0.1"
ANY = f"tcp://{HOST}:0"
SAVED = "--checkpoint saved --checkpoint-every 1h"
SUMS = """input rows { key: str, n: i64 }
output sums = rows | scan by key with { total = 0 } { total = total + n } | select { key, total }
"""
# Its outcomes have no order.
VOTES = """cluster voters[3]
input orders { id: i64, amount: i64 }
let votes = orders | broadcast voters | select { id, yes = amount <= 100 * (self + 1) } | send main
let aborts = votes | quorum 1 of 3 by id when not yes | set { outcome = "abort" }
output outcomes = votes | quorum 3 of 3 by id when yes | set { outcome = "commit" } | union aborts
"""
STORE = """cluster replicas[3]
input requests { caller: i64, key: str, n: i64 }
output replies = requests | number seq | broadcast replicas | scan by key with { total = 0 } { total = total + n }
  | send main | quorum 2 of 3 by seq, caller, total | select { caller, total }
"""

# A disk that waits while the file `slow` is there, and fails while `broken` is. `synced` has how much of the journal
# it holds.
DISK = r"""#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
int fdatasync(int file) {
  struct stat status, journal;
  if (fstat(file, &status) || stat("saved/journal-0-0", &journal) || status.st_ino != journal.st_ino) return 0;
  while (access("slow", F_OK) == 0) usleep(1000);
  if (access("broken", F_OK) == 0) return errno = EIO, -1;
  const int note = open("synced", O_WRONLY | O_CREAT, 0600);
  dprintf(note, "%20ld", (long)status.st_size);
  return close(note);
}
"""


class EarlyRelease(CommandTest):
    def serve(self, line: str, variables: dict[str, str] | None = None) -> Job:
        """The job reads what `send` sends, and `receive` reads its first output."""
        job = self.start(f"run {line} {SAVED}", variables)
        source, sink, *_ = self.await_addresses(job).values()
        self.sender, self.reader = (self.connect_to(port_of(at)) for at in (source, sink))
        self.lines: BinaryIO = self.enterContext(self.reader.makefile("rb", buffering=0))
        return job

    def send(self, text: str) -> None:
        self.sender.sendall(text.encode())

    def receive(self, count: int = 1) -> list[str]:
        return [self.lines.readline().decode().strip() for _ in range(count)]

    def serve_on_the_disk(self, more: str = "") -> Job:
        """`made.csv` shows the rows as they are made."""
        self.library("disk", DISK)
        self.write("sums.clv", SUMS + "output made = sums\n")
        line = f"sums.clv --in {ANY}?header=no --out sums={ANY}?header=no --out made=made.csv --shards 2 {more}"
        return self.serve(line, {"LD_PRELOAD": f"{self.folder}/disk.so", "ASAN_OPTIONS": "verify_asan_link_order=0"})

    def send_unsynced(self, *rows: tuple[str, str]) -> None:
        self.write("slow", "")
        for row, made in rows:
            self.send(row + "\n")
            self.wait_until(lambda: (self.folder / "made.csv").exists() and made in self.read("made.csv").split())
        self.assertEqual(select.select([self.reader], [], [], 0.05)[0], [])

    def test_rows_wait_for_their_sync_and_outlast_a_power_cut(self) -> None:
        job = self.serve_on_the_disk()
        self.send_unsynced(("a,1", "a,1"), ("a,2", "a,3"))
        (self.folder / "slow").unlink()
        self.assertEqual(self.receive(2), ["a,1", "a,3"])
        self.send_unsynced(("a,10", "a,13"), ("a,20", "a,33"))
        self.kill_all(job)
        (self.folder / "slow").unlink()
        os.truncate(self.folder / "saved/journal-0-0", int(self.read("synced")))
        for unsynced in self.folder.glob("saved/output-0-*"):
            os.truncate(unsynced, 0)
        self.serve_on_the_disk("--resume")
        self.send("a,100\n")
        self.assertEqual(self.receive(3), ["a,1", "a,3", "a,103"])

    def test_a_sync_that_fails_releases_nothing(self) -> None:
        job = self.serve_on_the_disk()
        self.send("a,1\n")
        self.assertEqual(self.receive(), ["a,1"])
        self.write("broken", "")
        self.send("a,2\n")
        self.assertEqual(self.receive(), [""])
        status, _, err = self.await_exit(job)
        self.assertEqual(status, 1)
        self.assertIn("saved/journal-0-0: error: cannot write: Input/output error", err)

    def test_quorums_answer_at_once_and_never_twice(self) -> None:
        self.write("votes.clv", VOTES)
        job = self.serve(f"votes.clv --in {ANY}?header=no --out {ANY}?header=no --shards 2")
        for first in 0, 300, 600:
            orders = range(first, first + 300)
            self.send("".join(f"{order},{order % 200}\n" for order in orders))
            outcomes = [f"{order},{'commit' if order % 200 <= 100 else 'abort'}" for order in orders]
            self.assertCountEqual(self.receive(300), outcomes)
            if first < 600:
                os.kill(workers_of(job)[0], signal.SIGKILL)
        job.terminate()
        self.assertEqual(self.receive(), [""])

    def test_a_replicated_store_answers_each_request_once_through_restarts(self) -> None:
        self.write("store.clv", STORE)
        line = f"store.clv --in {ANY}?header=no&client=caller --out {ANY}?header=no&to=caller --shards 1"
        totals = iter(range(1, 100))
        for more in "", "--resume", "--resume":
            job = self.start(f"run {line} {SAVED} {more}")
            address, *_ = self.await_addresses(job).values()
            self.sender = self.connect_to(port_of(address))
            self.lines = self.enterContext(self.sender.makefile("rb", buffering=0))
            for loses_worker in True, False:
                self.send("a,1\na,1\n")
                self.assertCountEqual(self.receive(2), [str(next(totals)), str(next(totals))])
                if loses_worker:
                    os.kill(workers_of(job)[0], signal.SIGKILL)
            if more:
                self.kill_all(job)
                continue
            job.terminate()
            self.assertEqual(self.receive(), [""])
            self.assertEqual(self.await_exit(job).status, 0)
            # A power cut may leave anything of files that were never synced.
            for unsynced in self.folder.glob("saved/output-0-*0"):
                unsynced.write_bytes(bytes(100))

    def test_a_table_delays_no_answer_and_may_then_change(self) -> None:
        self.write("sites.clv", "input rows { key: str }\ninput sites { key: str, site: str }\n"
                                "output found = rows | lookup sites on key\n")
        self.write("sites.csv", "key,site\na,old\n")
        line = f"sites.clv --in rows={ANY}?header=no --in sites=sites.csv --out {ANY}?header=no --shards 1"
        job = self.serve(line)
        self.send("a\n")
        self.assertEqual(self.receive(), ["a,old"])
        os.kill(workers_of(job)[0], signal.SIGKILL)
        self.write("sites.csv", "key,site\na,newer\n")
        self.send("a\n")
        self.assertEqual(self.receive(), ["a,old"])

    def test_the_plan_says_when_rows_leave(self) -> None:
        self.write("sums.clv", SUMS)
        self.assertIn("once the journal is synced", self.cleave(f"plan sums.clv --in {ANY}").out)
        self.assertNotIn("journal", self.cleave("plan sums.clv --in rows.csv").out)
