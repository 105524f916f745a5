#!/usr/bin/env python3
"""Makes the sample of a service: `make_service.py CLEAVE FOLDER`. Like the others, it is never made again.

Two clients send requests 0 to 19, of which one is bad and some fail, while the log is rotated. The job is suspended and
resumed, answers requests 20 to 29 from its journal alone, and is killed.
"""

from __future__ import annotations

import contextlib
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from make import await_checkpoints

PROGRAM = """input requests { caller: i64, at: time, id: i64, key: str, parts: i64, ts: time } watermark ts - 0s
let totals = requests | scan by key with { total = 0 } { total = total + 60 // parts }
output replies = totals | select { caller, id, total }
output log = totals | select { id, key, total }
output tens = requests | window ts every 10s { n = count() } | drop window_end
let ids = requests | select { id }
output twice = ids | union ids
"""
ARGUMENTS = ("run job.clv --in tcp://127.0.0.1:0?client=caller&stamp=at&bad=skip "
             "--out replies=tcp://127.0.0.1:0?to=caller --out log=log.csv --out tens=tens.csv --out twice=- "
             "--skip-failures --rejects rejects.jsonl --checkpoint state --resume")


@contextlib.contextmanager
def served(binary: Path, folder: Path, every: str) -> Iterator[tuple[subprocess.Popen[str], list[socket.socket]]]:
    command = [str(binary), *ARGUMENTS.split(), "--shards", "3", "--checkpoint-every", every]
    with open(folder / "twice.csv", "a") as out, subprocess.Popen(
            command, cwd=folder, stdout=out, stderr=subprocess.PIPE, text=True) as job:
        assert job.stderr
        port = next(int(found[1]) for line in job.stderr if (found := re.match(r"listening: requests .*:(\d+)", line)))
        clients = [socket.create_connection(("127.0.0.1", port), 60) for _ in range(2)]
        for client in clients:
            client.sendall(b"id,key,parts,ts\n")
        try:
            yield job, clients
        finally:
            job.kill()


def ask(clients: list[socket.socket], numbers: range) -> None:
    for number in numbers:
        clients[number % 2].sendall(f"{number},k{number % 3},{number % 7},2020-01-01T00:00:{number:02}Z\n".encode())
        if number % 7:
            clients[number % 2].recv(100)
        time.sleep(0.02)


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    binary, folder = Path(sys.argv[1]).resolve(), Path(sys.argv[2])
    folder.mkdir(parents=True)
    (folder / "job.clv").write_text(PROGRAM)
    (folder / "arguments").write_text(ARGUMENTS + "\n")
    with served(binary, folder, "20ms") as (job, clients):
        ask(clients, range(10))
        await_checkpoints(job, folder, 2)
        (folder / "log.csv").rename(folder / "log.csv.1")
        clients[0].sendall(b"ten,k1,1,\n")
        time.sleep(2)
        ask(clients, range(10, 20))
        job.terminate()
        job.wait()
    with served(binary, folder, "1h") as (job, clients):
        ask(clients, range(20, 30))
        time.sleep(0.5)


if __name__ == "__main__":
    main()
