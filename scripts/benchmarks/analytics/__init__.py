"""Analytic queries that TPC-H lacks, beside DuckDB."""

from collections.abc import Iterator

from ..harness import Figure, Session
from . import groups, joins
from .query import measure_query


def measure(session: Session) -> Iterator[Figure]:
    for query in (*groups.QUERIES, *joins.QUERIES):
        yield from measure_query(session, query)
