"""The watermarks of several senders, and inputs that follow the clock."""

from __future__ import annotations

import json
import signal
import socket
import time
from datetime import datetime, timezone

from support import CommandTest, Job, port_of

ANY = "tcp://127.0.0.1:0"
ROWS = "input rows { key: str, ts: time } watermark ts - 0s\n"
COUNTS = ROWS + """output all = rows | select { key }
output counts = rows | window ts every 10s { n = count() } | select { n }
"""
OUTPUTS = "--out all=all.csv --out counts=counts.csv --shards 2"
LEASES = """input rows { ts: time, key: str } watermark ts - 1h
output out = rows | sort ts | scan by key with { n = 0 } { n = n + 1 } until ts + 300ms as lapsed
  | select { key, lapsed, ts }
"""


def at(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, timezone.utc).isoformat()


def seconds_of(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


class SenderTest(CommandTest):
    def serve(self, program: str, line: str) -> Job:
        self.write("job.clv", program)
        job = self.start(f"run job.clv {line}")
        self.source = self.await_addresses(job)["rows"]
        return job

    def connect(self) -> socket.socket:
        return self.connect_to(port_of(self.source))

    def lines(self, name: str) -> list[str]:
        return self.read(name).split("\n")[1:-1] if (self.folder / name).exists() else []

    def send(self, client: socket.socket, key: str, *times: float) -> None:
        """Returns once the job has accepted the rows."""
        before = self.lines("all.csv").count(key)
        client.sendall("".join(f"{key},{at(one)}\n" for one in times).encode())
        self.wait_until(lambda: self.lines("all.csv").count(key) == before + len(times))

    def await_counts(self, *counts: int) -> None:
        self.wait_until(lambda: len(self.lines("counts.csv")) >= len(counts))
        self.assertEqual(self.lines("counts.csv"), list(map(str, counts)))

    def stop(self, job: Job) -> str:
        job.send_signal(signal.SIGTERM)
        outcome = self.await_exit(job)
        self.assertEqual(outcome.status, 0, outcome.err)
        return outcome.err


class Senders(SenderTest):
    def test_a_client_holds_back_the_others_while_it_is_there(self) -> None:
        job = self.serve(COUNTS, f"--in {ANY}?header=no {OUTPUTS}")
        check, slow, fast = self.connect(), self.connect(), self.connect()
        self.send(fast, "fast", 1, 11, 21, 31)
        self.send(slow, "slow", 2, 12)
        self.send(self.connect(), "new", 3, 99)
        check.close()
        self.await_counts(3)
        self.send(slow, "slow", 13)
        slow.close()
        self.await_counts(3, 3, 1)
        fast.sendall(f"late,{at(30)}\n".encode())
        self.assertIn("the row is late", self.await_exit(job).err)

    def test_a_silent_client_goes_idle(self) -> None:
        job = self.serve(COUNTS, f"--in {ANY}?header=no&idle=200ms&late=skip {OUTPUTS}")
        silent = self.connect()
        self.send(self.connect(), "fast", 1, 11, 21)
        self.await_counts(1, 1)
        silent.sendall(f"late,{at(5)}\n".encode())
        self.send(silent, "back", 22)
        self.stop(job)
        self.await_counts(1, 1, 2)

    def test_a_resumed_job_forgets_its_clients_and_closes_nothing_for_that(self) -> None:
        line = f"--in {ANY}?header=no {OUTPUTS} --checkpoint saved"
        job = self.serve(COUNTS, line)
        slow, fast = self.connect(), self.connect()
        self.send(fast, "fast", 1, 11, 21)
        self.send(slow, "slow", 2)
        self.stop(job)
        self.write("job.clv", COUNTS)
        job = self.start(f"run job.clv {line} --resume")
        assert job.stderr
        self.source = next(said for said in job.stderr if said.startswith("listening: rows")).split()[2]
        self.send(self.connect(), "slow", 3, 12)
        self.await_counts(3)
        self.stop(job)

    def test_the_inputs_of_a_union_are_read_in_step(self) -> None:
        declared = "".join(f"input {name} {{ seq: i64, text: str }} watermark seq - 0\n" for name in ("old", "new"))
        self.write("job.clv", declared + "output out = old | union new | sort seq | number i | where i == 7 | drop i\n")
        peaks = []
        for count in 10_000, 40_000:
            for name, first in ("old", 0), ("new", count):
                self.write(f"{name}.csv", "seq,text\n" + "".join(f"{first + n},{'x' * 1000}\n" for n in range(count)))
            outcome = self.cleave("run job.clv --in old=old.csv?live=yes --in new=new.csv?live=yes --shards 1 "
                                  "--report report.json")
            self.assertEqual((outcome.status, outcome.out), (0, f"seq,text\n7,{'x' * 1000}\n"), outcome.err)
            peaks.append(json.loads(self.read("report.json"))["workers"][0]["peak_rss_bytes"] >> 20)
        self.assertLess(peaks[1], peaks[0] + 15)


class Clocks(SenderTest):
    def test_the_clock_closes_a_window_whoever_is_connected(self) -> None:
        program = COUNTS.replace("10s", "100ms")
        job = self.serve(program, f"--in {ANY}?header=no&clock=1s&bad=skip {OUTPUTS} --rejects rejects.jsonl")
        self.connect()
        client, soon = self.connect(), time.time() + 0.9
        client.sendall(f"early,{at(soon + 3600)}\n".encode())
        self.send(client, "timely", soon)
        self.await_counts(1)
        self.assertGreater(time.time(), soon + 1)
        self.stop(job)
        self.assertEqual(self.lines("all.csv"), ["timely"])
        self.assertIn("is more than 1s ahead of the clock", self.read("rejects.jsonl"))

    def test_a_wider_clock_cures_the_job_that_met_an_early_row(self) -> None:
        self.write("job.clv", COUNTS)
        line = f"run job.clv --in -?live=yes&clock=%s {OUTPUTS} --checkpoint saved"
        outcome = self.cleave(line % "1m", f"key,ts\na,{at(time.time())}\nb,{at(time.time() + 3600)}\n")
        self.assertRegex(outcome.err, "<stdin>:3: error: field `ts`: .* is more than 60s ahead of the clock")
        outcome = self.cleave(line % "2h" + " --resume", "")
        self.assertEqual((outcome.status, self.lines("all.csv")), (0, ["a", "b"]), outcome.err)

    def test_stamps_rise_in_every_format(self) -> None:
        self.write("job.clv", "input rows { ts: time, key: str } watermark ts - 0s\noutput all = rows\n")
        keys = [f"k{n}" for n in range(3000)]
        objects = [json.dumps({"key": key}) for key in keys]
        for options, lines in {"format=csv": ["key", *keys], "header=no": keys, "format=lines": keys,
                               "format=jsonl": objects, "format=json": ["[", ",".join(objects), "]"]}.items():
            for how in ("--shards 2 --batch 100", "--reference"):
                with self.subTest(options=options, how=how):
                    before = time.time()
                    text = "\n".join(lines) + "\n"
                    outcome = self.cleave(f"run job.clv --in -?live=yes&stamp=ts&{options} {how}", text)
                    stamps, read = zip(*(line.split(",") for line in outcome.out.splitlines()[1:]))
                    self.assertEqual(list(read), keys)
                    times = list(map(seconds_of, stamps))
                    self.assertEqual(times, sorted(set(times)))
                    self.assertTrue(before <= times[0] <= time.time())

    def test_a_stamp_needs_no_watermark_and_moves_no_other(self) -> None:
        rows = "".join(f"{n % 7},{at(n)}\n" for n in range(3000))
        for ending in ("", "watermark ts - 0s"):
            self.write("job.clv", f"input rows {{ key: i64, seen: time, ts: time }} {ending}\n"
                                  "output all = rows | where key == 3\n")
            for how in ("--shards 2 --batch 100", "--reference"):
                with self.subTest(ending=ending, how=how):
                    before = time.time()
                    outcome = self.cleave(f"run job.clv --in -?live=yes&stamp=seen&header=no {how}", rows)
                    _, stamps, own = zip(*(line.split(",") for line in outcome.out.splitlines()[1:]))
                    self.assertEqual(list(map(seconds_of, own)), list(range(3, 3000, 7)), outcome.err)
                    times = list(map(datetime.fromisoformat, stamps))
                    self.assertGreaterEqual(min(b - a for a, b in zip(times, times[1:])).microseconds, 7)
                    self.assertTrue(before <= times[0].timestamp() <= time.time())

    def test_a_stamp_goes_with_a_clock_on_another_field(self) -> None:
        program = COUNTS.replace("10s", "100ms").replace("key: str,", "seen: time, key: str,")
        job = self.serve(program, f"--in {ANY}?header=no&stamp=seen&clock=1s {OUTPUTS}")
        soon = time.time() + 0.9
        self.send(self.connect(), "timely", soon)
        self.await_counts(1)
        self.assertGreater(time.time(), soon + 1)
        self.stop(job)

    def test_stamps_fire_a_timer_and_an_idle_journal_stays_as_it_is(self) -> None:
        job = self.serve(LEASES, f"--in {ANY}?stamp=ts --shards 2 --checkpoint saved --checkpoint-every 1h")
        self.connect().sendall(b"key\na\n")
        assert job.stdout
        _, beat, lapse = (job.stdout.readline().strip().split(",") for _ in range(3))
        self.assertEqual((beat[:2], lapse[:2]), (["a", "false"], ["a", "true"]))
        self.assertAlmostEqual(seconds_of(lapse[2]) - seconds_of(beat[2]), 0.3, places=5)

        def journal() -> bytes:
            return b"".join(path.read_bytes() for path in sorted((self.folder / "saved").glob("journal-*")))

        before = journal()
        self.assertIn(b"clock", before.rpartition(b"a\n")[2], "the step that fired the timer is not journalled")
        time.sleep(1.1)
        self.assertEqual(journal(), before)
        self.stop(job)

    def test_wrong_uses_are_refused(self) -> None:
        self.write("in.csv", "key\n")
        for declaration, source, words in [
            ("{ ts: time }", "-?live=yes&clock=1s", "the input `rows` has none"),
            ("{ ts: i64 } watermark ts - 0", "-?live=yes&clock=1s", "`ts` is an integer"),
            ("{ ts: i64 } watermark ts - 0", "-?live=yes&stamp=ts", "declare `ts: time`"),
            ("{ ts: time } watermark ts - 0s", "-?live=yes&stamp=at", "declare `at: time`"),
            ("{ ts: time } watermark ts - 0s", "in.csv?stamp=ts", "`stamp` is for live inputs only"),
            ("{ ts: time } watermark ts - 0s", "in.csv?clock=1s", "`clock` is for live inputs only"),
            ("{ ts: time } watermark ts - 0s", f"{ANY}?idle=0s", "needs a duration above 0"),
            ("{ ts: time } watermark ts - 0s", f"{ANY}?clock=soon", "as in `clock=5s`"),
        ]:
            with self.subTest(source=source, declaration=declaration):
                self.write("job.clv", f"input rows {declaration}\noutput all = rows\n")
                outcome = self.cleave(f"run job.clv --in {source}", "")
                self.assertEqual(outcome.status, 2)
                self.assertIn(words, outcome.err)
