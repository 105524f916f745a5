"""Rounds in which little changes: one row of a large table, one edge of a live graph, and Paxos."""

import random
import socket
import statistics
import time
from collections.abc import Iterator
from functools import partial

from .harness import FOLDER, HERE, ROOT, BenchmarkError, Figure, Session, run, seconds
from .live import PATIENCE_SECONDS, free_ports, started

CELLS = 1_000_000
FEW_ROUNDS, MORE_ROUNDS = 10, 100_000

NODES = 1_000_000
EDGES = 1_000_000
TIMED_EDGES = 500

COMMANDS = 2_000_000
COMMANDS_A_TICK = 20_000


def measure(session: Session) -> Iterator[Figure]:
    yield one_row(session, 1, 10)
    yield one_row(session, 2, 40)
    yield one_edge(session)
    yield paxos(session, 0.01)
    yield paxos(session, 0.2)


def one_row(session: Session, shards: int, most_microseconds: int) -> Figure:
    """The difference between two numbers of rounds leaves out the start and the end of the job."""
    cells, more = session.rows(CELLS), session.rows(MORE_ROUNDS)

    def timed(rounds: int) -> float:
        took = seconds(session.cleave, "run", HERE / "cursor.clv", "--set", f"CELLS={cells}", "--set",
                       f"ROUNDS={rounds}", "--shards", str(shards), "--out", "added.csv")
        if (FOLDER / "added.csv").read_text() != f"total\n{rounds}\n":
            raise BenchmarkError(f"{rounds} rounds did not add {rounds}")
        return took

    short, long = session.medians(partial(timed, FEW_ROUNDS), partial(timed, FEW_ROUNDS + more))
    microseconds = (long - short) / more * 1e6
    return Figure(f"a round that changes one row of {cells:,}, `--shards {shards}`", f"{microseconds:.1f} µs", "",
                  f"under {most_microseconds} µs", microseconds < most_microseconds)


class Components:
    """Union-find, as the judge of the counts."""

    def __init__(self, nodes: int) -> None:
        self.parents, self.count = list(range(nodes)), nodes

    def root(self, node: int) -> int:
        while self.parents[node] != node:
            self.parents[node] = self.parents[self.parents[node]]
            node = self.parents[node]
        return node

    def link(self, one: int, other: int) -> None:
        one, other = self.root(one), self.root(other)
        self.parents[one] = other
        self.count -= one != other


def one_edge(session: Session) -> Figure:
    """Each edge is a batch. It is answered once the next has come, so that is when its clock starts."""
    nodes, edges, chance = session.rows(NODES), session.rows(EDGES), random.Random(1)
    components = Components(nodes)

    def edge(batch: int) -> bytes:
        source, target = chance.randrange(nodes), chance.randrange(nodes)
        components.link(source, target)
        return f"{batch},{source},{target}\n".encode()

    into, out = free_ports()
    waits = []
    with started(session.cleave, "run", ROOT / "examples" / "growing_graph.clv", "--set", f"NODES={nodes}", "--shards",
                 "2", "--in", f"tcp://127.0.0.1:{into}", "--out", f"tcp://127.0.0.1:{out}?header=no") as job:
        reader: socket.socket = job.connect(out)
        reader.settimeout(PATIENCE_SECONDS)
        with reader, reader.makefile() as answers, job.connect(into) as writer:
            writer.sendall(b"batch,src,dst\n" + b"".join(edge(0) for _ in range(edges)))
            for batch in range(TIMED_EDGES + 1):
                expected, line = f"{batch},{components.count}\n", edge(batch + 1)
                start = time.perf_counter()
                writer.sendall(line)
                answer = answers.readline()
                waits.append(1000 * (time.perf_counter() - start))
                if answer != expected:
                    raise BenchmarkError(f"Cleave answered {answer!r}, and union-find {expected!r}")
    median, slow = statistics.median(waits[1:]), statistics.quantiles(waits[1:], n=100)[-1]
    return Figure(f"one more edge among {edges:,}, over TCP to its count of components, 2 shards",
                  f"median {median:.2f} ms, 99th percentile {slow:.2f} ms", "", "median under 2 ms", median < 2)


def paxos(session: Session, loss: float) -> Figure:
    count = session.rows(COMMANDS)
    source = session.data(f"commands-{count}.csv",
                          f"SELECT i AS slot, 'set ' || hash(i) % 1000 || ' ' || i AS command FROM range({count}) t(i)")
    (took,) = session.medians(partial(seconds, session.cleave, "run", ROOT / "examples" / "paxos.clv", "--in", source,
                                      "--set", f"LOSS={loss}", "--set", f"TICK={COMMANDS_A_TICK}", "--shards", "1",
                                      "--out", "log.csv"))
    agreeing = run(session.duckdb, "-noheader", "-csv", "-c", f"""
        SELECT count(DISTINCT slot) FROM 'log.csv' AS log JOIN '{source}' AS sent USING (slot)
        WHERE log.command IN (sent.command, 'noop')""")
    if int(agreeing) != count:
        raise BenchmarkError(f"the log has {agreeing.strip()} right slots of {count}")
    return Figure(f"Paxos, 3 acceptors, {count:,} commands from a file, {loss:.0%} of messages lost",
                  f"{count / took:,.0f} a second", "", "at least 500,000", count / took >= 500_000)
