"""`cleave check --format json`, and a program on standard input."""

from __future__ import annotations

import json
import socket
from typing import Any

from support import TOTALS, CommandTest


def span(line: int, start: int, end: int) -> dict[str, Any]:
    return {"start": {"line": line, "column": start}, "end": {"line": line, "column": end}}


class Diagnostics(CommandTest):
    def diagnostics(self, words: str, status: int, stdin: str | None = None) -> list[dict[str, Any]]:
        outcome = self.cleave(f"check {words} --format json", stdin)
        self.assertEqual((outcome.status, outcome.err), (status, ""))
        document = json.loads(outcome.out)
        self.assertEqual((document["program"], document["ok"]), (words.split()[0], status == 0))
        return document["diagnostics"]

    def assert_has(self, found: list[dict[str, Any]], **fields: Any) -> None:
        self.assertEqual([{name: one[name] for name in fields} for one in found], [fields])

    def test_a_good_program_has_none(self) -> None:
        self.assertEqual(self.diagnostics("totals.clv", 0), [])

    def test_an_error_counts_code_points(self) -> None:
        self.write("bad.clv", '\ufeffinput rows { total: i64 }\r\n\toutput o = rows | set { s = "é😀", t = totl }')
        self.assertEqual(self.diagnostics("bad.clv", 2), [
            {"severity": "error", "message": "no column named `totl`", "hint": "did you mean `total`?",
             "file": "bad.clv", **span(2, 40, 44), "import_line": None}])

    def test_an_error_in_an_import_is_in_that_file(self) -> None:
        self.write("inner.clv", "\n\nparam P = 1 +")
        self.write("outer.clv", 'import "inner.clv"')
        self.write("bad.clv", '\nimport "outer.clv"\n' + TOTALS)
        self.assert_has(self.diagnostics("bad.clv", 2), file="inner.clv", **span(3, 14, 15), import_line=2)

    def test_a_subscript_out_of_bounds_has_its_place(self) -> None:
        self.write("bad.clv", "kernel k(a: f64[2]) -> (b: f64) {\n  b = sum(a[i] for i in 0..3)\n}\n"
                              "input rows { a: f64[2] } output o = rows | set { b = k(a) }")
        found = self.diagnostics("bad.clv", 2)
        self.assert_has(found, **span(2, 11, 12))
        self.assertIn("`a[2]` is outside 0..2", found[0]["message"])

    def test_warnings_leave_the_program_good(self) -> None:
        self.write("idle.clv", TOTALS + "let idle = rows | assert n > 0")
        found = self.diagnostics("idle.clv", 0)
        self.assert_has(found, severity="warning", hint=None, **span(3, 19, 25))
        self.assertEqual(self.cleave("check idle.clv").err, f"warning: idle.clv:3:19: {found[0]['message']}\n")

    def test_errors_without_a_place(self) -> None:
        self.assert_has(self.diagnostics("none.clv", 2), file="none.clv", start=None, end=None,
                        message="none.clv: cannot read the program: No such file or directory")
        found = self.diagnostics("totals.clv --set P=1", 2)
        self.assert_has(found, severity="error", start=None)
        self.assertIn("no param named `P`", found[0]["message"])

    def test_a_name_that_is_not_utf8_still_gives_json(self) -> None:
        self.assertEqual(json.loads(self.cleave("check \udcff.clv --format json").out)["program"], "\ufffd.clv")

    def test_standard_input_stands_for_the_file(self) -> None:
        (self.folder / "jobs").mkdir()
        self.write("jobs/units.clv", "param P = 1")
        self.write("jobs/job.clv", "what was saved")
        self.assertEqual(self.diagnostics("jobs/job.clv --stdin", 0, 'import "units.clv"\n' + TOTALS), [])
        self.assert_has(self.diagnostics("jobs/new.clv --stdin", 2, "output o = rows"), file="jobs/new.clv")
        self.assert_has(self.diagnostics("-", 2, "output o = rows"), file="-", **span(1, 12, 16))

    def test_standard_input_may_be_a_socket_as_under_node(self) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            ours.sendall(TOTALS.encode())
            ours.shutdown(socket.SHUT_WR)
            self.assertEqual(self.finish(self.start("check -", stdin=theirs)), (0, "-: ok\n", ""))
