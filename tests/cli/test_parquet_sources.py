"""Parquet files on servers, and in jobs that are killed."""

from __future__ import annotations

import json
import os
import shutil
import signal

from peers import PeerTest
from servers import MIB, ON_HOSTS, RemoteTest, Reply, Request, S3Test, Server, make_authority, serve_bytes
from support import workers_of
from test_recovery import COUNT, JOB, RUNNING, KilledJobs, sums_of

GROUPS, GROUP_ROWS = 4, 40000
WIDE = f"""
import random
count = {GROUPS * GROUP_ROWS}
noise = pa.Array.from_buffers(pa.float64(), count, [None, pa.py_buffer(random.Random(1).randbytes(8 * count))])
pq.write_table(pa.table({{"a": range(count), "b": range(count), "noise": noise, "c": range(count), "more": noise}}),
               "wide.parquet", row_group_size={GROUP_ROWS}, compression="none", use_dictionary=False)
"""
CHUNK_BYTES = 8 * GROUP_ROWS
SUMS = """param FROM = 0
input rows { a: i64, b: i64, noise: f64, c: i64, more: f64 }
output total = rows | where a >= FROM | group { total = sum(a + b + c) }
"""


def total_from(first: int) -> str:
    return f"total\n{3 * sum(range(first, GROUPS * GROUP_ROWS))}\n"


def bytes_asked(request: Request) -> int:
    first, last = request.headers["range"].removeprefix("bytes=").split("-")
    return int(last) - int(first) + 1


class OnServer(PeerTest, RemoteTest):
    def make_wide(self) -> bytes:
        self.python(WIDE)
        self.write("sums.clv", SUMS)
        return (self.folder / "wide.parquet").read_bytes()

    def assert_reads_needed_chunks(self, address: str, server: Server) -> None:
        """Of each group that is wanted, `a` and `b` come in one request, and `c` in another."""
        for options, first in [("--shards 3", 0), (ON_HOSTS, 0), ("--shards 2", 3 * GROUP_ROWS + 5)]:
            server.requests.clear()
            self.assert_prints(f"run sums.clv --in {address} --set FROM={first} {options}", total_from(first))
            sizes = [bytes_asked(request) for request in server.requests if "range" in request.headers]
            self.assertEqual(sorted(size // CHUNK_BYTES for size in sizes if size >= CHUNK_BYTES),
                             sorted([1, 2] * (GROUPS - first // GROUP_ROWS)))
            self.assertLessEqual(sum(size < CHUNK_BYTES for size in sizes), 3)


class Https(OnServer):
    def test_shards_fetch_only_the_chunks_that_they_need(self) -> None:
        contents, ranges = self.make_wide(), True

        def serve(request: Request) -> Reply:
            return serve_bytes(request, contents, {"etag": '"1"'}, ranges)

        authority, tls = make_authority(self.root)
        server = Server(self, serve, tls)
        self.variables = {"SSL_CERT_FILE": str(authority)}
        self.assert_reads_needed_chunks(f"{server.url}/wide.parquet", server)

        server.requests.clear()
        self.assert_prints(f"run sums.clv --in {server.url}/wide.parquet --shards 1 --batch 5000", total_from(0))
        self.assertLess(sum(map(bytes_asked, server.requests)), 3.1 * GROUPS * CHUNK_BYTES)

        server.requests.clear()
        self.assertIn("noise: f64,", self.cleave(f"schema {server.url}/wide.parquet").out)
        self.assertLess(sum(map(bytes_asked, server.requests)), 2 * MIB)
        ranges = False
        self.assert_prints(f"run sums.clv --in {server.url}/wide.parquet --shards 2", total_from(0))


class S3(OnServer, S3Test):
    def test_shards_fetch_only_the_chunks_that_they_need(self) -> None:
        self.put({"lake/wide.parquet": self.make_wide()})
        self.assert_reads_needed_chunks(f"{self.url}/lake/wide.parquet", self.proxy)
        status, out, err = self.cleave(
            f"run sums.clv --in {self.url}/lake/ --checkpoint state --fault kill:main@90000 --shards 2")
        self.assertEqual((status, out), (0, total_from(0)), err)
        self.assertIn("restarting from the last checkpoint", err)


class Killed(PeerTest, KilledJobs):
    def setUp(self) -> None:
        super().setUp()
        # The rows that are not wanted fill whole groups, and the last file has more rows than bytes.
        self.python(f"""
            import os
            os.mkdir("lake")
            def write(name, numbers, **options):
                table = pa.table({{"key": [f"k{{n % 7}}" for n in numbers], "n": numbers}})
                pq.write_table(table, f"lake/{{name}}.parquet", compression="none", **options)
            write("a", [-1] * 300 + list(range(2500)), row_group_size=100)
            write("b", list(range(2500, {COUNT})))
            write("small", [-1] * 100000, row_group_size=50000)
            write("whole", list(range({COUNT})), row_group_size=1700, use_dictionary=False)
            os.rename("lake/whole.parquet", "whole.parquet")""")
        self.write("sums.clv", RUNNING.replace("rows |", "rows | where n >= 0 |"))

    def test_a_job_goes_on_from_inside_a_row_group_on_other_shard_counts(self) -> None:
        for source in ("whole.parquet", "lake"):
            line = f"{JOB} --in {source} --out out.csv"
            job = self.start_slowly(f"{line} --shards 3")
            os.kill(workers_of(job)[1], signal.SIGKILL)
            self.await_checkpoints(job, 3)
            self.kill_launcher(job)
            self.kill_launcher(self.start_slowly(f"{line} --shards 2 --resume --disable skip"))
            line = line.replace("--batch 5", "")
            self.assertEqual(self.resume(f"{line} --shards 1 --report report.json"), (0, "", ""))
            self.assertEqual(self.read("out.csv"), sums_of(COUNT))
            self.assertIn(json.loads(self.read("report.json"))["workers"][0]["rows_in"], range(1, COUNT))
            shutil.rmtree(self.state)

    def test_a_change_anywhere_in_a_file_that_was_begun_is_noticed(self) -> None:
        line = f"{JOB} --in whole.parquet --out out.csv --shards 2"
        self.kill_launcher(self.start_slowly(line))
        path = self.folder / "whole.parquet"
        before, status = path.read_bytes(), path.stat()
        # The first values of `n` lie behind all the keys of their group.
        path.write_bytes(before.replace(bytes([1] + [0] * 7 + [2] + [0] * 7), bytes([9] + [0] * 7 + [2] + [0] * 7), 1))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        outcome = self.resume(line)
        self.assertEqual(outcome.status, 2, outcome.err)
        self.assertIn("whole.parquet", outcome.err)
        path.write_bytes(before)
        self.assertEqual(self.resume(line), (0, "", ""))
        self.assertEqual(self.read("out.csv"), sums_of(COUNT))
