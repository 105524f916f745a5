"""Jobs that follow a topic, through stops, crashes and the troubles of brokers."""

from __future__ import annotations

import json
import os
import signal

from support import Job, workers_of
from topics import GAP, PRODUCE, KafkaTest, record, rows

FETCH = 1
SAVED = "--checkpoint saved --checkpoint-every 1h"


class LiveTest(KafkaTest):
    def stop(self, job: Job) -> None:
        job.send_signal(signal.SIGTERM)
        outcome = self.finish(job)
        self.assertEqual(outcome.status, 0, outcome.err)

    def saved_bytes(self) -> bytes:
        return b"".join(path.read_bytes() for path in (self.folder / "saved").iterdir())


class Following(LiveTest):
    WINDOWS = "input rows { ts: i64, n: i64 } watermark ts - 0\noutput sums = rows | group by ts { total = sum(n) }\n"

    def await_sums(self, *lines: str) -> None:
        out = self.folder / "out.csv"
        self.wait_until(lambda: out.exists() and sorted(out.read_text().splitlines()[1:]) == sorted(lines))

    def test_each_partition_has_its_own_watermark(self) -> None:
        topic = self.mock.create("rows", 3)
        self.write("windows.clv", self.WINDOWS)
        self.send("rows", 0, [json.dumps({"ts": ts, "n": 1}) for ts in (1, 2, 9)])
        self.send("rows", 2, [json.dumps({"ts": ts, "n": 100}) for ts in (1, 9)])
        job = self.start(f"run windows.clv --in {topic} --out out.csv --shards 2")
        self.send("rows", 1, [json.dumps({"ts": ts, "n": 10}) for ts in (1, 2, 3)])
        self.await_sums("1,111", "2,11")
        self.stop(job)

    def test_the_launcher_goes_on_after_the_ranges_that_shards_fetch(self) -> None:
        topic = self.mock.create("rows", 2)
        self.write("windows.clv", self.WINDOWS)
        for partition in range(2):
            self.put("rows", partition, [json.dumps({"ts": ts, "n": 1 + partition}) for ts in range(45 + partition)])
        job = self.start(f"run windows.clv --in {topic} --out out.csv --shards 2 --batch 10")
        for partition in range(2):
            self.put("rows", partition, [json.dumps({"ts": 50, "n": 0})])
        self.await_sums(*(f"{ts},3" for ts in range(45)), "45,2")
        self.stop(job)

    def test_an_empty_partition_holds_nothing_back_once_it_is_idle(self) -> None:
        topic = self.mock.create("rows", 2)
        self.write("windows.clv", self.WINDOWS)
        self.send("rows", 0, [json.dumps({"ts": ts, "n": 1}) for ts in (1, 2)])
        job = self.start(f"run windows.clv --in {topic}?idle=50ms --out out.csv --shards 1")
        self.await_sums("1,1")
        self.stop(job)

    def test_the_clock_waits_for_messages_that_are_slow_to_come(self) -> None:
        topic = self.mock.create("rows", 1)
        self.write("days.clv", "input rows { ts: time } watermark ts - 0s\n"
                               "output days = rows | window ts every 1d { n = count() } | select { n }\n")
        self.send("rows", 0, [json.dumps({"ts": "2020-01-01T00:00:00Z"})] * 2)
        self.mock.answer(FETCH, (0, 1200))
        job = self.start(f"run days.clv --in {topic}?clock=1s --out out.csv --shards 1 {SAVED}")
        self.await_file("out.csv", "n\n2\n")
        self.stop(job)

    def test_a_change_of_leader_loses_and_repeats_nothing(self) -> None:
        self.new_cluster(2)
        topic, copy = self.mock.create("rows", 1), self.mock.create("copy", 1)
        job = self.start(f"run copy.clv --in {topic} --out {copy} --shards 1")
        for n in range(3):
            self.send("rows", 0, rows(("a", n)))
            self.wait_until(lambda: len(self.consume("copy")) > n)
            for name in ("rows", "copy"):
                self.mock.call("partition_set_leader", name, 0, 2 - n % 2)
        self.stop(job)
        self.assertEqual(self.consume("copy"), rows(("a", 0), ("a", 1), ("a", 2)))


class Resuming(LiveTest):
    def test_the_start_is_decided_once_and_a_new_partition_is_read_whole(self) -> None:
        topic = self.mock.create("rows", 1)
        self.send("rows", 0, rows(("before", 0)))
        job = self.start(f"run copy.clv --in {topic}?from=latest --out out.csv {SAVED} --shards 1")
        self.wait_until(lambda: workers_of(job))
        self.stop(job)
        self.new_cluster()
        topic = self.mock.create("rows", 2)
        self.send("rows", 0, rows(("before", 0), ("meanwhile", 1)))
        job = self.start(f"run copy.clv --in {topic}?from=latest --out out.csv {SAVED} --shards 2 --resume")
        self.await_file("out.csv", "key,n\nmeanwhile,1\n")
        self.send("rows", 1, rows(("new", 2)))
        self.await_file("out.csv", "key,n\nmeanwhile,1\nnew,2\n")
        self.stop(job)
        other = self.mock.create("other", 2)
        status, _, err = self.cleave(f"run copy.clv --in {other}?from=latest --out out.csv {SAVED} --resume")
        self.assertEqual(status, 2)
        self.assertIn("topic named rows", err)

    def test_a_replay_has_the_order_of_arrival_and_the_folder_no_message_or_secret(self) -> None:
        topic = self.mock.create("rows", 2)
        self.write("kafka.conf", "sasl.password=5ecre7\n")
        line = f"run copy.clv --in {topic}?config=kafka.conf --out out.csv {SAVED} --resume"
        job = self.start(f"{line} --shards 2")
        expected = "key,n\n"
        for n, partition in enumerate((1, 0, 1, 0)):
            self.put("rows", partition, [json.dumps({"key": "a", "n": n, "unread": "ballast"})])
            self.await_file("out.csv", expected := expected + f"a,{n}\n")
        (self.folder / "kafka.conf").unlink()
        os.kill(workers_of(job)[0], signal.SIGKILL)
        self.put("rows", 1, rows(("b", 4)))
        self.await_file("out.csv", expected := expected + "b,4\n")
        self.kill_all(job)
        self.assertNotIn(b"ballast", self.saved_bytes())
        self.assertNotIn(b"5ecre7", self.saved_bytes())
        self.write("kafka.conf", "")
        self.put("rows", 0, rows(("c", 5)))
        job = self.start(f"{line} --shards 3")
        self.await_file("out.csv", expected + "c,5\n")
        self.stop(job)

    def test_a_replay_of_messages_that_were_compacted_stops(self) -> None:
        topic = self.mock.create("rows", 1)
        self.put("rows", 0, rows(("a", 1), ("b", 2), ("b", 3)))
        job = self.start(f"run copy.clv --in {topic} --out out.csv {SAVED} --shards 1")
        self.await_file("out.csv", "key,n\na,1\nb,2\nb,3\n")
        self.kill_all(job)
        self.new_cluster()
        topic = self.mock.create("rows", 1)
        self.put("rows", 0, [*rows(("a", 1)), GAP, *rows(("b", 3))])
        status, _, err = self.cleave(f"run copy.clv --in {topic} --out out.csv {SAVED} --resume")
        self.assertEqual(status, 1)
        self.assertIn("(partition 0):0: error: the broker no longer has all the messages", err)

    def test_offsets_that_have_expired_stop_the_run(self) -> None:
        topic = self.mock.create("rows", 1)
        self.put("rows", 0, rows(("a", 1)))
        job = self.start(f"run copy.clv --in {topic} --out out.csv {SAVED} --shards 1")
        self.await_file("out.csv", "key,n\na,1\n")
        self.stop(job)
        for _ in range(3):
            self.put("rows", 0, rows(("k" * 3_000_000, 2)))
        status, _, err = self.cleave(f"run copy.clv --in {topic} --out out.csv {SAVED} --resume")
        self.assertEqual(status, 1)
        self.assertIn("(partition 0):1: error: the broker no longer has this offset", err)

    def test_faults_change_nothing_in_a_topic_that_is_read_to_its_end(self) -> None:
        topic = self.mock.create("rows", 3)
        for partition in range(3):
            self.send("rows", partition, rows(*((f"k{n % 7}", n) for n in range(400))))
        line = f"verify totals.clv --in {topic}?until=end --shards 2 --batch 50 --fault kill:main@700"
        status, _, err = self.cleave(line)
        self.assertEqual(status, 0, err)


class WritingOnce(LiveTest):
    MANY = [(f"k{n % 20}", n) for n in range(200)]

    def crash_amid_write(self, line: str) -> None:
        """The broker stores the first request and never answers it, and turns the second away."""
        self.mock.answer(PRODUCE, (0, 600_000), (19, 600_000))
        job = self.start(line)
        self.wait_until(lambda: len(self.consume("out")) > len(self.others))
        self.kill_all(job)
        self.assertLess(len(self.consume("out")), len(self.others) + len(self.MANY))

    def assert_each_row_once(self) -> None:
        self.assertCountEqual(self.consume("out"), self.others + rows(*self.MANY))

    def test_a_live_job_goes_on_from_what_the_topic_holds(self) -> None:
        topic, out = self.mock.create("rows", 1), self.mock.create("out", 4)
        self.put("rows", 0, rows(*self.MANY))
        self.others: list[str] = []
        line = f"run copy.clv --in {topic} --out {out}?key=key {SAVED} --resume"
        self.crash_amid_write(f"{line} --shards 2")
        self.others = rows(*self.MANY[:4])
        for partition, row in enumerate(self.others):
            self.put_batch("out", partition, [record(0, None, row.encode(), b"0123456789abcdef:0")], 1)
        job = self.start(f"{line} --shards 1")
        self.wait_until(lambda: len(self.consume("out")) >= len(self.others) + len(self.MANY))
        self.stop(job)
        self.assert_each_row_once()

    def test_so_does_a_job_on_files_whose_earlier_run_wrote_the_same_rows(self) -> None:
        out = self.mock.create("out", 4)
        self.write("many.csv", "key,n\n" + "".join(f"{key},{n}\n" for key, n in self.MANY))
        line = f"run copy.clv --in many.csv --out {out}?key=key {SAVED} --resume"
        self.assertEqual(self.cleave(line).status, 0)
        self.others = rows(*self.MANY)
        self.crash_amid_write(line)
        self.assertEqual(self.cleave(line).status, 0)
        self.assert_each_row_once()
        self.assertEqual([path.name for path in (self.folder / "saved").iterdir() if "output" in path.name], [])
