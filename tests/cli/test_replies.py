"""Live jobs that answer each client on its own connection."""

from __future__ import annotations

import contextlib
import json
import os
import resource
import signal
import socket
import threading
import time
from datetime import datetime
from typing import Any

from support import PATIENCE, CommandTest, Job, port_of, status_field, workers_of

ANY = "tcp://127.0.0.1:0"
STORE = """input requests { caller: i64, id: i64, key: i64, put: str? }
output replies = requests | scan by key with { value: str? = null } { value = put ?? value }
  | select { id, caller, value }
"""
# Each row is for the client that last said `listens`, or for the number in `target`.
RELAY = """input requests { caller: i64, listens: bool, target: i64?, text: str }
output replies = requests
  | scan with { listener: i64? = null } { listener = if listens then caller else listener }
  | select { recipient = target ?? listener, text }
"""
NUMBERS = "input requests { caller: i64, id: i64 }\noutput replies = requests | "
HEADER = "id,key,put\n"
SAVED = "--checkpoint saved --checkpoint-every 50ms"

CLOCK = """#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
int clock_gettime(clockid_t clock, struct timespec* time) {
  const int status = syscall(SYS_clock_gettime, clock, time);
  const char* const days = getenv("DAYS_AHEAD");
  if (clock == CLOCK_REALTIME && days) time->tv_sec += 86400 * atol(days);
  return status;
}
"""


class Client:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        self.replies = connection.makefile("r", newline="")

    def send(self, text: str) -> None:
        self.connection.sendall(text.encode())

    def read(self, lines: int) -> str:
        return "".join(self.replies.readline() for _ in range(lines))

    def ask(self, text: str, lines: int = 1) -> str:
        self.send(text)
        return self.read(lines)

    def finish(self) -> str:
        """All that comes until the job closes the connection."""
        self.connection.shutdown(socket.SHUT_WR)
        return self.replies.read()

    def close(self) -> None:
        self.replies.close()
        self.connection.close()


def gets(ids: range, key: int) -> str:
    return "".join(f"{number},{key},\n" for number in ids)


def answers(ids: range, value: str) -> str:
    return "".join(f"{number},{value}\n" for number in ids)


class RepliesTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("store.clv", STORE)
        self.write("relay.clv", RELAY)
        self.port = 0

    def serve(self, more: str = "", source: str = "", sink: str = "to=caller", program: str = "store.clv",
              **options: Any) -> Job:
        shards = "" if "--shards" in more or "--reference" in more else "--shards 2"
        line = f"run {program} --in {ANY}?client=caller{source} --out {ANY}?{sink} {shards} {more}"
        job = self.start(line, **options)
        addresses = self.await_addresses(job)
        self.assertEqual(addresses["requests"], addresses["replies"])
        self.port = port_of(addresses["requests"])
        return job

    def connect(self, text: str = HEADER) -> Client:
        client = Client(socket.create_connection(("127.0.0.1", self.port), PATIENCE))
        self.addCleanup(client.close)
        client.send(text)
        return client

    def stop(self, job: Job) -> str:
        job.send_signal(signal.SIGTERM)
        outcome = self.await_exit(job)
        self.assertEqual(outcome.status, 0, outcome.err)
        return outcome.err

    def test_each_client_gets_its_own_and_is_closed_after_the_last(self) -> None:
        for more in ("--shards 1", "--shards 3", SAVED):
            with self.subTest(more):
                job = self.serve(more)
                descriptors = len(os.listdir(f"/proc/{job.pid}/fd"))
                clients = [self.connect(f'{HEADER}0,{key},"line\nof {key}"\n') for key in range(40)]
                for first in range(1, 100, 33):
                    for key, client in enumerate(clients):
                        client.send(gets(range(first, first + 33), key))
                for key, client in enumerate(clients):
                    self.assertEqual(client.finish(), "id,value\n" + answers(range(100), f'"line\nof {key}"'))
                self.assertEqual(self.connect("").finish(), "")
                self.assertLess(len(os.listdir(f"/proc/{job.pid}/fd")), descriptors + 10)
                self.assertNotIn("dropped", self.stop(job))

    def test_json_lines_and_a_bad_request(self) -> None:
        job = self.serve(source="&format=jsonl&bad=skip", sink="format=jsonl&to=caller")
        good, bad = self.connect(""), self.connect("")
        self.assertEqual(good.ask('{"id":1,"key":7,"put":"a","caller":5}\n'), '{"id":1,"value":"a"}\n')
        bad.send('{"id":\n{"id":2,"key":7}\n{"id":3')
        self.assertEqual(bad.finish(), '{"id":2,"value":"a"}\n')
        self.assertEqual(good.ask('{"id":4,"key":7}\n'), '{"id":4,"value":"a"}\n')
        self.assertIn("2 bad rows", self.stop(job))

    def test_a_bad_request_that_stops_the_job_follows_the_replies_before_it(self) -> None:
        job = self.serve()
        client = self.connect(HEADER + "1,1,a\nx,1,b\n3,1,c\n")
        self.assertEqual(client.replies.read(), "id,value\n1,a\n")
        self.assertRegex(self.await_exit(job).err, r"\(client [\d.:]+\):3: error: field `id`")

    def test_rows_for_others_keep_a_silent_client_and_are_counted_if_nobody_has_the_number(self) -> None:
        job = self.serve("--report report.json", "&header=no", "to=recipient&header=no", "relay.clv")
        speaker = self.connect("false,,to null\nfalse,12,to nobody\ntrue,,to me\n")
        self.assertEqual(speaker.read(1), "to me\n")
        listener = self.connect("true,,hello\n")
        listener.connection.shutdown(socket.SHUT_WR)
        self.assertEqual(listener.read(1), "hello\n")
        self.assertEqual(speaker.ask("false,,later\ntrue,,bye\n"), "bye\n")
        self.assertIn("dropped 2 replies", self.stop(job))
        self.assertEqual(listener.replies.read(), "later\n")
        self.assertEqual(json.loads(self.read("report.json"))["dropped_replies"], 2)

    def test_clients_that_are_only_kept_make_room_for_new_ones(self) -> None:
        job = self.serve("--shards 1", "&header=no", "to=recipient&header=no", "relay.clv",
                         preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (96, 96)))
        for number in range(70):
            with contextlib.closing(self.connect(f"true,,{number}\n")) as client:
                self.assertEqual(client.read(1), f"{number}\n")
        self.stop(job)

    def test_what_a_client_leaves_unread_takes_no_memory_and_holds_back_nobody(self) -> None:
        job = self.serve()
        value, ids = "x" * 20_000, range(5_000)
        polite = self.connect(f"{HEADER}0,1,{value}\n")
        polite.read(2)
        before = status_field(job.pid, "VmHWM")
        slow = self.connect(HEADER + gets(ids, 1) + "0,2,done\n")
        self.wait_until(lambda: polite.ask("0,2,\n") == "0,done\n")
        self.assertLess(status_field(job.pid, "VmHWM") - before, 60_000)
        slow.send("0,2,again\n")
        self.assertEqual(polite.ask("0,2,\n"), "0,done\n")
        self.assertTrue(slow.finish() == "id,value\n" + answers(ids, value) + "0,done\n0,again\n")
        self.stop(job)

    def test_a_stop_answers_all_that_was_accepted_and_resets_nobody(self) -> None:
        self.write("count.clv", NUMBERS + "number n | drop id")
        job = self.serve(SAVED, "&header=no", "to=caller&header=no", "count.clv")
        client = self.connect("")
        first = int(client.ask("1\n"))
        flowing = threading.Event()
        flowing.set()

        def flood() -> None:
            while flowing.is_set():
                client.send(f"{' ' * 200}1\n" * 100)

        sender = threading.Thread(target=flood)
        sender.start()
        client.read(300)
        job.send_signal(signal.SIGTERM)
        last = int(client.replies.read().split()[-1])
        flowing.clear()
        sender.join()
        self.assertEqual(self.await_exit(job).status, 0)
        job = self.serve(f"{SAVED} --resume", "&header=no", "to=caller&header=no", "count.clv")
        self.assertGreater(last, first + 300)
        self.assertEqual(self.connect("1\n").finish(), f"{last + 1}\n")
        self.stop(job)

    def test_a_stalled_client_does_not_hold_up_the_stop(self) -> None:
        job = self.serve()
        self.connect(f"{HEADER}0,1,{'x' * 20_000}\n" + gets(range(1_000), 1))
        self.assertRegex(self.stop(job), r"dropped \d{3} replies")

    def test_a_lost_worker_keeps_the_clients_and_repeats_no_reply(self) -> None:
        job = self.serve(SAVED)
        client = self.connect(HEADER + "0,1,a\n")
        self.assertEqual(client.read(2), "id,value\n0,a\n")
        self.assertEqual(client.ask(gets(range(1, 50), 1), 49), answers(range(1, 50), "a"))
        os.kill(workers_of(job)[0], signal.SIGKILL)
        client.send(gets(range(50, 20_000), 1))
        self.assertTrue(client.finish() == answers(range(50, 20_000), "a"))
        self.assertIn("restarting", self.stop(job))

    def test_no_number_or_stamp_comes_again_though_the_clock_is_put_back(self) -> None:
        self.library("clock", CLOCK)
        self.write("who.clv", "input requests { caller: i64, seen: time, id: i64 }\n"
                              "output replies = requests | set { id = caller }")
        replies = []
        for days, more, ends in (3, "", self.end), (2, "--resume", self.stop), (1, "--resume", self.end):
            variables = {"LD_PRELOAD": f"{self.folder}/clock.so", "ASAN_OPTIONS": "verify_asan_link_order=0",
                         "DAYS_AHEAD": str(days)}
            job = self.serve(f"{SAVED} {more}", "&header=no&stamp=seen", "to=caller&header=no", "who.clv",
                             variables=variables)
            replies += [self.connect("1\n").finish().split(",") for _ in range(3)]
            ends(job)
        for values in [datetime.fromisoformat(seen) for seen, _ in replies], [int(number) for _, number in replies]:
            self.assertEqual(values, sorted(set(values)))
        self.assertGreater(int(replies[-1][1]) / 1e6, time.time() + 2.5 * 86400)

    def test_the_reference_replies_as_the_engine_does_when_a_take_ends_the_job(self) -> None:
        self.write("first.clv", NUMBERS + "take 2")
        for more in ("--reference", ""):
            job = self.serve(more, program="first.clv")
            self.assertEqual(self.connect("id\n7\n8\n" + "9\n" * 5_000).replies.read(), "id\n7\n8\n")
            self.assertEqual(self.await_exit(job).status, 0)

    def test_wrong_uses_are_refused(self) -> None:
        self.write("two.clv", STORE + "output more = requests\n")
        fixed = "tcp://127.0.0.1:9"
        for line, words in {
            f"store.clv --in {ANY}?client=who": "`client=who` names no field of the input",
            f"store.clv --in {ANY}?client=put": "`client=put` must name an i64",
            f"store.clv --in zmq+{ANY}?client=caller": "`client=` is for `tcp://` sources only",
            "store.clv --in rows.csv?client=caller": "`client=` is for `tcp://` sources only",
            f"store.clv --in {ANY} --out {ANY}?to=caller": "add `client=FIELD`",
            f"store.clv --in {ANY}?client=caller --out {fixed}?to=caller": "none listens at this address",
            f"store.clv --in {ANY}?client=caller --out {ANY}?to=who": "`to=who` names no field of the output",
            f"store.clv --in {ANY}?client=caller --out {ANY}?to=value": "`to=value` must name an i64",
            f"store.clv --in {ANY}?client=caller --out out.csv?to=caller": "`to=` is for replies",
            f"store.clv --in {fixed}?client=caller --out {fixed}": "add `to=FIELD`",
            f"two.clv --in {ANY}?client=caller --out replies={ANY}?to=caller --out more={ANY}?to=caller": "two outputs",
        }.items():
            with self.subTest(line):
                outcome = self.cleave(f"run {line}")
                self.assertEqual(outcome.status, 2, outcome.err)
                self.assertIn(words, outcome.err)
        outcome = self.cleave(f"deploy store.clv --to slurm --in {fixed}?client=caller --out {fixed}0?to=caller")
        self.assertIn("none listens at this address", outcome.err)
