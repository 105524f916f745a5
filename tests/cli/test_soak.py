"""A service has bad days: its workers and its launcher are killed, and its clients stall or vanish.

CLEAVE_TEST_KILLS sets the number of kills, and CLEAVE_TEST_SEED their schedule.
"""

from __future__ import annotations

import contextlib
import json
import os
import random
import re
import select
import signal
import socket
import struct
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from support import PATIENCE, CommandTest, processes_of, status_field, workers_of

KILLS = int(os.environ.get("CLEAVE_TEST_KILLS", 24))
SEED = int(os.environ.get("CLEAVE_TEST_SEED", 1))
KEYS = 500

# A reply's count places its request among those of its key, so a lost or repeated request shows in all later ones.
COUNTER = """input requests { caller: i64, id: i64, key: i64, pad: str? }
let counts = requests | scan by key with { n = 0 } { n = n + 1 }
output replies = counts | select { caller, id, key, n, pad }
output log = counts | select { id, key, n }
"""
SERVE = ("run counter.clv --in tcp://127.0.0.1:0?client=caller&bad=skip --out replies=tcp://127.0.0.1:0?to=caller "
         "--out log=log.csv --checkpoint saved --checkpoint-every 50ms --resume")


class Client:
    def __init__(self, port, pad):
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.socket.setblocking(False)
        self.pad, self.unsent, self.unread, self.awaited = pad, b"id,key,pad\n", b"", []

    def fileno(self):
        return self.socket.fileno()

    def vanish(self):
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.socket.close()


class Usage(NamedTuple):
    descriptors: int
    memory: int
    folder: int


class SoakTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.write("counter.clv", COUNTER)
        self.random = random.Random(SEED)
        self.requests, self.answers, self.events = 0, {}, Counter()
        self.clients, self.stalled = [], []
        self.addCleanup(self.close_clients)

    def close_clients(self):
        while self.clients or self.stalled:
            (self.clients or self.stalled).pop().vanish()

    def launch(self):
        self.shards = self.random.randint(1, 4)
        with open(self.folder / "messages", "w") as messages:
            self.job = self.start(f"{SERVE} --shards {self.shards}", stdin=None, stdout=None, stderr=messages)
        self.wait_until(lambda: self.assert_running() or "listening: requests" in self.read("messages"))
        self.port = int(re.search(r"listening: requests \S+:(\d+)\n", self.read("messages"))[1])
        self.clients = [Client(self.port, "") for _ in range(4)]
        self.losses = 0

    def assert_running(self):
        self.assertIsNone(self.job.poll(), self.read("messages"))

    def newest_checkpoint(self):
        manifest = self.folder / "saved" / "manifest.json"
        return json.loads(manifest.read_text())["checkpoints"][0] if manifest.exists() else 0

    def ask(self, client, count):
        ids = range(self.requests, self.requests + count)
        self.requests += count
        client.awaited += ids
        client.unsent += "".join(f"{one},{self.random.randrange(KEYS)},{client.pad}\n" for one in ids).encode()
        self.flush(client)

    def flush(self, client):
        with contextlib.suppress(BlockingIOError):
            client.unsent = client.unsent[client.socket.send(client.unsent):]

    def receive(self, client):
        """False once the connection has closed. Replies come in the order of the requests, and none comes twice."""
        try:
            more = client.socket.recv(1 << 16)
        except ConnectionResetError:
            return False
        *lines, client.unread = (client.unread + more).split(b"\n")
        for line in lines:
            if line != b"id,key,n,pad":
                number, key, count = map(int, line.split(b",")[:3])
                self.assertEqual([number], client.awaited[:1])
                self.answers[client.awaited.pop(0)] = key, count
        return bool(more)

    def await_answers(self):
        deadline = time.monotonic() + PATIENCE
        while waiting := [client for client in self.clients if client.awaited]:
            self.assert_running()
            self.assertLess(time.monotonic(), deadline, "no answer; the job says: " + self.read("messages"))
            for client in waiting + self.stalled:
                self.flush(client)
            for client in select.select(waiting, [], [], 0.05)[0]:
                if not self.receive(client):
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        self.job.wait(5)
                    self.fail("a connection was closed; the job says: " + self.read("messages"))

    def send_traffic(self):
        for client in self.clients:
            self.ask(client, self.random.randint(1, 60))

    def misbehave(self):
        """One client vanishes with its replies on the way, and now and then another stops reading."""
        self.clients.pop(self.random.randrange(len(self.clients))).vanish()
        self.clients.append(Client(self.port, ""))
        if self.stalled and self.random.random() < 0.3:
            self.stalled.pop().vanish()
        elif not self.stalled and self.random.random() < 0.3:
            self.stalled.append(Client(self.port, "x" * 20_000))
            self.ask(self.stalled[0], 500)
            self.events["stalled clients"] += 1

    def kill_worker(self):
        # A launcher gives up after three losses in a row that no checkpoint lies between.
        if self.losses == 2:
            goal = self.newest_checkpoint() + 2
            while self.newest_checkpoint() < goal:
                self.send_traffic()
                self.await_answers()
                time.sleep(0.02)
            self.losses = 0
        self.wait_until(lambda: self.assert_running() or len(workers_of(self.job)) == self.shards)
        victim = self.random.choice(workers_of(self.job) or [None])
        if victim is None:
            return self.kill_worker()
        self.send_traffic()
        time.sleep(self.random.random() * 0.004)
        with contextlib.suppress(ProcessLookupError):
            os.kill(victim, signal.SIGKILL)
        self.wait_until(lambda: victim not in workers_of(self.job))
        self.losses += 1
        self.events["killed workers"] += 1

    def end_launcher(self, how):
        self.send_traffic()
        time.sleep(self.random.random() * 0.004)
        self.job.send_signal(how)
        for client in self.stalled:
            client.socket.close()
        for client in self.clients:
            client.socket.settimeout(PATIENCE)
            while self.receive(client):
                pass
            client.socket.close()
        self.clients, self.stalled = [], []
        self.assertEqual(self.job.wait(PATIENCE), 0 if how == signal.SIGTERM else -how, self.read("messages"))
        self.wait_until(lambda: not processes_of(self.job))
        self.events["suspensions" if how == signal.SIGTERM else "killed launchers"] += 1

    def usage(self):
        sizes = []
        for file in (self.folder / "saved").iterdir():
            with contextlib.suppress(FileNotFoundError):
                sizes.append(file.stat().st_size)
        descriptors = len(list(Path(f"/proc/{self.job.pid}/fd").iterdir()))
        return Usage(descriptors, status_field(self.job.pid, "RssAnon") * 1024, sum(sizes))

    def assert_flat(self, usages):
        """Each figure swings with the load, so troughs are compared. The first quarter fills the bounded buffers."""
        quarter = len(usages) // 4
        troughs = [Usage(*map(min, zip(*usages[at * quarter:][:quarter]))) for at in range(4)]
        print("\nthe least of each quarter:", *troughs, sep="\n", file=sys.stderr)
        early, late = troughs[1], troughs[3]
        self.assertLessEqual(late.descriptors, early.descriptors + 3)
        self.assertLessEqual(late.folder, early.folder + (32 << 20))
        self.assertLessEqual(late.memory, early.memory + (24 << 20))

    def assert_nothing_is_lost_or_repeated(self):
        header, *lines = self.read("log.csv").splitlines()
        self.assertEqual(header, "id,key,n")
        logged, counts = {}, Counter()
        for number, key, count in (map(int, line.split(",")) for line in lines):
            counts[key] += 1
            self.assertEqual(count, counts[key], f"request {number}")
            self.assertNotIn(number, logged)
            logged[number] = key, count
        self.assertEqual({number: logged.get(number) for number in self.answers}, self.answers)
        status, out, err = self.finish(self.start("state saved counts"))
        self.assertEqual(status, 0, err)
        self.assertEqual(dict(map(int, line.split(",")) for line in out.splitlines()[1:]), counts)

    def test_every_answered_request_is_in_the_final_state(self):
        """In the second half one launcher outlives every loss, so that a leak of its would show."""
        self.launch()
        usages = []
        for kill in range(KILLS):
            lasting = kill >= KILLS // 2
            if lasting or self.random.random() < 0.6:
                self.kill_worker()
            else:
                self.end_launcher(signal.SIGKILL)
                self.launch()
            if not lasting and self.random.random() < 0.1:
                self.end_launcher(signal.SIGTERM)
                self.launch()
            self.misbehave()
            # Otherwise the next kill finds the job still recovering.
            if lasting or self.random.random() < 0.7:
                self.send_traffic()
                self.await_answers()
            if lasting:
                usages.append(self.usage())
        self.end_launcher(signal.SIGTERM)
        self.assert_nothing_is_lost_or_repeated()
        self.assert_flat(usages)
        print(f"{len(self.answers)} of {self.requests} requests were answered; {dict(self.events)}", file=sys.stderr)
