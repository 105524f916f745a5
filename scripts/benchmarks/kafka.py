"""Kafka to a window to Kafka on librdkafka's mock cluster, against kcat reading the same topic."""

import contextlib
import itertools
import json
import shutil
import subprocess
import time
from collections.abc import Iterator
from functools import partial

from .harness import FOLDER, HERE, BenchmarkError, Figure, Session, run, seconds
from .kafka_mock import MockCluster

# The mock keeps 5 MiB of a partition, so more messages need more partitions.
MESSAGES_EACH = 50_000
PARTITIONS = 128
AUCTIONS = 1_000
WINDOWS = 10
# Without these kcat sleeps for a second whenever its queue is full, and for half of one at the end of the topic.
KCAT_UNHINDERED = ["fetch.wait.max.ms=1", "queued.min.messages=10000000", "queued.max.messages.kbytes=2097151"]
# The best of these counts.
KCAT_SETTINGS = [[*KCAT_UNHINDERED, f"fetch.max.bytes={mib << 20}"] for mib in (1, 4, 50)]


def fill(mock: MockCluster, partitions: int) -> None:
    """Each partition's times rise through all the windows."""
    mock.create("bids", partitions)
    times = [f"2024-05-01T09:{ms // 60_000:02}:{ms // 1000 % 60:02}.{ms % 1000:03}Z"
             for ms in range(0, WINDOWS * 10_000, WINDOWS * 10_000 // MESSAGES_EACH)]
    for partition in range(partitions):
        lines = "".join(f'{{"ts":"{ts}","auction":{(n * 7 + partition) % AUCTIONS},"bidder":{n},"price":{n % 9973}}}\n'
                        for n, ts in enumerate(times))
        subprocess.run(["kcat", "-P", "-b", mock.brokers, "-t", "bids", "-p", str(partition), "-X", "linger.ms=100"],
                       input=lines.encode(), check=True)


def kcat_seconds(mock: MockCluster, settings: list[str]) -> float:
    options = [word for setting in settings for word in ("-X", setting)]
    start = time.perf_counter()
    subprocess.run(["kcat", "-C", "-q", "-e", "-b", mock.brokers, "-t", "bids", *options], stdout=subprocess.DEVNULL,
                   check=True)
    return time.perf_counter() - start


def measure(session: Session) -> Iterator[Figure]:
    if not shutil.which("kcat"):
        raise BenchmarkError("kcat is needed: install Debian's package")
    partitions = session.rows(PARTITIONS)
    messages = partitions * MESSAGES_EACH
    topics = (f"counts{number}" for number in itertools.count())
    with contextlib.closing(MockCluster()) as mock:
        def cleave_seconds(*options: str) -> float:
            shutil.rmtree(FOLDER / "kafka-saved", ignore_errors=True)
            took = seconds(session.cleave, "run", HERE / "bid_counts.clv", *options,
                           "--in", f"kafka://{mock.brokers}/bids?until=end&live=yes",
                           "--out", f"{mock.create(topic := next(topics), 4)}?key=auction")
            written = run("kcat", "-C", "-q", "-e", "-b", mock.brokers, "-t", topic, "-X", "fetch.wait.max.ms=1")
            counts = [json.loads(line)["bids"] for line in written.splitlines()]
            if (len(counts), sum(counts)) != (WINDOWS * AUCTIONS, messages):
                raise BenchmarkError(f"the windows of {topic} do not have each bid once")
            return took

        fill(mock, partitions)
        jobs: dict[str, list[str]] = {"": [], ", with `--checkpoint`": ["--checkpoint", "kafka-saved"]}
        taken = session.medians(*(partial(cleave_seconds, *options) for options in jobs.values()),
                                *(partial(kcat_seconds, mock, settings) for settings in KCAT_SETTINGS))
    kcat = min(taken[len(jobs):])
    for name, took in zip(jobs, taken):
        yield Figure(f"Kafka to a window to Kafka, {messages:,} messages in {partitions} partitions{name}",
                     f"{messages / took:,.0f} a second ({kcat / took:.0%})",
                     f"`kcat` reading alone: {messages / kcat:,.0f}", "at least 80%", kcat / took >= 0.8)
