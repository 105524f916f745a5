"""Calendars and time zones beside Python's zoneinfo, and how their rules reach shards and checkpoints."""

from __future__ import annotations

import calendar
import csv
import io
import json
import random
import shutil
import zoneinfo
from datetime import datetime, timedelta, timezone
from pathlib import Path

from peers import PeerTest
from support import CommandTest, pipe_in

# Half an hour of summer time, a day that was skipped, changes at midnight, two changes in a month, and none for long.
ZONES = ["Europe/Berlin", "Australia/Lord_Howe", "Pacific/Apia", "America/Sao_Paulo", "Africa/Casablanca", "Asia/Tokyo"]
FORMAT = "%a %A %b %B %c|%d %-d %e %f %F %G %g %H %I %j %m %M %p %S %u %U %V %w %W %y %z %Z %%"
EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)


def utc(moment: datetime) -> str:
    return moment.astimezone(timezone.utc).replace(tzinfo=None).isoformat() + "Z"


def add_months(local: datetime, months: int) -> datetime:
    year, month = divmod(local.year * 12 + local.month - 1 + months, 12)
    return local.replace(year=year, month=month + 1, day=min(local.day, calendar.monthrange(year, month + 1)[1]))


def changes(zone: zoneinfo.ZoneInfo, year: int) -> list[datetime]:
    """The first instant after each change of the clocks in that year."""
    def offset(second: int) -> timedelta | None:
        return (EPOCH + timedelta(seconds=second)).astimezone(zone).utcoffset()

    found = []
    start, week = calendar.timegm((year, 1, 1, 0, 0, 0)), 7 * 86400
    for low in range(start, start + 53 * week, week):
        high = low + week
        if offset(low) != offset(high):
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if offset(middle) == offset(low) else (low, middle)
            found.append(EPOCH + timedelta(seconds=high))
    return found


def awkward_moments(zone: zoneinfo.ZoneInfo) -> list[datetime]:
    draw = random.Random(1)
    moments = [EPOCH + timedelta(microseconds=draw.randrange(-3 * 10**16, 25 * 10**16)) for _ in range(100)]
    for year in 1888, 1893, 1945, 2011, 2012, 2018, 2037, 2040, 2087, 2437, 2438, 2837, 9000:
        for change in changes(zone, year):
            moments += [change + timedelta(days, seconds, -1) for days in (-1, 0, 1) for seconds in (0, 1, 1800, 3601)]
    return moments


def expected_row(moment: datetime, zone: zoneinfo.ZoneInfo) -> list[str]:
    """With fold=0, zoneinfo takes the earlier of two local times, and moves a missing one forward by the gap."""
    shown = moment.astimezone(zone)
    local = shown.replace(fold=0)
    midnight = local.replace(hour=0, minute=0, second=0, microsecond=0)
    times = [midnight, midnight - timedelta(local.weekday()), midnight.replace(day=1), midnight.replace(month=1, day=1),
             local + timedelta(1), local - timedelta(1), add_months(local, -13), local, local, moment]
    return [*map(str, local.timetuple()[:7]), str(local.isocalendar().week), shown.strftime(FORMAT), *map(utc, times)]


class Calendars(CommandTest):
    def rows(self, line: str, variables: dict[str, str] | None = None) -> list[list[str]]:
        status, out, err = self.cleave(line, variables=variables)
        self.assertEqual(status, 0, err)
        return list(csv.reader(io.StringIO(out)))[1:]

    def test_functions_agree_with_zoneinfo(self) -> None:
        self.write("local.clv", f"""param Z = "UTC"
            input moments {{ t: time }}
            output local = moments | select {{
              y = year(t, Z), mo = month(t, Z), d = day(t, Z), h = hour(t, Z), mi = minute(t, Z), s = second(t, Z),
              wd = weekday(t, Z), w = week(t, Z), text = str(t, "{FORMAT}", Z),
              midnight = truncate(t, "day", Z), monday = truncate(t, "week", Z), first = truncate(t, "month", Z),
              january = truncate(t, "year", Z), after = add_days(t, 1, Z), before = add_days(t, -1, Z),
              long_before = add_months(t, -13, Z), usual = time(str(t, "%FT%T.%f", Z), Z),
              read = time(str(t, "%f %T %d/%m/%Y", Z), "%f %T %d/%m/%Y", Z),
              named = time(str(t, "%F %T.%f %Z", Z), "%F %T.%f %Z", Z),
            }}""")
        for name in ["UTC", *ZONES]:
            zone = zoneinfo.ZoneInfo(name)
            moments = awkward_moments(zone)
            self.write("moments.csv", "t\n" + "".join(utc(moment) + "\n" for moment in moments))
            for layout in "--reference", "--shards 2":
                rows = self.rows(f"run local.clv --in moments.csv --set Z={name} {layout}")
                self.assertEqual(len(rows), len(moments))
                for moment, row in zip(moments, rows):
                    expected = expected_row(moment, zone)
                    local = moment.astimezone(zone)
                    if local.replace(fold=0).tzname() == local.tzname():
                        expected[-1] = expected[-2]
                    self.assertEqual(row, expected, f"{utc(moment)} in {name} with {layout}")

    def test_the_ends_of_time_are_reached_and_not_passed(self) -> None:
        self.write("ends.clv", """param Z = "Pacific/Auckland"
            input counts { n: i64 }
            output ends = counts | set { t = time(n) } | select {
              y = year(t, Z), w = week(t), same = add_months(t, 0, Z) == t, day = try(truncate(t, "day")) is null,
              next = try(add_days(t, 1, Z)) is null, far = try(add_months(t, n)) is null,
              also = try(add_days(t, n)) is null,
            }""")
        self.write("counts.csv", f"n\n{-2**63}\n{2**63 - 1}\n")
        for layout in "--reference", "--shards 1":
            self.assertEqual(self.rows(f"run ends.clv --in counts.csv {layout}"),
                             [["-290308", "51", "true", "true", "false", "true", "true"],
                              ["294247", "1", "true", "false", "true", "true", "true"]])

    def test_calls_on_constants_become_literals(self) -> None:
        self.write("late.clv", """input orders { t: time }
            output late = orders | where t < add_months(time("1970-01-31"), 1, "Asia/Tokyo") - 57d * 1""")
        status, out, _ = self.cleave("plan late.clv --after check")
        self.assertEqual(status, 0)
        self.assertIn("t < time(86400000000)", out)

    def test_a_source_reads_local_times_in_its_zone(self) -> None:
        times = {"2024-03-31 02:30:00": "2024-03-31T01:30:00Z", "2024-10-27T02:30:00.5": "2024-10-27T00:30:00.500000Z",
                 "2040-07-01": "2040-06-30T22:00:00Z", "1 Jul 2024 2:00 PM": "2024-07-01T12:00:00Z",
                 "2024-07-01T00:00:00Z": "2024-07-01T00:00:00Z", "2024-07-01 00:00 UTC": "2024-07-01T00:00:00Z",
                 "2024-07-01T00:00:00-01:00": "2024-07-01T01:00:00Z"}
        self.write("copy.clv", "input rows { t: time }\noutput rows")
        self.write("times.csv", "t\n" + "".join(f"{text}\n" for text in times) * 20)
        self.write("times.jsonl", "".join(json.dumps({"t": text}) + "\n" for text in times) * 20)
        for file in "times.csv", "times.jsonl":
            for layout in "--reference", "--shards 2":
                self.assertEqual(self.rows(f"run copy.clv --in {file}?zone=Europe/Berlin {layout}"),
                                 [[time] for time in times.values()] * 20, f"{file} with {layout}")
        for text, options, time in [("01/07/2024", "time=%d/%m/%Y&zone=+05:30", "2024-06-30T18:30:00Z"),
                                    ("60", "time=unix&zone=Asia/Tokyo", "1970-01-01T00:01:00Z")]:
            self.write("one.csv", f"t\n{text}\n")
            self.assertEqual(self.rows(f"run copy.clv --in one.csv?{options}"), [[time]])

    def test_a_zone_is_a_name_and_never_a_path(self) -> None:
        self.write("hour.clv", 'param Z = "UTC"\ninput rows { t: time }\noutput o = rows | set { h = hour(t, Z) }')
        self.write("times.csv", "t\n2024-01-01\n")
        for name in ["Europe/Berlim", "Europe", "/usr/share/zoneinfo/Europe/Berlin", "Asia/../Europe/Berlin",
                     "file:Europe/Berlin", "localtime", "+24:00"]:
            for words in f"--in times.csv --set Z={name}", f"--in times.csv?zone={name}":
                status, _, err = self.cleave(f"run hour.clv {words}")
                self.assertEqual(status, 2, words)
                self.assertRegex(err, "no time zone is named .*" + name.replace("+", r"\+"))

    def test_only_the_launcher_of_a_job_with_a_zone_reads_the_database(self) -> None:
        self.write("hour.clv", """param Z = "UTC"
            input rows { t: time }
            output o = rows | select { t, h = hour(t, Z), text = str(t, "%Z", Z) }""")
        (self.folder / "days").mkdir()
        for day in range(10, 30):
            (self.folder / "days" / f"{day}.csv").write_text(f"t\n2024-07-{day} 12:00\n")
        self.write("times.csv", "t\n2024-01-01\n")
        trace = {"LD_DEBUG": "files"}
        self.assertNotIn("libcctz", self.cleave("run hour.clv --in times.csv --shards 2", variables=trace).err)
        status, out, err = self.cleave("run hour.clv --in days?zone=Europe/Berlin --set Z=Asia/Tokyo --shards 2",
                                       variables=trace)
        self.assertEqual((status, out.split()[1:]), (0, [f"2024-07-{day}T10:00:00Z,19,JST" for day in range(10, 30)]))
        self.assertEqual(len({line.split(":")[0] for line in err.splitlines() if "libcctz" in line}), 1)

    def test_a_checkpoint_keeps_the_rules_that_its_job_began_with(self) -> None:
        database = Path(zoneinfo.TZPATH[0])
        (self.folder / "zones").mkdir()
        shutil.copy(database / "Asia/Tokyo", self.folder / "zones/Here")
        variables = {"TZDIR": str(self.folder / "zones")}
        self.write("hours.clv", """input rows { t: time }
            output hours = rows | select { h = hour(t, "Here"), z = str(t, "%Z", "Here") }""")
        line = "run hours.clv --in -?live=yes --out hours.csv --checkpoint state --resume"
        job = self.start(line, variables)
        pipe_in(job, "t\n2024-01-01\n")
        self.wait_until(lambda: (self.folder / "hours.csv").exists() and "JST" in self.read("hours.csv"))
        job.terminate()
        self.assertEqual(self.await_exit(job).status, 0)
        shutil.copy(database / "Europe/Berlin", self.folder / "zones/Here")
        status, _, err = self.cleave(line, "t\n2024-01-01\n2024-01-01 01:00\n", variables=variables)
        self.assertEqual(status, 0, err)
        self.assertEqual(set(self.read("hours.csv").split()), {"h,z", "9,JST", "10,JST"})


class ParquetCalendars(PeerTest):
    def test_only_local_timestamps_dates_and_texts_are_in_the_zone(self) -> None:
        self.python("""
            import datetime
            noon = [datetime.datetime(2024, 7, 1, 12)]
            pq.write_table(pa.table({
                "local": pa.array(noon, pa.timestamp("ms")), "instant": pa.array(noon, pa.timestamp("us", "UTC")),
                "day": [noon[0].date()], "text": ["2024-07-01 12:00"]}), "t.parquet")""")
        self.write("t.clv", """input rows { local: time, instant: time, day: time, text: time }
            output early = rows | where local < time("2024-07-01 11:00") and day < time("2024-07-01")""")
        for layout in "--reference", "--shards 2":
            self.assertEqual(self.cleave(f"run t.clv --in t.parquet?zone=Europe/Berlin {layout}").out.split()[1:],
                             ["2024-07-01T10:00:00Z,2024-07-01T12:00:00Z,2024-06-30T22:00:00Z,2024-07-01T10:00:00Z"])
