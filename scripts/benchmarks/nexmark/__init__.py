"""The 23 queries of Nexmark as live jobs, at two lengths of stream. SQLite checks the rows of the shorter."""

import statistics
from collections.abc import Iterator

from ..harness import Figure, Session
from . import answers
from .jobs import FEW_EVENTS, check_answer, events_file, run_query

TIMES_AS_MANY = 4
MOST_GROWTH = 1.3
LEAST_RATE = 0.5
MEAN_RATE = 2


def measure(session: Session) -> Iterator[Figure]:
    few = session.rows(FEW_EVENTS)
    many = TIMES_AS_MANY * few
    database = answers.load(events_file(few))
    rates = []
    for query in answers.QUERIES:
        short = [run_query(session, query, few) for _ in range(session.runs)]
        check_answer(query, "SQLite", answers.expected(database, query))
        long = [run_query(session, query, many) for _ in range(session.runs)]
        rate = many / statistics.median(cost.cpu_seconds for cost in long) / 1e6
        small, large = (statistics.median(cost.worker_mebibytes for cost in costs) for costs in (short, long))
        rates.append(rate)
        yield Figure(f"{query}, {many:,} events",
                     f"{rate:.2f}M a CPU second; {large:.0f} MiB ({large / small:.2f} times)",
                     f"{few:,} events: {small:.0f} MiB", f"at least {LEAST_RATE}M; at most {MOST_GROWTH} times",
                     rate >= LEAST_RATE and large <= MOST_GROWTH * small)
    mean = statistics.geometric_mean(rates)
    yield Figure(f"geometric mean of {len(rates)}", f"{mean:.2f}M a CPU second", "", f"at least {MEAN_RATE}M",
                 mean >= MEAN_RATE)
