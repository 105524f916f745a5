"""Arrays from the columns of wide tables, and rows from within a JSON object."""

from __future__ import annotations

import json

from support import CommandTest


class InputTest(CommandTest):
    def run_copy(self, fields: str, source: str) -> tuple[int, list[list[object]], str]:
        self.write("copy.clv", f"input rows {{ {fields} }}\noutput rows\n")
        status, out, err = self.cleave(f"run copy.clv --in {source} --out -?format=jsonl --reference")
        return status, [list(json.loads(line).values()) for line in out.splitlines()], err

    def assert_reads(self, fields: str, source: str, rows: list[list[object]]) -> None:
        self.assertEqual(self.run_copy(fields, source), (0, rows, ""))

    def assert_refused(self, fields: str, source: str, cause: str) -> None:
        status, _, err = self.run_copy(fields, source)
        self.assertNotEqual(status, 0)
        self.assertIn(cause, err)


class WideTables(InputTest):
    def save(self, header: str, rows: list[list[object]]) -> list[str]:
        self.write("t.csv", "".join(",".join("" if cell is None else str(cell) for cell in row) + "\n"
                                    for row in [header.split(","), *rows]))
        self.write("t.jsonl", "".join(json.dumps(dict(zip(header.split(","), row))) + "\n" for row in rows))
        return ["t.csv", "t.jsonl"]

    def test_numbered_columns_and_runs_are_elements(self) -> None:
        for header, fields, options, row in [
            ("x0,x1,x2,x3", "x: i64[4]", "", [[0, 1, 2, 3]]),
            ("X 03,id,x_01,x_02", "x: i64[3], id: i64", "", [[2, 3, 0], 1]),
            ("x[1][0],x[1][1],x[0][0],x[0][1]", "x: i64[2, 2]", "", [[[2, 3], [0, 1]]]),
            ("x0,x1,x2,x3", "x0: i64, x: i64[3]", "", [0, [1, 2, 3]]),
            ("x1_0,x1_1,x10,x11", "x1: i64[2]", "", [[0, 1]]),
            ("v2,jan,feb,mar", "v2: i64[3], feb: i64", "?v2=Jan..mar", [[1, 2, 3], 2]),
        ]:
            for name in self.save(header, [[0, 1, 2, 3]] * 9):
                with self.subTest(header=header, name=name):
                    self.assert_reads(fields, name + options, [row] * 9)

    def test_an_array_is_null_if_all_its_columns_are(self) -> None:
        for name in self.save("x1,k,x2", [[1, 0, 2]] * 5 + [[None, 1, None], [None, 2, 3], [4, 3, "?"], [5, 4, 6]]):
            _, rows, _ = self.run_copy("k: i64, x: i64[2]?", name + "?bad=skip")
            self.assertEqual(rows, [[0, [1, 2]]] * 5 + [[1, None], [4, [5, 6]]], name)

    def test_the_first_json_row_settles_a_run(self) -> None:
        self.write("t.jsonl", '{"a":1,"b":2,"c":3}\n{"c":6,"a":4,"z":0,"b":5}\n')
        self.assert_reads("x: i64[3]", "t.jsonl?x=a..c", [[[1, 2, 3]], [[4, 5, 6]]])

    def test_doubt_is_refused_with_its_cause(self) -> None:
        for header, options, cause in [
            ("x0,x1,x2,x3", "", '`x` has 3 elements, but its numbered columns, "x0" to "x3", are 4'),
            ("x1,x_1,x2,y", "", '"x1" and "x_1" could be the same element'),
            ("x1,x2,x4,y", "", "without a gap"),
            ("a,b,c,d", "?x=a..d", "spans 4 columns, but `x` has 3 elements"),
            ("a,b,c,d", "?x=c..a", "wrong way round"),
            ("a,b,c,d", "?x=a..e", "names the column `e`, which is not there"),
            ("a,b,c,d", "?y=a..c", "the input has no array `y`"),
        ]:
            for name in self.save(header, [[0, 1, 2, 3]]):
                with self.subTest(cause=cause, name=name):
                    self.assert_refused("x: i64[3]", name + options, cause)

    def test_schema_proposes_long_arrays_of_numbers(self) -> None:
        header = ",".join(["q1", "q2", *(f"pixel_{n}" for n in range(20))])
        for name in self.save(header, [[7, 8, 0.5, *range(19)]]):
            self.assertEqual(self.cleave(f"schema {name}").out.splitlines()[1:-1],
                             ["  q1: i64,", "  q2: i64,", '  pixel: f64[20],  # "pixel_0" to "pixel_19"'])


class RowsWithinJson(InputTest):
    def test_the_rows_are_the_array_at_the_path(self) -> None:
        for text, path, numbers in [
            ('{"a": [{"n": 0}], "d": {"x": "]}", "a": [{"n": 1},\n{"n": 2}], "y": 1e5}, "z": null}', "d.a", [1, 2]),
            ('{"d": {}, "d.\\u0061": [{"n": 1}]}', "d.a", [1]),
            ('[{"a": [{"n": 0}]}, {"a": [{"n": 1}]}]', "1.a", [1]),
            ('{"a": null}\n{"a": []}\n{"a": [{"n": 1}]}\n{"a": [{"n": 2}], "b": 0}\n', "a", [1, 2]),
            ('{"b": ' + "[" * 300000 + "]" * 300000 + ', "a": [{"n": 1}]}', "a", [1]),
        ]:
            with self.subTest(text[:40]):
                self.write("t.json", text)
                self.assert_reads("n: i64", f"t.json?rows={path}", [[n] for n in numbers])

    def test_faults_name_their_cause(self) -> None:
        for text, options, cause in [
            ('{"d": {"a": [{"n": 1}]}}', "", "add `rows=d.a`"),
            ('{"d": {"a": [{"n": 1}]}}', "?rows=d", "is no array; try `rows=d.a`"),
            ('{"d": {"a": [{"n": 1}]}}', "?rows=a", "has nothing at `a`"),
            ('{"a": [], "a": []}', "?rows=a", "is there twice"),
            ('{"a": [{"n": 1}],\n"b": 1', "?rows=a", "t.json:2: error: the JSON around the rows is not valid"),
            ('{"a":\n[{"n": 1},\n{"n": "x"}]}', "?rows=a", "t.json:3: error: field `n`"),
        ]:
            with self.subTest(cause):
                self.write("t.json", text)
                self.assert_refused("n: i64", "t.json" + options, cause)

    def test_schema_finds_the_rows(self) -> None:
        self.write("t.json", '{"links": [{"a": 1}], "data": {"orders": [{"user": {"age": 41}}]}}\n')
        self.assertIn('{\n  `user.age`: i64,\n} from "t.json?rows=data.orders"', self.cleave("schema t.json").out)
