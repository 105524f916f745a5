"""examples/store.clv as a service: its writes beside Valkey's, its latency, and how long a restart leaves it away."""

import shutil
import signal
import socket
import statistics
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from ..harness import FOLDER, ROOT, BenchmarkError, Figure, Session, compiled, from_conda_forge, run
from ..live import LOOPBACK, Job, free_ports, started

SAVED = FOLDER / "store-saved"
CLIENTS = 50
SECONDS = 3
VALUE_BYTES = 200


def cleave_command(session: Session, port: int, shards: int, *options: str | Path) -> list[str | Path]:
    address = f"tcp://{LOOPBACK}:{port}"
    return [session.cleave, "run", ROOT / "examples" / "store.clv", "--in", f"{address}?client=caller",
            "--out", f"{address}?to=caller", "--shards", str(shards), *options]


def valkey_command(port: int, durable: bool) -> list[str | Path]:
    server = from_conda_forge("valkey", "valkey-server", "valkey-server", "Valkey is needed")
    return [server, "--bind", LOOPBACK, "--port", str(port), "--dir", SAVED, "--logfile", "log", "--save", "",
            "--appendonly", "yes" if durable else "no", "--appendfsync", "always"]


def empty_folder() -> None:
    shutil.rmtree(SAVED, ignore_errors=True)
    SAVED.mkdir()


def load(session: Session, driver: Path, shards: int | None, durable: bool, clients: int, depth: int) -> list[float]:
    """Writes a second, and the median and 99th percentile of a round trip. With no `shards`, of Valkey."""
    empty_folder()
    port, _ = free_ports()
    saving: list[str | Path] = ["--checkpoint", SAVED] if durable else []
    command = cleave_command(session, port, shards, *saving) if shards else valkey_command(port, durable)
    with started(*command) as job:
        job.connect(port).close()
        said = run(driver, "cleave" if shards else "valkey", *map(str, (port, clients, depth, SECONDS)))
    return [float(word) for word in said.split()]


def throughput(session: Session, driver: Path, depth: int) -> Figure:
    def rate(shards: int | None) -> float:
        return load(session, driver, shards, True, CLIENTS, depth)[0]

    one, two, valkey = session.medians(*(partial(rate, shards) for shards in (1, 2, None)), warm_up=False)
    return Figure(f"acknowledged writes a second, {CLIENTS} clients with {depth} in flight each",
                  f"1 shard, {one:,.0f} ({one / valkey:.2f} times); 2 shards, {two:,.0f} ({two / valkey:.2f} times)",
                  f"Valkey: {valkey:,.0f}", "at least as many" if depth > 1 else "",
                  min(one, two) >= valkey if depth > 1 else None)


def latency(session: Session, driver: Path, durable: bool) -> Figure:
    rounds = [[load(session, driver, shards, durable, 1, 1) for shards in (2, None)] for _ in range(session.runs)]
    (median, tail), (peer_median, peer_tail) = (
        [statistics.median(one[who][figure] for one in rounds) for figure in (1, 2)] for who in (0, 1))
    return Figure(f"one request at a time, 2 shards, {'synced' if durable else 'no checkpoint'}",
                  f"median {median:.3f} ms, p99 {tail:.3f} ms",
                  f"Valkey: median {peer_median:.3f} ms, p99 {peer_tail:.3f} ms",
                  "" if durable else "under 0.2 ms and 1 ms", None if durable else median < 0.2 and tail < 1)


def value_of(key: int) -> str:
    return f"v{key:0{VALUE_BYTES - 1}}"


def fill(connection: socket.socket, keys: int) -> None:
    step = 2000
    with connection, connection.makefile("rb") as replies:
        connection.sendall(b"id,key,put\n")
        for first in range(0, keys, step):
            some = range(first, min(first + step, keys))
            connection.sendall("".join(f"{key},k{key},{value_of(key)}\n" for key in some).encode())
            for _ in range(len(some) + (first == 0)):
                if not replies.readline():
                    raise BenchmarkError("the store closed its connection")


def check_value(job: Job, port: int, key: int) -> None:
    with job.connect(port) as connection, connection.makefile() as replies:
        connection.sendall(f"id,key,put\n0,k{key},\n".encode())
        if replies.readline() + replies.readline() != f"id,value\n0,{value_of(key)}\n":
            raise BenchmarkError(f"the store has lost the value of k{key}")


def restart(session: Session) -> Figure:
    """From the signal to the first reply of the next launcher. The counts alternate between 2 and 3 shards."""
    empty_folder()
    keys, (port, _) = session.rows(5_000_000), free_ports()
    signalled, gaps = 0.0, []
    for life in range(session.runs + 1):
        resume = ["--resume"] if life else []
        with started(*cleave_command(session, port, 2 + life % 2, "--checkpoint", SAVED, *resume)) as job:
            if not life:
                fill(job.connect(port), keys)
            check_value(job, port, keys - 1)
            if life:
                gaps.append(time.perf_counter() - signalled)
            signalled = time.perf_counter()
            job.launcher.send_signal(signal.SIGTERM)
            job.finish()
    shutil.rmtree(SAVED)
    return Figure(f"suspend, and resume on another count, {keys:,} values of {VALUE_BYTES} bytes",
                  f"{statistics.median(gaps):.2f} s without service; at worst {max(gaps):.2f} s", "", "under 5 s",
                  max(gaps) < 5)


def measure(session: Session) -> Iterator[Figure]:
    driver = compiled("store/clients")
    for depth in 1, 16, 128:
        yield throughput(session, driver, depth)
    for durable in False, True:
        yield latency(session, driver, durable)
    yield restart(session)
