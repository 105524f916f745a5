"""`--status`: its metrics, its page, and its patience with clients."""

from __future__ import annotations

import contextlib
import http.client
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import unittest
from pathlib import Path

import browser
from support import ANSWER, PATIENCE, CommandTest, Job, pipe_in, port_of, workers_of

HOST = "127.0.0.1"
MARKUP = "<img src=x onerror=alert(1)>"
SUMS = """input rows { key: str, ts: time } watermark ts - 10m
let seen = rows | scan by key with { n = 0 } { n = n + 1 }
output counts = seen | window ts every 1h by key { most = max(n) }
"""
ENDLESS = """loop round in 0..1000000000000 with state = (range k in 0..2) {
  next state = state
}
output last = state
"""
GATED_SHELL = """#!/bin/sh
until [ -e open ]; do sleep 0.02; done
for command; do :; done
exec sh -c "$command"
"""
KEYS = [MARKUP] * 12 + ["a\\b"] * 5 + ["c", "d", "e"]
GOOD = "".join(f"{key},2024-01-01T00:30:00Z\n" for key in KEYS)
FEED = f"key,ts\n{GOOD}late,2023-01-01T00:00:00Z\nbad,never\n"
WATERMARK = 1704067200 + 20 * 60


class StatusTest(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.port = 0
        self.metrics = ""

    def watch(self, line: str) -> Job:
        """Returns once the job is ready."""
        job = self.start(f"{line} --status {HOST}:0")
        self.port = port_of(self.await_addresses(job)["status"])
        return job

    def reserve_port(self) -> socket.socket:
        """Bound, so that nobody else is given it, but open to a listener."""
        holder = self.enterContext(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((HOST, 0))
        self.port = holder.getsockname()[1]
        return holder

    def request(self, path: str, method: str = "GET") -> tuple[int, str]:
        with contextlib.closing(http.client.HTTPConnection(HOST, self.port, timeout=PATIENCE)) as connection:
            connection.request(method, path)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def values(self, name: str, labels: str = "") -> list[float]:
        """Of the last scrape's samples whose labels hold that text."""
        samples = re.findall(rf"^cleave_{name}(\{{.*\}})? (\S+)$", self.metrics, re.MULTILINE)
        return [float(value) for found, value in samples if labels in found]

    def await_sum(self, name: str, least: float, labels: str = "") -> None:
        def reached() -> bool:
            self.metrics = self.request("/metrics")[1]
            return sum(self.values(name, labels)) >= least

        self.wait_until(reached)

    def start_fed(self, name: str = "sums.clv") -> Job:
        """Returns once the job is idle, with its input still open."""
        self.write(name, SUMS)
        job = self.watch(f"run {name} --in=-?live=yes&bad=skip&late=skip --shards 2")
        pipe_in(job, FEED)
        self.await_sum("stage_watermark_seconds", 2 * WATERMARK, 'stage="3"')
        self.await_sum("stage_emitted_rows_total", len(KEYS), 'stage="3"')
        self.await_sum("late_rows_total", 1)
        self.await_sum("skipped_rows_total", 1)
        return job

    def test_the_counters_are_exact(self) -> None:
        self.start_fed()
        for name, expected in [("read_rows", 22), ("late_rows", 1), ("skipped_rows", 1), ("restarts", 0)]:
            self.assertEqual(self.values(f"{name}_total"), [expected], name)
        for stage, taken, emitted in [(1, 0, 20), (2, 20, 20), (3, 20, 20), (4, 20, 0)]:
            self.assertEqual([sum(self.values(f"stage_{way}_rows_total", f'stage="{stage}"'))
                              for way in ("taken", "emitted")], [taken, emitted], stage)
        self.assertEqual(self.values("stage_watermark_seconds", 'stage="3"'), [WATERMARK] * 2)
        self.assertEqual(self.values("exchange_hot_key_ratio"), [0.6, 0.25])
        self.assertIn(r'cleave_exchange_hot_key_ratio{stage="2",key="key = \"a\\\\b\""} 0.25', self.metrics)
        self.assertGreater(sum(self.values("exchange_sent_bytes_total")), 0)
        for name in ("worker_cpu_seconds_total", "worker_resident_bytes"):
            self.assertGreater(min(self.values(name, 'location="main",member="0",shard="1"')), 0)

    def test_each_operator_tells_the_size_of_its_state(self) -> None:
        steps = {"scanned": "scan by key with { n = 0 } { n = n + 1 }", "seen": "select { key } | distinct",
                 "first": "take 1 by key", "hourly": "window ts every 1h by key { n = count() }",
                 "kept": 'where key != ""'}
        self.write("kinds.clv", SUMS.partition("let")[0] + "".join(f"output {name} = rows | {step}\n"
                                                                   for name, step in steps.items()))
        sinks = " ".join(f"--out {name}={name}.csv" for name in steps)
        job = self.watch(f"run kinds.clv --in=-?live=yes --shards 1 {sinks}")
        pipe_in(job, "key,ts\n" + "".join(f"{n % 1000:0200},2024-01-01\n" for n in range(3000)))
        self.await_sum("read_rows_total", 3000)
        for name in list(steps)[:-1]:
            self.await_sum("stage_state_keys", 1000, f'stream="{name}"')
            self.assertEqual(max(self.values("stage_state_keys", f'stream="{name}"')), 1000, name)
            self.assertGreater(max(self.values("stage_state_bytes", f'stream="{name}"')), 200 * 1000, name)
        self.assertEqual(self.values("stage_state_keys", 'stream="kept"'), [])

    def start_with_clients(self, count: int) -> list[socket.socket]:
        """Each has sent a row, a second later than that of the one before."""
        self.write("sums.clv", SUMS)
        job = self.start(f"run sums.clv --in tcp://{HOST}:0?header=no&idle=1h&late=skip --out tcp://{HOST}:0 "
                         f"--shards 2 --status {HOST}:0 --checkpoint saved --checkpoint-every 50ms")
        ports = {name: port_of(address) for name, address in self.await_addresses(job).items()}
        self.port = ports["status"]
        self.enterContext(socket.create_connection((HOST, ports["counts"])))
        clients = [self.enterContext(socket.create_connection((HOST, ports["rows"]))) for _ in range(count)]
        for second, client in enumerate(clients):
            client.sendall(f"a,2024-01-01T00:30:{second:02}Z\n".encode())
        self.await_sum("read_rows_total", count)
        self.await_sum("input_lag_seconds", count - 1)
        return clients

    def test_only_the_senders_furthest_behind_are_listed(self) -> None:
        clients = self.start_with_clients(50)
        self.assertEqual(self.values("sender_lag_seconds"), list(range(49, 17, -1)))
        self.assertEqual(self.values("sender_watermark_seconds", f':{clients[1].getsockname()[1]})"'), [WATERMARK + 1])
        for name, expected in [("input_senders", [50]), ("input_idle_senders", [0]), ("connected_clients", [50, 1]),
                               ("input_watermark_seconds", [WATERMARK]), ("job_phase", [0, 1, 0, 0])]:
            self.assertEqual(self.values(name), expected, name)
        clients[0].close()
        self.await_sum("input_watermark_seconds", WATERMARK + 1)
        self.assertEqual(self.values("input_lag_seconds"), [48])

    def test_a_resumed_job_knows_the_age_and_size_of_its_checkpoint(self) -> None:
        self.write("sums.clv", SUMS)
        line = "run sums.clv --in=-?live=yes --shards 2 --checkpoint saved --checkpoint-every 1h --resume"
        job = self.watch(line.removesuffix(" --resume"))
        pipe_in(job, f"key,ts\n{GOOD}")
        self.await_sum("journal_bytes", len(GOOD), 'input="rows"')
        self.assertEqual(self.values("checkpoint_age_seconds"), [])
        job.terminate()
        self.assertEqual(self.await_exit(job).status, 0)
        files = list((self.folder / "saved").iterdir())
        for path in files:
            os.utime(path, (0, path.stat().st_mtime - 3600))
        sizes = sum(path.stat().st_size for path in files if path.name.startswith(("checkpoint", "state")))
        self.watch(line)
        self.await_sum("checkpoint_age_seconds", 3600)
        self.assertLess(self.values("checkpoint_age_seconds")[0], 3600 + 3 * PATIENCE)
        self.assertEqual(self.values("checkpoint_bytes"), [sizes])

    @unittest.skipUnless(shutil.which("promtool"), "promtool is not on the PATH")
    def test_the_manuals_alerts_are_valid_and_name_real_metrics(self) -> None:
        manual = (Path(__file__).resolve().parents[2] / "docs/monitoring.md").read_text()
        (rules,) = re.findall(r"^```yaml\n(.*?)^```", manual, re.MULTILINE | re.DOTALL)
        subprocess.run(["promtool", "check", "rules", self.write("rules.yaml", rules)], capture_output=True, check=True)
        self.start_with_clients(2)
        self.await_sum("checkpoint_bytes", 1)
        self.assertLessEqual(set(re.findall(r"cleave_\w+", rules)), set(re.findall(r"# TYPE (\w+)", self.metrics)))
        subprocess.run(["promtool", "check", "metrics"], input=self.metrics, text=True, check=True)

    def test_a_hot_key_is_found_in_a_sample(self) -> None:
        self.write("sums.clv", SUMS)
        job = self.watch("run sums.clv --in=-?live=yes --shards 2")
        pipe_in(job, "key,ts\n" + "".join(f"{n if n % 4 else 'hot'},2024-01-01\n" for n in range(100_000)))
        self.await_sum("stage_emitted_rows_total", 100_000, 'stage="2"')
        self.assertAlmostEqual(sum(self.values("exchange_hot_key_ratio", r'\"hot\"')), 0.24, delta=0.04)

    @unittest.skipUnless(shutil.which("promtool"), "promtool is not on the PATH")
    def test_promtool_accepts_the_metrics(self) -> None:
        self.start_fed('odd"\\\udcff.clv')
        verdict = subprocess.run(["promtool", "check", "metrics"], input=self.metrics, capture_output=True, text=True)
        self.assertEqual((verdict.returncode, verdict.stdout, verdict.stderr), (0, "", ""))

    @browser.needs_chromium
    def test_the_page_shows_names_and_keys_as_text(self) -> None:
        job = self.start_fed("<img>.clv")
        page = browser.load(f"http://{HOST}:{self.port}/", milliseconds=1500)
        for text in ("<img>.clv", f'key = "{MARKUP}"', "60%", "main shard 1", "22 in all", "2024-01-01 00:20:00",
                     "running", "Late rows", "Live inputs", "State"):
            self.assertIn(text, page.texts)
        self.assertIn(str(workers_of(job)[1]), page.texts)
        self.assertNotIn("img", page.tags)

    def test_other_requests_are_refused(self) -> None:
        self.start_fed()
        self.assertEqual([self.request("/other")[0], self.request("/", "POST")[0]], [404, 405])
        self.assertEqual(self.request("/metrics?x=1", "HEAD"), (200, ""))
        with socket.create_connection((HOST, self.port), PATIENCE) as client, self.assertRaises(ConnectionError):
            client.sendall(b"GET /" + b"x" * 20_000)
            client.recv(1)

    def exchange(self, request: bytes) -> bytes:
        with socket.create_connection((HOST, self.port), PATIENCE) as client, client.makefile("rb") as response:
            client.sendall(request)
            return response.read()

    def test_requests_are_read_as_http(self) -> None:
        self.start_fed()
        opening = b"GET / HTTP/1.1\r\nCookie: "
        for request, status in [
            (b"GET /metrics HTTP/1.0\r\n\r\n", b"200 OK"),
            (opening.ljust((16 << 10) - 4, b"x") + b"\r\n\r\n", b"200 OK"),
            (b"PUT / HTTP/1.1\r\nContent-Length: 5000000000\r\n\r\n", b"405 Method Not Allowed"),
            (b"BREW / HTTP/1.1\r\n\r\n", b"405 Method Not Allowed"),
            (b"GET /metrics/ HTTP/1.1\r\n\r\n", b"404 Not Found"),
            (b"GET /\r\n\r\n", b"400 Bad Request"),
            (b"GET / HTTP/1.1\r\nno colon\r\n\r\n", b"400 Bad Request"),
            (b"\r\n\r\n", b"400 Bad Request"),
        ]:
            with self.subTest(request[:40]):
                self.assertEqual(self.exchange(request).partition(b"\r\n")[0], b"HTTP/1.1 " + status)

    def test_head_gives_the_header_of_get(self) -> None:
        self.start_fed()
        header, gap, body = self.exchange(b"GET / HTTP/1.1\r\n\r\n").partition(b"\r\n\r\n")
        self.assertEqual(self.exchange(b"HEAD / HTTP/1.1\r\n\r\n"), header + gap)
        self.assertLessEqual({f"Content-Length: {len(body)}", "Content-Type: text/html; charset=utf-8",
                              "Connection: close", "Cache-Control: no-store", "X-Content-Type-Options: nosniff"},
                             set(header.decode().split("\r\n")))
        self.assertIn(b"Content-Security-Policy: default-src 'none';", header)

    def test_silent_clients_hold_up_neither_others_nor_the_job(self) -> None:
        job = self.start_fed()
        silent = [self.connect_to(self.port) for _ in range(40)]
        self.assertEqual(self.request("/metrics")[0], 200)
        self.assertEqual(silent[0].recv(1), b"")
        self.assertEqual(self.finish(job).status, 0)
        self.assert_nothing_left(job)

    def test_it_outlives_a_restart(self) -> None:
        job = self.watch("run totals.clv --in - --shards 2 --checkpoint saved --checkpoint-every 50ms")
        self.await_sum("checkpoints_total", 2)
        os.kill(workers_of(job)[0], signal.SIGKILL)
        self.await_sum("restarts_total", 1)
        self.await_sum("worker_info", 2)
        listed = re.findall(r'^cleave_worker_info{.*,shard="(.)",host="(.*)",pid="(.*)"} 1$', self.metrics, re.M)
        self.assertEqual(listed,
                         [(str(shard), socket.gethostname(), str(pid)) for shard, pid in enumerate(workers_of(job))])
        self.assertEqual(self.finish(job, self.read("rows.csv"))[:2], (0, ANSWER))

    def await_health(self, phase: str, readiness: int) -> None:
        def reached() -> bool:
            with contextlib.suppress(ConnectionRefusedError):
                return self.request("/healthz") == (200, f"{phase}\n")
            return False

        self.wait_until(reached)
        self.assertEqual(self.request("/readyz"), (readiness, f"{phase}\n"))

    def test_it_is_alive_throughout_and_ready_only_while_it_takes_rows(self) -> None:
        """A remote shell that waits for a file holds up each start, and a sink without a client holds up the drain."""
        self.write("copy.clv", "input rows { n: i64 }\noutput copy = rows\n")
        self.write("hosts", "one\n")
        self.write("gated", GATED_SHELL).chmod(0o755)
        self.reserve_port()
        job = self.start(f"run copy.clv --in=-?live=yes --out tcp://{HOST}:0 --shards 1 --checkpoint saved "
                         f"--hosts hosts --ssh ./gated --listen {HOST} --status {HOST}:{self.port} --on-stop drain")
        self.await_health("starting", 503)
        gate = self.write("open", "")
        self.await_addresses(job)
        self.assertEqual(self.request("/readyz"), (200, "running\n"))
        self.await_sum("worker_info", 1, 'host="one"')
        gate.unlink()
        os.kill(int(re.findall(r'pid="(\d+)"', self.metrics)[0]), signal.SIGKILL)
        self.await_health("recovering", 503)
        gate.touch()
        self.await_health("running", 200)
        pipe_in(job, "n\n1\n")
        job.terminate()
        self.await_health("draining", 503)

    def test_no_counter_falls_at_a_restart(self) -> None:
        self.write("sums.clv", SUMS)
        line = "run sums.clv --in=-?live=yes&bad=skip&late=skip --shards 2 --checkpoint saved"
        job = self.watch(f"{line} --checkpoint-every 1h")
        pipe_in(job, FEED)
        self.await_sum("stage_emitted_rows_total", len(KEYS), 'stage="3"')
        before: dict[str, float] = {}

        def all_done_twice() -> bool:
            nonlocal before
            self.metrics = self.request("/metrics")[1]
            samples = re.findall(r"^(cleave_\w+_total\S*) (\S+)$", self.metrics, re.MULTILINE)
            now = {name: float(value) for name, value in samples}
            self.assertEqual([name for name in before if now.get(name, 0) < before[name]], [])
            before = now
            return sum(self.values("stage_emitted_rows_total", 'stage="3"')) == 2 * len(KEYS)

        self.assertFalse(all_done_twice())
        os.kill(workers_of(job)[0], signal.SIGKILL)
        self.wait_until(all_done_twice)
        self.assertEqual([self.values(f"{name}_total") for name in ("read_rows", "late_rows")], [[22], [1]])
        self.assertEqual(self.values("exchange_hot_key_ratio"), [0.6, 0.25])

        # A new launcher counts from 0, which is what Prometheus takes any fall for.
        job.terminate()
        self.assertEqual(self.await_exit(job).status, 0)
        self.metrics = ""
        self.watch(f"{line} --resume")
        self.await_sum("worker_resident_bytes", 1)
        self.assertEqual(self.values("read_rows_total"), [0])

    def test_it_follows_a_loop(self) -> None:
        self.write("endless.clv", ENDLESS)
        self.watch("run endless.clv --shards 2")
        self.await_sum("loop_round", 2)

    def test_a_bad_address_stops_the_launch(self) -> None:
        self.reserve_port().listen()
        self.assertEqual(self.cleave(f"run totals.clv --in rows.csv --status {HOST}:{self.port}"), (
            1, "", f"http://{HOST}:{self.port}: error: the port is in use; choose another, or stop the program that "
            "listens there\n"))
        self.assertEqual(self.cleave("run totals.clv --in rows.csv --status 9100"), (
            2, "", "http://9100: error: a socket needs HOST:PORT, such as 127.0.0.1:9000, with a port up to 65535, "
            "or 0 for any free one\n"))

    def test_deploy_passes_it_on(self) -> None:
        status = f"--status {HOST}:9100"
        self.assertIn(status, self.cleave(f"deploy totals.clv --to slurm --in rows.csv {status}").out)

    def test_the_report_has_the_launchers_time(self) -> None:
        self.assertEqual(self.cleave("run totals.clv --in rows.csv --report r.json"), (0, ANSWER, ""))
        self.assertGreater(json.loads(self.read("r.json"))["launcher_cpu_seconds"], 0)
