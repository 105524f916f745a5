"""How evenly real workers share rows whose keys are few or hot."""

from __future__ import annotations

import json
import statistics

from support import CommandTest

ROWS = "input table { id: i64, station: str }\n"


class KeysTest(CommandTest):
    def loads(self, program: str, options: str) -> list[int]:
        """The rows that each worker took, in a run that gives the reference's bytes."""
        self.write("job.clv", program)
        self.written |= {"out.csv", "report.json"}
        run = self.cleave(f"run job.clv {options} --out out.csv --report report.json")
        self.assertEqual(run.status, 0, run.err)
        inputs = " ".join(options.split()[:2]) if options.startswith("--in") else ""
        self.assertEqual(self.read("out.csv"), self.cleave(f"run job.clv {inputs} --reference").out)
        return [worker["rows_in"] for worker in json.loads(self.read("report.json"))["workers"]]

    def assert_even(self, loads: list[int], most: float) -> None:
        self.assertLess(max(loads), most * statistics.mean(loads), loads)

    def test_ten_stations_reach_ten_shards(self) -> None:
        self.write("table.csv", "id,station\n" + "".join(f"{row},station {row % 10}\n" for row in range(500)))
        program = ROWS + "output o = table | number n by station | group { top = max(n) }"
        self.assertGreaterEqual(min(self.loads(program, "--in table.csv --shards 10")), 50)

    def test_a_computed_key_that_turns_hot_late_is_split(self) -> None:
        program = """
            let users = range user in 0..70000 | set { a = user % 3, b = user % 5, c = user % 7 }
            output o = range i in 0..200000 | set { user = if i < 60000 then i else 7 }
              | lookup users on user | group { total = sum(a * b + c * i) }"""
        self.assert_even(self.loads(program, "--shards 4 --batch 512"), 1.5)

    def test_the_distinct_values_of_a_hot_key_are_spread(self) -> None:
        rows = (f"{row},{'b' if row % 10 == 0 else 'a'}\n" for row in range(100000))
        self.write("table.csv", "id,station\n" + "".join(rows))
        program = ROWS + "output o = table | group by station { ids = count_distinct(id), n = count() }"
        self.assertGreater(min(self.loads(program, "--in table.csv --shards 4")), 5000)

    def test_windows_without_keys_reach_every_shard(self) -> None:
        program = """
            output o = range i in 0..20000 | set { ts = time("2024-01-01") + i * 7919 % 5000 * 1s }
              | window ts every 1s size 3s { n = count() } | group { most = max(n), windows = count() }"""
        self.assert_even(self.loads(program, "--shards 4"), 1.5)
