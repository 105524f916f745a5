"""Joins with large outputs, text keys, repeated keys and missing keys."""

from .query import Query, Table

USERS = Table("users", 1_000_000, "id: i64, token: i64, email: str, region: i64, plan: i64", """
    i AS id, (hash(i) >> 1)::BIGINT AS token, substr(md5(i::VARCHAR), 1, 14) || '@example.com' AS email,
    (hash(i + {rows}) % 50)::BIGINT AS region, i % 7 AS plan""")
# One click in five is by someone who is not among the users.
CLICKER = "(hash(i + 7 * {rows}) % ({rows} // 4 + 1))::BIGINT"
CLICKS = Table("clicks", 5_000_000, "click: i64, id: i64, token: i64, email: str, plan: i64, spent: i64", f"""
    i AS click, {CLICKER} AS id, (hash({CLICKER}) >> 1)::BIGINT AS token,
    substr(md5({CLICKER}::VARCHAR), 1, 14) || '@example.com' AS email, {CLICKER} % 7 AS plan, i % 1000 AS spent""")
BOTH = (CLICKS, USERS)
BY_REGION = "SELECT region, sum(spent) FROM clicks {} GROUP BY region ORDER BY region"

QUERIES = (
    Query("join with a large output", BOTH,
          "clicks | join (users | select { id, address = email, region }) on id"
          " | select { click, spent, address, region } | sort click",
          "SELECT click, spent, users.email, region FROM clicks JOIN users USING (id) ORDER BY click"),
    Query("join on sparse numbers", BOTH,
          "clicks | join (users | select { token, region }) on token"
          " | group by region { spent = sum(spent) } | sort region",
          BY_REGION.format("JOIN users USING (token)")),
    Query("join on text", BOTH,
          "clicks | join (users | select { email, region }) on email"
          " | group by region { spent = sum(spent) } | sort region",
          BY_REGION.format("JOIN users USING (email)")),
    Query("left join on two columns", BOTH,
          "clicks | join (users | select { id, plan, region }) on id, plan else null"
          " | group { known = count(region), spent = sum(spent) }",
          "SELECT count(region), sum(spent) FROM clicks LEFT JOIN users USING (id, plan)"),
    Query("anti-join", BOTH,
          "users | without (clicks | where spent > 500) on token | group by region { idle = count() } | sort region",
          "SELECT region, count(*) FROM users ANTI JOIN (FROM clicks WHERE spent > 500) USING (token)"
          " GROUP BY region ORDER BY region"),
    Query("join of many to many", (CLICKS,),
          "clicks | join (clicks | select { id, other = spent }) on id | where spent < other | group { n = count() }",
          "SELECT count(*) FROM clicks a JOIN clicks b USING (id) WHERE a.spent < b.spent"),
    Query("join of two large sides", (CLICKS,),
          "clicks | join (clicks | select { click = click * 7 % 5000000, other = email }) on click"
          " | where email < other | group { n = count() }",
          "SELECT count(*) FROM clicks a JOIN clicks b ON a.click = b.click * 7 % 5000000 WHERE a.email < b.email",
          budget_mib=150),
)
