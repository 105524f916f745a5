"""The inputs that several engines read. Each is made once, from hashes of the row's number, so it never varies."""

from .harness import Session

REGIONS = 1_000
VOCABULARY = 1_000_000
WORDS_A_LINE = 10


def temperatures(session: Session, rows: int, keys: int) -> str:
    """Stations in random order, with names of 2 to 20 characters and a number, and temperatures with one decimal."""
    return session.data(f"stations-{rows}-{keys}.csv", f"""
        SELECT substr(md5(key::VARCHAR), 1, (2 + hash(key) % 19)::INTEGER) || key AS station,
               ((tenths - 999) * 0.1)::DECIMAL(4, 1) AS temp
        FROM (SELECT hash(i) % {keys} AS key, (hash(i + {rows}) % 1999)::INTEGER AS tenths FROM range({rows}) AS t(i))
        """)


def purchases(session: Session, rows: int, customers: int) -> str:
    return session.data(f"purchases-{rows}-{customers}.csv", f"""
        SELECT {customer_id(f"hash(i) % {customers}")} AS customer,
               ((hash(i + {rows}) % 50000)::INTEGER * 0.01)::DECIMAL(5, 2) AS amount
        FROM range({rows}) AS t(i)""")


def billed_lines(session: Session, rows: int) -> str:
    """Six kinds, prices below 100,000 and two rates below a tenth, each with two decimals."""
    return session.data(f"billed-{rows}.csv", f"""
        SELECT hash(i) % 6 AS kind, ((hash(i + {rows}) % 10000000)::INTEGER * 0.01)::DECIMAL(7, 2) AS price,
               ((hash(i + {2 * rows}) % 10)::INTEGER * 0.01)::DECIMAL(3, 2) AS discount,
               ((hash(i + {3 * rows}) % 9)::INTEGER * 0.01)::DECIMAL(3, 2) AS tax
        FROM range({rows}) AS t(i)""")


def customers(session: Session, rows: int) -> str:
    return session.data(f"customers-{rows}.csv", f"""
        SELECT {customer_id("i")} AS customer, 'region-' || hash(i + {rows}) % {REGIONS} AS region
        FROM range({rows}) AS t(i)""")


def visits(session: Session, rows: int) -> str:
    """Times in random order over ten years, so that no row says anything of the next one's day or offset."""
    return session.data(f"visits-{rows}.csv", f"""
        SELECT strftime(TIMESTAMP '2015-01-01' + to_seconds((hash(i) % {3653 * 86400})::BIGINT),
                        '%Y-%m-%dT%H:%M:%SZ') AS ts,
               hash(i + {rows}) % 100000 AS bytes
        FROM range({rows}) AS t(i)""")


def customer_id(number: str) -> str:
    """Scatters the numbers one to one over nine digits, so that no engine can use them as places in an array."""
    return f"({number})::BIGINT * 387420489 % 1000000000"


def text(session: Session, words: int) -> str:
    """Words whose frequency falls as 1 / rank, the rarer ones longer, with a capital at the start of each line."""
    lines = max(1, words // WORDS_A_LINE)
    ranks = ", ".join(f"floor(pow({VOCABULARY}, hash(i * {WORDS_A_LINE} + {place}) / pow(2, 64)))::INTEGER AS r{place}"
                      for place in range(WORDS_A_LINE))
    spelt = ", ".join(f"substr(md5(r{place}::VARCHAR), 1, 2 + (ln(r{place}) * 0.5)::INTEGER + r{place} % 3)"
                      for place in range(WORDS_A_LINE))
    return session.data(f"text-{words}.txt", f"""
        SELECT upper(line[1]) || line[2:]
        FROM (SELECT translate(concat_ws(' ', {spelt}), '0123456789', 'hilmnorstu') AS line
              FROM (SELECT {ranks} FROM range({lines}) AS t(i)))""", header=False)


def sensor_readings(session: Session, rows: int, sensors: int) -> str:
    """Sensors in random order, a thousand readings a second: a level, some noise, and a spike in one row of 1,000."""
    return session.data(f"sensors-{rows}-{sensors}.csv", f"""
        SELECT 'sensor-' || key AS sensor,
               strftime(TIMESTAMP '2025-01-01' + to_seconds(i // 1000), '%Y-%m-%dT%H:%M:%SZ') AS ts,
               ((2000 + hash(key) % 6000 + hash(i + {rows}) % 200
                 + if(hash(i + {2 * rows}) % 1000 = 0, 1500, 0))::INTEGER * 0.01)::DECIMAL(5, 2) AS value
        FROM (SELECT i, hash(i) % {sensors} AS key FROM range({rows}) AS t(i))""")


def prices(session: Session, rows: int, milliseconds_apart: int) -> str:
    """Rows in the order of their times, no two of which are the same, for a thousand symbols in random order."""
    return session.data(f"prices-{rows}-{milliseconds_apart}.csv", f"""
        SELECT strftime(TIMESTAMP '2025-01-01' + to_milliseconds(i * {milliseconds_apart}), '%Y-%m-%dT%H:%M:%S.%gZ')
                   AS ts,
               'S' || hash(i + {rows}) % 1000 AS symbol,
               ((1000 + hash(i + {2 * rows}) % 9000)::INTEGER * 0.01)::DECIMAL(4, 2) AS price
        FROM range({rows}) AS t(i)""")
