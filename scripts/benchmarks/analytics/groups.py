"""Groups with many keys, text keys, medians, distinct counts, and the first rows of each key."""

from .query import Query, Table

VISITOR = "hash(i) % ({rows} // 2)"
VISITS = Table("visits", 5_000_000, "visit: i64, session: i64, visitor: i64, page: str, shop: i64, spent: i64", f"""
    i AS visit, i // 4 * 5 AS session, (hash({VISITOR}) >> 1)::BIGINT AS visitor,
    'https://example.com/' || substr(md5(({VISITOR})::VARCHAR), 1, 16) AS page,
    (hash(i + {{rows}}) % 10000)::BIGINT AS shop, (hash(i + 2 * {{rows}}) % 1000000)::BIGINT AS spent""")


def totals_by(name: str, key: str, budget_mib: int = 0) -> Query:
    return Query(name, (VISITS,),
                 f"visits | group by {key} {{ n = count(), total = sum(spent), top = max(spent) }}"
                 " | group by n { total = sum(total), top = sum(top) } | sort n",
                 "SELECT n, sum(total), sum(top) FROM (SELECT count(*) AS n, sum(spent) AS total, max(spent) AS top"
                 f" FROM visits GROUP BY {key}) GROUP BY n ORDER BY n", budget_mib)


QUERIES = (
    totals_by("group with many keys", "visitor"),
    totals_by("group with keys in runs", "session"),
    totals_by("group with many text keys", "page", budget_mib=100),
    Query("median of each key", (VISITS,),
          "visits | group by shop { middle = median(spent) } | sort shop",
          "SELECT shop, median(spent) FROM visits GROUP BY shop ORDER BY shop"),
    Query("distinct count of each key", (VISITS,),
          "visits | group by shop { visitors = count_distinct(visitor) } | sort shop",
          "SELECT shop, count(DISTINCT visitor) FROM visits GROUP BY shop ORDER BY shop"),
    Query("top 3 of each key", (VISITS,),
          "visits | select { shop, spent, visit } | sort spent desc, visit | take 3 by shop",
          "SELECT shop, spent, visit FROM visits"
          " QUALIFY row_number() OVER (PARTITION BY shop ORDER BY spent DESC, visit) <= 3 ORDER BY spent DESC, visit"),
)
