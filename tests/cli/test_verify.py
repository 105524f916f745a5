"""`cleave verify`: agreement with the reference, expected values, faults and JUnit files."""

from __future__ import annotations

import gzip
import itertools
import os
import random
import re
import shutil
import struct
from xml.etree import ElementTree

from support import ANSWER, ROWS, CommandTest, Outcome

VERIFY = "verify totals.clv --in rows.csv --shards 2"
# `odd(n)` can tell a worker, whose parent is not the test, from the reference.
ODD = 'extern odd(n: i64) -> i64 from "odd.so"\ninput rows { key: str, n: i64 }\n'


class VerifyTest(CommandTest):
    def impure(self, body: str, pipeline: str) -> None:
        self.library("odd", f"long odd(long n) {{ int worker = getppid() != {os.getpid()}; return {body}; }}")
        self.write("odd.clv", f"{ODD}output marked = rows | {pipeline}")

    def verdicts(self) -> list[tuple[str, str]]:
        """The cases of junit.xml, whose counts must be right."""
        (suite,) = ElementTree.parse(self.folder / "junit.xml").getroot()
        cases = [(case.attrib["name"], case[0].tag.replace("system-out", "passed")) for case in suite]
        tags = [tag for _, tag in cases]
        counts = [int(suite.attrib[name]) for name in ("tests", "failures", "errors", "skipped")]
        self.assertEqual(counts, [len(tags), *map(tags.count, ("failure", "error", "skipped"))])
        return cases


class Agreement(VerifyTest):
    def test_agreement_on_a_file_and_on_a_pipe(self) -> None:
        layouts = ("1 shard", "2 shards", "5 shards")
        lines = "".join(f"{layout}: the same as the reference (2 rows)\n" for layout in layouts)
        self.assertEqual(self.cleave("verify totals.clv --in rows.csv"), (0, lines, ""))
        self.assertEqual(self.cleave("verify totals.clv --in -", ROWS), (0, lines, ""))

    def test_threads_and_a_fixed_location(self) -> None:
        line = "verify totals.clv --in rows.csv --threads 2 --shards 3"
        agreement = (0, "3 shards: the same as the reference (2 rows)\n", "")
        self.assertEqual(self.cleave(f"{line} --shards main=2"), agreement)
        self.assertIn("no location is named `other`", self.cleave(f"{line} --shards other=2").err)

    def test_names_the_first_different_cell(self) -> None:
        self.write("rows.csv", 'key,n\na,1\n"x,"":{",2\nc,3\n')
        self.impure("n + (worker && n > 1) * 10", "set { pair = [n, n], mark = odd(n) }")
        message = "error: the output `marked` differs from the reference at 3 shards, in row 2, column `mark`\n"
        outcome = self.cleave("verify odd.clv --in rows.csv --shards 3,4")
        self.assertEqual(outcome, (1, "", message + "  reference: 2\n  sharded:   12\n"))

    def test_names_a_missing_row(self) -> None:
        self.impure("worker && n == 3", "where odd(n) == 0")
        status, _, err = self.cleave("verify odd.clv --in rows.csv")
        self.assertEqual(status, 1)
        self.assertIn('at 1 shard, in row 3\n  reference: {"key":"a","n":3}\n  sharded:   no such row\n', err)

    def test_failing_differently_is_a_difference(self) -> None:
        for divisor, message in [
            ("!worker", "the run at 1 shard fails, and the reference does not"),
            ("worker", "the reference fails, and the run at 1 shard does not"),
            ("n - 1 - worker", "the run at 1 shard fails, and the reference fails in another way"),
        ]:
            self.impure(divisor, "set { q = 1 // odd(n) }")
            status, _, err = self.cleave("verify odd.clv --in rows.csv")
            self.assertEqual(status, 1)
            self.assertIn(message, err)

    def test_failing_alike_is_agreement(self) -> None:
        status, out, _ = self.cleave("verify totals.clv --in - --shards 2", ROWS + "c,many\n")
        self.assertEqual(status, 0)
        self.assertRegex(out, "^The reference fails:\n<stdin>:5: error: .*many.*\n2 shards: fails as the")

    def test_a_failed_assertion_fails_the_test(self) -> None:
        self.write("small.clv", 'param LIMIT = 9\noutput o = range n in 0..5 | assert n < LIMIT else "too large"')
        self.assertEqual(self.cleave("verify small.clv --shards 2").status, 0)
        status, _, err = self.cleave("verify small.clv --shards 2 --set LIMIT=3")
        self.assertEqual(status, 1)
        self.assertIn("too large: the assertion fails for n = 3", err)

    def test_a_missing_input_is_not_agreement(self) -> None:
        status, out, err = self.cleave("verify totals.clv --in none.csv")
        self.assertEqual((status, out), (1, ""))
        self.assertIn("none.csv", err)
        (self.folder / "empty").mkdir()
        self.assertRegex(self.cleave("verify totals.clv --in empty").err, r"^empty: error: .*folder")

    def test_killing_it_leaves_no_copy_of_the_input(self) -> None:
        job = self.start("verify totals.clv --in -")
        self.wait_until(lambda: list(self.temporary.glob("*/input-*")))
        self.kill_all(job)
        self.assert_nothing_left(job)

    def test_no_layout_is_run_twice(self) -> None:
        agrees = ": the same as the reference (2 rows)\n"
        self.assertEqual(self.cleave("verify totals.clv --in rows.csv --shards main=3").out, "main=3" + agrees)
        self.assertEqual(self.cleave(f"{VERIFY},2").out, "2 shards" + agrees)

    def test_it_compiles_once_without_a_cache(self) -> None:
        self.write("totals.clv", "input rows { key: str, n: i64 }\noutput o = rows | set { n = 2 * n }")
        self.write("cc", f'#!/bin/sh\necho >> {self.folder}/compiled\nexec {shutil.which("cc")} "$@"\n').chmod(0o755)
        variables = {"PATH": f"{self.folder}:{os.environ['PATH']}", "XDG_CACHE_HOME": str(self.folder / "cc")}
        self.assertEqual(self.cleave(f"{VERIFY},1,3", variables=variables).status, 0)
        self.assertEqual(self.read("compiled"), "\n")

    def test_it_runs_on_hosts(self) -> None:
        self.write("hosts", "127.0.0.2\n127.0.0.3\n")
        self.write("ssh", '#!/bin/sh\nshift 5\necho "$1" >> asked\nexec sh -c "$2"\n').chmod(0o755)
        outcome = self.cleave(f"{VERIFY} --hosts hosts --ssh ./ssh --listen 127.0.0.1")
        self.assertEqual(outcome, (0, "2 shards: the same as the reference (2 rows)\n", ""))
        self.assertEqual(sorted(self.read("asked").split()), ["127.0.0.2", "127.0.0.3"])
        self.assertIn("serve one run", self.cleave(f"{VERIFY},3 --hosts hosts --launcher kubernetes").err)


class Expect(VerifyTest):
    def expect(self, name: str, content: str | bytes, options: str = "") -> Outcome:
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return self.cleave(f"{VERIFY} --expect {name}{options}")

    def differences(self, expected: str) -> list[str]:
        status, out, err = self.expect("e.csv", expected)
        self.assertEqual((status, out), (1, ""))
        return err.removeprefix("error: the output `totals` differs from e.csv: ").splitlines()

    def passes_on(self, fields: str, rows: str, pipeline: str = "") -> None:
        self.write("totals.clv", f"input rows {{ {fields} }}\noutput totals = rows {pipeline}")
        self.write("rows.csv", rows)

    def test_values_count_and_their_spelling_does_not(self) -> None:
        lines = "totals: the values of e.csv (2 rows)\n2 shards: the same as the reference (2 rows)\n"
        self.assertEqual(self.expect("e.csv", ANSWER), (0, lines, ""))
        for name, content, options in [
            ("e.csv", 'Total;key\r\n2.0;"b"\r\n+4;a\r\n', ""),
            ("e.csv", ",key,total\n0,a,4\n1,b,2\n", ""),
            ("e.txt", "a 4\nb 2\n", "?header=no&sep=space"),
            ("e.tsv.gz", gzip.compress(ANSWER.replace(",", "\t").encode()), ""),
            ("e.jsonl", '{"total": 4.0, "key": "\\u0061"}\n{"key": "b", "total": 2}\n', ""),
            ("e.json", '[{"key": "b", "total": 2},\n {"key": "a", "total": 4}]', ""),
        ]:
            with self.subTest(content):
                self.assertEqual(self.expect(name, content, options)[::2], (0, ""))
        self.assertEqual(self.cleave(f"{VERIFY} --expect -", ANSWER).status, 0)

    def test_npy(self) -> None:
        self.passes_on("v: f64[2]", 'v\n"[1,2]"\n"[0.5,nan]"\n')
        header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (2, 2), }".ljust(117) + b"\n"
        start = b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header
        self.assertEqual(self.expect("e.npy", start + struct.pack("<4f", 1, 2, 0.5, -float("nan"))).status, 0)
        self.assertIn('column `v`: expected [0.5,3.0], got [0.5,"nan"]',
                      self.expect("e.npy", start + struct.pack("<4f", 1, 2, 0.5, 3)).err)

    def test_every_type_and_special_value(self) -> None:
        head = "x,y,s,a,t,d,b\n"
        self.passes_on("x: f64?, y: f32, s: str?, a: f64[2]?, t: time, d: duration, b: bool",
                       head + '-0.0,0.1,"","[-0.0,nan]",2024-01-31,90m,true\nnan,-inf,,,2024-01-31,1us,false\n')
        right = head + '0,1e-1,"","[0,NaN]",2024-01-31T01:00+01:00,1h30m,1\n-nan,-inf,,,Jan 31 2024,1us,no\n'
        self.assertEqual(self.expect("e.csv", right)[::2], (0, ""))
        for old, new, line in [
            ("\n0,", "\n,", "`x`: expected null, got -0.0"),
            ("\n0,", "\n5e-324,", "`x`: expected 5e-324, got -0.0"),
            ("-nan", "", '`x`: expected null, got "nan"'),
            (',"",', ",,", '`s`: expected null, got ""'),
            ("[0,NaN]", "[NaN,0]", '`a`: expected ["nan",0.0], got [-0.0,"nan"]'),
        ]:
            self.assertEqual(self.differences(right.replace(old, new))[2:], [f"  column {line}"])

    def test_an_ordered_output_is_aligned(self) -> None:
        def table(numbers: list[int]) -> str:
            return "id,n\n" + "".join(f"{number},{number % 2}\n" for number in numbers)

        self.passes_on("id: i64, n: i64", table([*range(20)]))
        self.assertEqual(self.differences(table([0, 1, 99, *range(2, 8), *range(9, 20)]).replace("12,0", "12,7")), [
            "it lacks 2 of that file's 20 rows, and has 2 other rows",
            "row 3 of e.csv is missing: id = 99, n = 1",
            "row 9 of the output is not expected: id = 8, n = 0",
            "row 13 of e.csv differs: id = 12, n = 7",
            "  column `n`: expected 7, got 0"])
        self.assertEqual(self.differences(table([*range(1, 20), 0])), [
            "it has the same rows in another order",
            "row 1 of the output is out of place: id = 0, n = 0",
            "row 20 of e.csv is out of place: id = 0, n = 0"])
        self.assertEqual(self.differences(table([0, *range(12, 20)])), [
            "it has 11 other rows",
            *(f"row {number + 1} of the output is not expected: id = {number}, n = {number % 2}"
              for number in range(1, 6))])

    def test_one_edit_among_few_values_is_one_difference(self) -> None:
        chance = random.Random(5)
        values = [str(chance.randrange(2)) for _ in range(300)]
        self.passes_on("n: i64", "\n".join(["n", *values]))
        for removed, added, kind in [(1, "", "is not expected"), (0, "1", "is missing"), (1, "2", "differs")] * 3:
            at = chance.randrange(300)
            lines = self.differences("\n".join(["n", *values[:at], *added, *values[at + removed:]]))
            self.assertEqual([kind in line for line in lines if line.startswith("row")], [True], lines)

    def test_an_unordered_output_counts_repeats(self) -> None:
        self.passes_on("key: str, n: i64", "key,n\na,1\nb,1\nc,2\n", "| group by key { n = sum(n) } | select { n }")
        for order in set(itertools.permutations("112")):
            self.assertEqual(self.expect("e.csv", "\n".join(["n", *order])).status, 0)
        self.assertEqual(self.differences("n\n2\n1\n2\n"), [
            "it lacks 1 of that file's 3 rows, and has 1 other row",
            "row 3 of e.csv is missing: n = 2", "  it is expected 2 times, and comes 1 time",
            "row 2 of the output is not expected: n = 1", "  it is expected 1 time, and comes 2 times"])

    def test_an_unordered_output_pairs_rows_by_their_keys(self) -> None:
        self.assertEqual(self.differences("key,total\nb,4\nc,9\na,2\n")[1:], [
            'row 1 of e.csv differs from row 2 of the output: key = "b", total = 4',
            "  column `total`: expected 4, got 2",
            'row 2 of e.csv is missing: key = "c", total = 9',
            'row 3 of e.csv differs from row 1 of the output: key = "a", total = 2',
            "  column `total`: expected 2, got 4"])

    def test_an_empty_file_has_no_rows(self) -> None:
        for content in ("", "key,total\n"):
            self.assertEqual(self.differences(content)[0], "it has 2 other rows")
        self.write("rows.csv", "key,n\n")
        self.assertEqual(self.differences(ANSWER)[0], "it lacks 2 of that file's 2 rows")
        for name, content in [("e.csv", ""), ("e.csv", "key,total\n"), ("e.jsonl", ""), ("e.json", "[]")]:
            self.assertEqual(self.expect(name, content)[::2], (0, ""))

    def test_a_file_that_cannot_be_the_outputs(self) -> None:
        for name, content, message in [
            ("e.csv", "key\na\nb\n", "e.csv:1: error: the header has no column for `total`"),
            ("e.csv", "key,total,note\na,4,\nb,2,\n", "it lacks that file's column \"note\""),
            ("e.csv", "key,total\na,4\nb,2.5\n", 'e.csv:3: error: field `total`: "2.5" is not of type i64'),
            ("e.jsonl", '{"key":"a"}\n', "e.jsonl:1: error: field `total`"),
            ("e.jsonl", '{"key":"a","total":4}\n{"key":"b","total":2,"x":1}\n', "it lacks that file's column \"x\""),
        ]:
            status, out, err = self.expect(name, content)
            self.assertEqual((status, out), (1, ""))
            self.assertIn(message, err)
        self.assertRegex(self.cleave(f"{VERIFY} --expect none.csv").err, "^none.csv: error: .*\n.*--update writes")

    def test_each_named_stream_is_checked(self) -> None:
        self.write("totals.clv", "input rows { key: str, n: i64 }\nlet big = rows | where n > 1\n"
                                 "output totals = big | group by key { total = sum(n) }")
        self.write("big.csv", "key,n\nb,2\na,3\n")
        self.write("e.csv", "key,total\nb,2\na,3\n")
        line = f"{VERIFY} --expect e.csv --expect big=big.csv"
        self.assertEqual(self.cleave(line).status, 0)
        self.write("big.csv", "key,n\na,3\nb,2\n")
        self.write("e.csv", ANSWER)
        err = self.cleave(line).err
        self.assertCountEqual(re.findall(r"^error: the output `(\w+)`", err, re.MULTILINE), ["totals", "big"])
        self.assertEqual(self.cleave(f"{VERIFY} --expect small=big.csv").status, 2)

    def test_a_program_that_fails_meets_no_expectation(self) -> None:
        self.write("rows.csv", ROWS + "c,many\n")
        status, _, err = self.expect("e.csv", ANSWER)
        self.assertEqual(status, 1)
        self.assertIn("rows.csv:5: error", err)


class Update(VerifyTest):
    def test_it_writes_what_then_passes(self) -> None:
        for name in ("e.csv", "e.json.gz", "e.txt?header=no&sep=;"):
            self.assertEqual(self.cleave(f"{VERIFY} --expect {name} --update").status, 0)
            self.assertEqual(self.cleave(f"{VERIFY} --expect {name}").status, 0)
        self.assertEqual((self.read("e.csv"), self.read("e.txt")), (ANSWER, "a;4\nb;2\n"))

    def test_it_keeps_the_file_unless_every_layout_agrees(self) -> None:
        self.write("e.csv", "old")
        for body, pipeline in [("worker", "set { n = odd(n) }"), ("0", "set { n = 1 // odd(n) }")]:
            self.impure(body, pipeline)
            job = self.start("verify odd.clv --in rows.csv --expect e.csv --update")
            self.assertEqual((self.finish(job).status, self.read("e.csv")), (1, "old"))
            self.assert_nothing_left(job)

    def test_it_replaces_none_of_the_tests_own_files(self) -> None:
        self.write("e.csv", ANSWER)
        for options, message in [
            ("--update", "--update requires --expect"),
            ("--update --expect rows.csv", "this is an input"),
            ("--update --expect totals.clv?format=csv", "this is the program"),
            ("--update --expect e.orc", "no format with the extension"),
            ("--update --expect -", "--update writes a file"),
            ("--update --expect e*.csv", "--update writes a file"),
            ("--update --expect new.csv --junit new.csv", "written twice"),
            ("--expect e.csv --junit e.csv", "this is a file of expected values"),
            ("--junit rows.csv", "this is an input"),
        ]:
            job = self.start(f"{VERIFY} {options}")
            status, _, err = self.finish(job)
            self.assertEqual(status, 2)
            self.assertIn(message, err)
            self.assert_nothing_left(job)
        self.assertEqual((self.read("rows.csv"), self.read("e.csv")), (ROWS, ANSWER))


class Junit(VerifyTest):
    def test_a_failure_skips_the_cases_after_it(self) -> None:
        self.impure("worker", "set { n = odd(n) }")
        self.write("e.csv", "key,n\na,0\nb,0\na,0\n")
        line = "verify odd.clv --in rows.csv --expect e.csv --shards 1,2 --junit junit.xml"
        self.assertEqual(self.cleave(line).status, 1)
        self.assertEqual(self.verdicts(), [("reference", "passed"), ("expect marked", "passed"),
                                           ("1 shard", "failure"), ("2 shards", "skipped")])
        self.assertEqual(self.cleave("verify totals.clv --in none.csv --shards 2 --junit junit.xml").status, 1)
        self.assertEqual(self.verdicts(), [("reference", "failure"), ("2 shards", "skipped")])

    def test_any_text_leaves_it_well_formed(self) -> None:
        name = "<&\"'\x01\udcffé]]>"
        (self.folder / "totals.clv").rename(self.folder / f"{name}.clv")
        self.write(f"{name}.csv", "key,total\n</failure>\ufffe😀,1\n")
        line = f"verify {name}.clv --in rows.csv --expect {name}.csv --junit junit.xml"
        self.assertEqual(self.cleave(line, errors="replace").status, 1)
        (suite,) = ElementTree.parse(self.folder / "junit.xml").getroot()
        self.assertEqual(suite.attrib["name"], "<&\"'\\x01\\xffé]]>.clv")
        self.assertIn('key = "</failure>\\xef\\xbf\\xbe😀"', suite.findtext("testcase/failure", ""))

    def test_a_lost_worker_is_an_error_and_no_failure(self) -> None:
        self.impure("worker ? raise(SIGKILL) : 0", "set { n = odd(n) }")
        self.assertEqual(self.cleave("verify odd.clv --in rows.csv --shards 1 --junit junit.xml").status, 1)
        self.assertEqual(self.verdicts(), [("reference", "passed"), ("1 shard", "error")])


class Faults(VerifyTest):
    def setUp(self) -> None:
        super().setUp()
        self.write("totals.clv", "cluster tally[2]\ninput rows { key: str, n: i64 }\noutput totals = rows"
                                 "| send tally[n % 2] | group by key { n = sum(n) } | send main")
        self.write("rows.csv", "key,n\n" + "".join(f"k,{n}\n" for n in range(1000)))

    def test_each_is_named_as_it_strikes_and_the_values_survive(self) -> None:
        self.write("e.csv", f"key,n\nk,{500 * 500}\nk,{499 * 500}\n")
        faults = ["cut:node2@600", "kill:tally[1]@300"]
        status, out, err = self.cleave("verify totals.clv --in rows.csv --expect e.csv --shards 1,2 --nodes 3 "
                                       f"--fault {' --fault '.join(faults)} --junit junit.xml")
        self.assertEqual((status, err.count("restarting from the last checkpoint")), (0, 4))
        layouts = ("1 shard", "2 shards")
        self.assertEqual(re.findall(r"^(\d shards?): (\S+?):? ", out, re.MULTILINE),
                         [(layout, word) for layout in layouts for word in (*reversed(faults), "the")])
        names = [", ".join(filter(None, case)) for case in itertools.product(layouts, ["", *faults])]
        self.assertEqual(self.verdicts(), [(name, "passed") for name in ("reference", "expect totals", *names)])

    def test_one_that_never_strikes_fails_the_test(self) -> None:
        status, _, err = self.cleave(f"{VERIFY} --fault kill:main@1001 --fault kill:main@10 --junit junit.xml")
        self.assertEqual(status, 1)
        self.assertRegex(err, "\nerror: at 2 shards, the fault kill:main@1001 never struck: .* 1000 rows\n$")
        self.assertEqual([verdict for _, verdict in self.verdicts()], ["passed", "passed", "failure", "passed"])

    def test_one_fails_with_the_run_that_it_struck(self) -> None:
        self.write("rows.csv", "key,n\n" + "k,1\n" * 1000)
        self.impure("worker", "set { n = odd(n) }")
        line = "verify odd.clv --in rows.csv --shards 1 --fault kill:main@500 --junit junit.xml"
        self.assertEqual(self.cleave(line).status, 1)
        self.assertEqual([verdict for _, verdict in self.verdicts()], ["passed", "failure", "failure"])

    def test_a_wrong_one_is_refused_before_any_run(self) -> None:
        for fault in ("pause:main@5", "kill:tally[2]@5", "kill:nobody@5", "cut:node0@5"):
            status, out, err = self.cleave(f"verify totals.clv --in none.csv --fault {fault}")
            self.assertEqual((status, out), (2, ""))
            self.assertIn(fault.partition(":")[2].partition("@")[0], err)


class Crashes(VerifyTest):
    def crashes(self, line: str) -> list[tuple[int, str]]:
        """The shard count of each, and when it struck. The test must pass."""
        status, out, err = self.cleave(line)
        self.assertEqual((status, err), (0, ""), out)
        self.assertRegex(out, r"\n\d+ crash(es)?: (the same|fails) as the reference.*, with --seed \d+\n\Z")
        found = re.findall(r"^crash \d+, at (\d+) shards?: killed the worker .*\) after (.*)$", out, re.MULTILINE)
        return [(int(shards), when) for shards, when in found]

    def test_each_is_resumed_on_another_count_and_a_seed_repeats_them(self) -> None:
        self.write("rows.csv", "key,n\n" + "".join(f"k{n % 7},{n}\n" for n in range(600)))
        line = f"{VERIFY} --crashes 3 --seed 5 --junit junit.xml"
        crashes = self.crashes(line)
        counts = [shards for shards, _ in crashes]
        self.assertEqual([earlier != later for earlier, later in itertools.pairwise(counts)], [True, True])
        for index, (_, when) in enumerate(crashes):
            struck, saved = map(int, re.findall(r"\d+", when))
            self.assertTrue(200 * index < saved <= struck <= 600, crashes)
        self.assertEqual(self.verdicts(), [("reference", "passed"), ("2 shards", "passed"), ("3 crashes", "passed")])
        self.assertEqual([shards for shards, _ in self.crashes(line)], counts)

    def test_all_strike_however_short_the_job(self) -> None:
        self.write("none.csv", "key,n\n")
        self.write("first.clv", "output first = range n in 0..1000000000000 | take 3")
        self.write("fails.clv", "output o = range n in 0..100000 | select { q = 1 // (n - 5) }")
        for job in ["totals.clv --in rows.csv --nodes 2", "totals.clv --in none.csv", "first.clv", "fails.clv"]:
            with self.subTest(job):
                self.assertEqual(len(self.crashes(f"verify {job} --shards 2 --crashes 2 --seed 1")), 2)

    def test_they_fall_between_the_rounds_of_a_loop(self) -> None:
        self.write("loop.clv", """loop round in 0..40 with state = (range k in 0..50 | set { n = 0 }) {
                                    next state = state | set { n = n + k * round }
                                  }
                                  output last = state""")
        in_rows, in_rounds = (when for _, when in self.crashes("verify loop.clv --shards 2 --crashes 2 --seed 1"))
        self.assertNotIn("round", in_rows)
        self.assertRegex(in_rounds, r"^50 rows and [234]\d rounds, with a checkpoint at 50 rows and [12]\d rounds$")

    def test_a_difference_says_how_to_repeat_it(self) -> None:
        # The function counts its calls, which a new process forgets.
        self.library("odd", "static long calls; long odd(long n) { return ++calls; }")
        self.write("odd.clv", f"{ODD}output marked = rows | set {{ mark = odd(n) }}")
        self.write("rows.csv", "key,n\n" + "a,1\n" * 100)
        status, out, err = self.cleave("verify odd.clv --in rows.csv --shards main=1 --crashes 1 --junit junit.xml")
        (seed,) = re.findall(r"^The seed of the crashes is (\d+)$", out, re.MULTILINE)
        self.assertEqual(status, 1)
        self.assertIn("differs from the reference at main=1, resumed after 1 crash, in row", err)
        self.assertTrue(err.endswith(f"\nTo repeat it, run the same command with --crashes 1 --seed {seed}\n"), err)
        self.assertEqual(self.verdicts()[1:], [("main=1", "passed"), ("1 crash", "failure")])

    def test_wrong_options_are_refused(self) -> None:
        for options, message in [("--crashes 0", "--crashes takes a whole number from 1 to 10000"),
                                 ("--crashes 1 --seed x", "--seed takes a whole number from 0"),
                                 ("--seed 1", "--seed requires --crashes")]:
            status, out, err = self.cleave(f"{VERIFY} {options}")
            self.assertEqual((status, out), (2, ""))
            self.assertIn(message, err)
