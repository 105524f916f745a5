"""A live job's outputs that are partitioned by value."""

from __future__ import annotations

import signal
from pathlib import Path

from servers import S3Test
from support import CommandTest, pipe_in

HOUR = 3600
EVENTS = "input events { ts: time, region: str, n: i64 } watermark ts - 1h\n"
DAILY = EVENTS + "output out = events | set { day = truncate(ts, 1d) }\n"
HEADER = "ts,region,n\n"
LIVE = "--in -?live=yes&time=unix"


def events(first: int, last: int) -> str:
    """One for each of these hours, and another that is half an hour behind it."""
    return "".join(f"{hour * HOUR - lag},{'ab'[hour % 2]},{hour}\n" for hour in range(first, last) for lag in (0, 1800))


def tree(folder: Path) -> dict[str, bytes]:
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class LivePartitions(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        self.out = self.folder / "out"
        self.write("daily.clv", DAILY)
        self.write("events.csv", HEADER + events(1, 100))

    def wanted(self, program: str, path: str) -> dict[str, bytes]:
        outcome = self.cleave(f"run {program} --reference --in events.csv?time=unix --out wanted/{path}?others=remove")
        self.assertEqual(outcome.status, 0, outcome.err)
        files = tree(self.folder / "wanted")
        for name in files:
            (self.folder / "wanted" / name).unlink()
        return files

    def test_a_file_appears_whole_once_the_watermark_has_passed_it(self) -> None:
        """The first rows take the watermark to 02:00 on the third day."""
        for index, (steps, path, early) in enumerate([
            ("set { day = truncate(ts, 1d) }", "day={day}/{region}.parquet", 4),
            ("select { n, y = year(ts), m = month(ts), d = day(ts), h = hour(ts) }", "{y}/{m}/{d}/{h}.csv.gz", 50),
            ('select { n, d = str(ts, "%F", "Asia/Tokyo") }', "{d}.jsonl", 2),
            ("set { d = substr(str(ts), 0, 10) } | sort ts | drop ts, region", "{d}.npy", 2),
            ("window ts every 12h by region { n = count() }", "{window_start}.json", 4),
        ]):
            with self.subTest(steps):
                self.write("job.clv", f"{EVENTS}output out = events | {steps}\n")
                wanted, out = self.wanted("job.clv", path), self.folder / f"out{index}"
                job = self.start(f"run job.clv {LIVE} --shards {1 + index % 2} --out {out}/{path}")
                pipe_in(job, HEADER + events(1, 52))
                self.wait_until(lambda: job.poll() is not None or len(tree(out)) >= early)
                self.assertEqual(len(tree(out)), early, job.poll() is not None and self.finish(job).err)
                self.assertLessEqual(tree(out).items(), wanted.items())
                self.assertEqual(self.finish(job, events(52, 100)), (0, "", ""))
                self.assertEqual(tree(out), wanted)

    def test_a_path_whose_values_can_come_again_is_refused(self) -> None:
        for steps, path in [
            ("set { day = truncate(ts, 1d) }", "{region}.csv"),
            ("set { h = hour(ts), d = day(ts) }", "{d}/{h}.csv"),
            ('set { d = str(ts, "%m-%d") }', "{d}.csv"),
            ("set { day = truncate(if n > 5 then ts else ts + 2d, 1d) }", "{day}.csv"),
        ]:
            with self.subTest(steps):
                self.write("job.clv", f"{EVENTS}output out = events | {steps}\n")
                outcome = self.cleave(f"run job.clv {LIVE} --out out/{path}")
                self.assertEqual(outcome.status, 2)
                self.assertRegex(outcome.err, r"(?s)job.clv:2.*would ever be whole.*truncate\(ts, 1d\).*--until-end")
                self.assertFalse(self.out.exists())
        outcome = self.cleave(f"run daily.clv {LIVE} --until-end --out out/{{region}}.csv", self.read("events.csv"))
        self.assertEqual((outcome.status, tree(self.out)), (0, self.wanted("daily.clv", "{region}.csv")))

    def test_the_files_of_an_earlier_run_need_an_option(self) -> None:
        run = f"run daily.clv {LIVE} --out out/day={{day}}/rows.csv"
        self.assertEqual(self.cleave(run, HEADER + events(1, 5)).status, 0)
        self.assertIn("day=1970-01-01/rows.csv: error: this partition is from an earlier run", self.cleave(run).err)
        self.assertEqual(self.cleave(run + "?others=keep", HEADER + events(30, 35)).status, 0)
        self.assertEqual(sorted(tree(self.out)), ["day=1970-01-01/rows.csv", "day=1970-01-02/rows.csv"])
        self.assertEqual(self.cleave(run + "?others=remove", HEADER + events(50, 55)).status, 0)
        self.assertEqual(sorted(tree(self.out)), ["day=1970-01-03/rows.csv"])

    def test_a_resumed_job_writes_each_file_once(self) -> None:
        """A reader takes each file away. The rows of the open ones outlast a kill, a suspension and a drain."""
        path = "day={day}/{region}.parquet"
        wanted, taken = self.wanted("daily.clv", path), {}

        def take(count: int) -> None:
            files = tree(self.out)
            self.assertEqual((len(files), files.keys() & taken.keys()), (count, set()))
            taken.update(files)
            for name in files:
                (self.out / name).unlink()

        run = f"run daily.clv {LIVE} --out out/{path} --checkpoint saved --resume --checkpoint-every 20ms --shards"
        for shards, first, last, ending in (2, 1, 40, signal.SIGKILL), (1, 40, 60, signal.SIGTERM):
            job = self.start(f"{run} {shards}")
            pipe_in(job, HEADER + events(first, last))
            self.wait_until(lambda: job.poll() is not None or len(tree(self.out)) >= 2)
            # Once a later checkpoint is there, the files are on record.
            before = {file.name for file in (self.folder / "saved").glob("checkpoint*")}
            self.wait_until(lambda: not before & {file.name for file in (self.folder / "saved").glob("checkpoint*")})
            job.send_signal(ending)
            self.await_exit(job)
            take(2)
        self.assertEqual(self.cleave(f"{run} 3", HEADER + events(60, 100)).status, 0)
        take(4)
        self.assertEqual(self.cleave(f"{run} 2", HEADER + events(1000, 1001)).status, 0)
        take(2)
        self.assertEqual(taken, wanted)

    def test_a_file_finishes_a_job_whose_pipe_has_ended(self) -> None:
        self.write("events.csv", HEADER + events(1, 100))
        self.write("header.csv", HEADER)
        run = "run daily.clv --out out/{day}.csv --checkpoint saved --resume --in"
        self.assertEqual(self.cleave(f"{run} -?live=yes&time=unix", self.read("events.csv")).status, 0)
        self.assertEqual(self.cleave(f"{run} header.csv?live=yes&time=unix").status, 0)
        self.assertEqual(tree(self.out), self.wanted("daily.clv", "{day}.csv"))

    def test_lost_workers_change_no_file(self) -> None:
        self.write("events.csv", HEADER + events(1, 1000))
        outcome = self.cleave("run daily.clv --in events.csv?live=yes&time=unix --out out/{day}.csv --shards 2 "
                              "--checkpoint saved --fault kill:main@500 --fault kill:main@1400")
        self.assertEqual((outcome.status, tree(self.out)), (0, self.wanted("daily.clv", "{day}.csv")), outcome.err)


class LivePartitionsInS3(S3Test):
    def test_an_object_appears_once_the_watermark_has_passed_it(self) -> None:
        self.write("daily.clv", DAILY + "  | select { day, n }")
        run = (f"run daily.clv {LIVE} --checkpoint saved --checkpoint-every 20ms "
               f"--out {self.url}/out/day={{day}}/rows.csv")
        job = self.start(run, self.variables)
        pipe_in(job, HEADER + events(23, 27))
        self.wait_until(lambda: job.poll() is not None or self.keys())
        self.assertEqual(self.keys(), ["out/day=1970-01-01/rows.csv"])
        self.assertEqual(self.get("out/day=1970-01-01/rows.csv"), b"n\n23\n23\n24\n")
        self.assertEqual(self.finish(job).status, 0)
        self.assertEqual(self.keys(), ["out/day=1970-01-01/rows.csv"])
        self.assertEqual(self.finish(self.start(f"{run} --resume", self.variables), HEADER + events(99, 100)).status, 0)
        self.assertEqual(self.get("out/day=1970-01-02/rows.csv"), b"n\n24\n25\n25\n26\n26\n")
        self.assertEqual(self.open_uploads(), 0)
