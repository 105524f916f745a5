"""Live jobs, driven over loopback by plain sockets, netcat and Debian's python3-zmq."""

from __future__ import annotations

import json
import os
import resource
import select
import signal
import socket
import subprocess
from typing import Any

from support import ANSWER, PATIENCE, ROWS, CommandTest, Job, pipe_in, port_of, workers_of

HOST = "127.0.0.1"
ANY = f"tcp://{HOST}:0"
COPY = "input rows { key: str, n: i64 }\noutput copy = rows\n"
RUNNING = """input rows { key: str, n: i64 }
output sums = rows | scan by key with { total = 0 } { total = total + n }
"""
HOURLY = """input rows { key: str, ts: time } watermark ts - 10m
output counts = rows | window ts every 1h by key { n = count() }
"""

# Sends each line of its input as a message, with `|` for a line break, and prints so many rows.
ZMQ_PEER = """
import sys, zmq
context = zmq.Context()
push, pull = context.socket(zmq.PUSH), context.socket(zmq.PULL)
push.linger, pull.rcvtimeo = 0, 60000
push.connect(sys.argv[1])
pull.connect(sys.argv[2])
for line in sys.stdin.read().splitlines():
    push.send_string(line.replace("|", "\\n"))
text = ""
while text.count("\\n") < int(sys.argv[3]):
    text += pull.recv_string()
print(text, end="")
"""


class LiveTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("copy.clv", COPY)
        self.source = self.sink = ""

    def connect(self, address: str, text: str = "") -> socket.socket:
        client = self.connect_to(port_of(address))
        client.sendall(text.encode())
        return client

    def serve(self, line: str, **options: Any) -> Job:
        """Returns once the job listens, at `source` for its input and perhaps at `sink`."""
        job = self.start(f"run {line}", **options)
        self.source, self.sink, *_ = *self.await_addresses(job).values(), ""
        return job

    def netcat(self, text: str) -> None:
        """Returns once the job has read it all."""
        command = ["nc", "-N", HOST, str(port_of(self.source))]
        subprocess.run(command, input=text.encode("latin1"), check=True, timeout=PATIENCE)

    def drain(self, job: Job, number: int = signal.SIGINT) -> str:
        job.send_signal(number)
        outcome = self.await_exit(job)
        self.assertEqual(outcome.status, 0, outcome.err)
        return outcome.out

    def test_many_clients_never_mix(self) -> None:
        job = self.serve(f"copy.clv --in {ANY} --out out.csv --shards 2")
        texts = ["n;key\n" + "".join(f"{n};c{client}\n" for n in range(200)) for client in range(40)]
        clients = [self.connect(self.source) for _ in texts]
        for at in range(0, max(map(len, texts)), 37):
            for client, text in zip(clients, texts):
                client.sendall(text[at:at + 37].encode())
        for client in clients:
            client.shutdown(socket.SHUT_WR)
            self.assertEqual(client.recv(1), b"")
        self.drain(job)
        rows = self.read("out.csv").splitlines()[1:]
        by_client = sorted(rows, key=lambda row: int(row[1:row.index(",")]))
        self.assertEqual(by_client, [f"c{client},{n}" for client in range(40) for n in range(200)])

    def test_more_clients_than_descriptors_take_turns(self) -> None:
        job = self.serve(f"copy.clv --in {ANY}?header=no --out out.csv --shards 1",
                         preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)))
        clients = [self.connect(self.source, f"a,{n}\n") for n in range(150)]
        self.wait_until(lambda: (self.folder / "out.csv").exists() and self.read("out.csv"))
        for client in clients[:40]:
            client.close()
        self.wait_until(lambda: "a,100\n" in self.read("out.csv"))
        self.drain(job)
        self.assertCountEqual(self.read("out.csv").splitlines()[1:], [f"a,{n}" for n in range(150)])

    def test_idle_readers_leave_descriptors_for_checkpoints(self) -> None:
        job = self.serve(f"copy.clv --in {ANY}?header=no --out {ANY}?header=no --shards 1 "
                         "--checkpoint saved --checkpoint-every 10ms",
                         preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128)))
        readers = [self.connect(self.sink) for _ in range(150)]
        manifest = self.folder / "saved" / "manifest.json"
        for row in ("a,1\n", "b,2\n"):
            before = manifest.read_text() if manifest.exists() else ""
            self.netcat(row)
            self.assertEqual(readers[0].recv(4), row.encode())
            self.wait_until(lambda: manifest.exists() and manifest.read_text() != before)
        self.drain(job)

    def test_a_drain_that_waits_for_a_reader_says_so(self) -> None:
        job = self.serve(f"copy.clv --in {ANY}?header=no --out {ANY}?header=no --shards 1")
        self.netcat("a,1\n")
        job.send_signal(signal.SIGINT)
        assert job.stderr
        self.assertTrue(select.select([job.stderr], [], [], PATIENCE)[0])
        with self.connect(self.sink) as reader:
            self.assertEqual(reader.recv(4), b"a,1\n")
        outcome = self.await_exit(job)
        cause = "rows are waiting for a client to connect, and the job cannot end before one does"
        self.assertEqual((outcome.status, outcome.err), (0, f"warning: {self.sink}: {cause}\n"))

    def test_a_named_pipe_with_no_reader_is_named(self) -> None:
        os.mkfifo(self.folder / "pipe.csv")
        self.write("in.csv", "key,n\na,1\n")
        job = self.start("run copy.clv --in in.csv --out pipe.csv --shards 1")
        self.assertTrue(select.select([job.stderr], [], [], PATIENCE)[0])
        self.assertEqual(self.read("pipe.csv"), "key,n\na,1\n")
        outcome = self.await_exit(job)
        cause = "the job is waiting for a reader to open this named pipe"
        self.assertEqual((outcome.status, outcome.err), (0, f"warning: pipe.csv: {cause}\n"))

    def test_a_bad_client_stops_the_job_and_is_named(self) -> None:
        job = self.serve(f"copy.clv --in {ANY} --out out.csv")
        client = self.connect(self.source, "key,n\na,1\nb,2")
        client.shutdown(socket.SHUT_WR)
        name = f"{self.source} (client {HOST}:{client.getsockname()[1]})"
        message = f'{name}:3: error: "b,2" is half a line: the client left before its line break\n'
        self.assertEqual(self.await_exit(job), (1, "", message))
        self.assertEqual(self.read("out.csv"), "key,n\na,1\n")

    def test_bad_clients_are_skipped(self) -> None:
        job = self.serve(f"copy.clv --in {ANY}?bad=skip --out out.csv --rejects rejects.jsonl --shards 2")
        cases = [("\xff\0 garbage\n", 1, "is no header"), ("key,n\na,one\na,1\n", 2, "is not of type i64"),
                 ("key,n\n" + "x" * (6 << 20) + "\nb,2\n", 2, "more than 4 MiB"),
                 ('key,n\n"open,9\nc,3\n', 2, "never closed"), ("key,n\nd,4\ne,5", 3, "half a line")]
        for text, _, _ in cases:
            self.netcat(text)
        self.wait_until(lambda: self.read("rejects.jsonl").count("\n") == len(cases))
        self.drain(job)
        self.assertEqual(self.read("out.csv"), "key,n\na,1\nb,2\nc,3\nd,4\n")
        for reject, (_, line, reason) in zip(map(json.loads, self.read("rejects.jsonl").splitlines()), cases):
            self.assertIn(f"{self.source} (client {HOST}:", reject["source"])
            self.assertEqual(reject["line"], line)
            self.assertIn(reason, reject["reason"])

    def test_a_file_grows_and_a_signal_drains(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM):
            name = f"{number.name}.csv"
            self.written.add(name)
            job = self.serve(f"copy.clv --in {ANY} --out {name} --shards 2")
            client = self.connect(self.source, "key,n\na,1\n")
            self.await_file(name, "key,n\na,1\n")
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            client.sendall(b"b,2\nunfinished,3")
            self.drain(job, number)
            self.assertEqual(self.read(name), "key,n\na,1\nb,2\n")
            self.assert_nothing_left(job)

    def test_socket_to_socket(self) -> None:
        self.write("running.clv", RUNNING)
        job = self.serve(f"running.clv --in {ANY} --out {ANY} --shards 2")
        self.connect(self.sink).close()
        self.netcat(ROWS)
        command = ["nc", "-d", "-w", str(int(PATIENCE)), HOST, str(port_of(self.sink))]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as reader:
            self.addCleanup(reader.kill)
            assert reader.stdout
            lines = [reader.stdout.readline() for _ in range(4)]
            self.drain(job)
            self.assertEqual("".join(lines) + reader.stdout.read(), "key,n,total\na,1,1\nb,2,2\na,3,4\n")

    def test_zeromq_to_zeromq(self) -> None:
        job = self.serve(f"copy.clv --in zmq+{ANY}?bad=skip --out zmq+{ANY} --shards 2")
        rows = [f'{{"key":"k","n":{n}}}' for n in range(500)]
        messages = "\n".join(["|".join(rows[:3]), "garbage", *rows[3:]])
        ends = [address.removeprefix("zmq+") for address in (self.source, self.sink)]
        peer = subprocess.run(["/usr/bin/python3", "-c", ZMQ_PEER, *ends, str(len(rows))],
                              input=messages, stdout=subprocess.PIPE, text=True, check=True, timeout=PATIENCE)
        self.assertEqual(peer.stdout.splitlines(), rows)
        self.drain(job)

    def test_a_slow_sink_holds_back_the_source(self) -> None:
        job = self.serve(f"copy.clv --in {ANY}?header=no --out {ANY}?header=no --shards 2")
        reader, writer = self.connect(self.sink), self.connect(self.source, "a,1\n")
        self.assertEqual(reader.recv(4), b"a,1\n")
        rows, sent = (b"k" * 1021 + b",1\n") * 64, 0
        while select.select([], [writer], [], 0.5)[1]:
            sent += writer.send(rows[sent % len(rows):])
            self.assertLess(sent, 512 << 20, "the job reads on although nobody takes its rows")
        received = 0
        while received < sent - sent % 1024:
            piece = reader.recv(1 << 20)
            self.assertTrue(piece)
            received += len(piece)
        self.drain(job)
        self.assertEqual((received, reader.recv(1)), (sent - sent % 1024, b""))

    def test_waiting_for_the_end_takes_until_end(self) -> None:
        status, out, err = self.cleave(f"run totals.clv --in {ANY}")
        self.assertEqual((status, out), (2, ""))
        self.assertRegex(err, r"(?s)^totals.clv:2:.*`group`.*--until-end")
        job = self.serve(f"totals.clv --in {ANY} --until-end --shards 2")
        self.netcat(ROWS)
        self.assertCountEqual(self.drain(job).splitlines(), ANSWER.splitlines())

    def test_a_window_closes_before_the_input_ends(self) -> None:
        self.write("hourly.clv", HOURLY)
        job = self.start("run hourly.clv --in rows=-?live=yes&late=skip --out out.csv?header=no --shards 3")
        pipe_in(job, "key,ts\na,2024-01-01T00:30:00\nb,2024-01-01T01:20:00\nlate,2024-01-01T00:40:00\n")
        first = "2024-01-01T00:00:00Z,2024-01-01T01:00:00Z,a,1\n"
        self.await_file("out.csv", first)
        self.assertEqual(self.finish(job).status, 0)
        self.assertEqual(self.read("out.csv"), first + "2024-01-01T01:00:00Z,2024-01-01T02:00:00Z,b,1\n")

    def test_no_worker_sleeps_on_a_watermark(self) -> None:
        """Whether one could depends on how its messages fall into steps, so this takes many runs."""
        self.write("hourly.clv", HOURLY)
        for run in range(50):
            job = self.start(f"run hourly.clv --in rows=-?live=yes --out out{run}.csv?header=no --shards 4")
            pipe_in(job, "key,ts\na,2024-01-01T00:30:00\nb,2024-01-01T01:20:00\n")
            self.await_file(f"out{run}.csv", "2024-01-01T00:00:00Z,2024-01-01T01:00:00Z,a,1\n")
            self.assertEqual(self.finish(job).status, 0)

    def test_each_output_needs_a_sink(self) -> None:
        self.write("two.clv", COPY + "output again = rows\n")
        status, out, err = self.cleave(f"run two.clv --in {ANY}")
        self.assertEqual((status, out), (2, ""))
        self.assertIn("--out", err)

    def test_a_port_in_use_is_named(self) -> None:
        with socket.create_server((HOST, 0)) as holder:
            taken = f"tcp://{HOST}:{holder.getsockname()[1]}"
            message = f"{taken}: error: the port is in use; choose another, or stop the program that listens there\n"
            self.assertEqual(self.cleave(f"run copy.clv --in {taken} --out {ANY}"), (1, "", message))

    def test_every_port_is_announced_with_an_address_for_clients(self) -> None:
        self.write("three.clv", COPY + "output again = rows\noutput fixed = rows\n")
        holder = self.enterContext(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((HOST, 0))
        fixed = f"tcp://{HOST}:{holder.getsockname()[1]}"
        job = self.start(f"run three.clv --in tcp://localhost:0?header=no --out copy={ANY} --out again={ANY} "
                         f"--out fixed={fixed} --status {HOST}:0 --shards 1")
        addresses = self.await_addresses(job)
        ports = {name: port_of(address) for name, address in addresses.items()}
        self.assertEqual(addresses, {**{name: f"tcp://{HOST}:{ports[name]}" for name in ("rows", "copy", "again")},
                                     "fixed": fixed, "status": f"http://{HOST}:{ports['status']}"})
        self.connect(addresses["rows"], "a,1\n")
        for name in ("copy", "again", "fixed"):
            with self.connect(addresses[name]) as client, client.makefile() as reader:
                self.assertEqual([reader.readline(), reader.readline()], ["key,n\n", "a,1\n"])

    def test_a_job_on_files_announces_its_sink(self) -> None:
        for mode in ("--reference", "--shards 2"):
            job = self.start(f"run totals.clv --in rows.csv --out {ANY} {mode}")
            with self.connect(self.await_addresses(job)["totals"]) as client, client.makefile() as reader:
                self.assertEqual(reader.read(), ANSWER)
            self.assertEqual(self.await_exit(job), (0, "", ""))

    def test_chosen_ports_outlive_a_restart(self) -> None:
        job = self.serve(f"copy.clv --in {ANY}?header=no --out {ANY}?header=no --shards 1 --checkpoint saved "
                         "--checkpoint-every 10ms")
        self.wait_until(lambda: workers_of(job))
        os.kill(workers_of(job)[0], signal.SIGKILL)
        self.netcat("a,1\n")
        with self.connect(self.sink) as reader:
            self.assertEqual(reader.recv(4), b"a,1\n")
        job.terminate()
        outcome = self.await_exit(job)
        self.assertEqual((outcome.status, outcome.err.count("restarting"), outcome.err.count("listening")), (0, 1, 0))
