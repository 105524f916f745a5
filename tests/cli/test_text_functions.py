"""Parts, padding, rewriting, fixed digits and JSON in text, against Python's."""

import json
import random
import re
from decimal import ROUND_HALF_UP, Decimal
from itertools import product

from answers import AnswerTest

TEXTS = ["", "a", ",", "né,,b", "東京,a long part, with more than twelve bytes,é", "aaa"]


def spelt(value):
    """As `json` and `elements` give it."""
    if value is None or isinstance(value, str):
        return value
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


class TextFunctions(AnswerTest):
    def given(self, fields, rows):
        names = re.findall(r"(\w+):", fields)
        self.write("t.jsonl", "".join(json.dumps(dict(zip(names, row))) + "\n" for row in rows))
        return f'input t {{ {fields} }} from "t.jsonl"\noutput o = t | '

    def test_parts_places_and_padding_count_characters(self):
        def expected(text, other, n):
            parts, fill = text.split(other), (other * abs(n))[:max(abs(n) - len(text), 0)]
            return [parts[n] if 0 <= n < len(parts) else None, text.find(other) if other in text else None,
                    fill + text if n >= 0 else text + fill, text]

        rows = list(product(TEXTS, [",", "é", "aa", "é,,"], [-20, -2, 0, 1, 2, 3, 7]))
        self.answers(self.given("s: str, t: str, n: i64", rows) +
                     'select { a = split_part(s, t, n), b = find(s, t), c = pad(s, n, t), d = pad(s, n, "") }',
                     [expected(*row) for row in rows])

    def test_parts_and_substrings_of_every_length(self):
        chance = random.Random(1)
        texts = ["".join(chance.choices(letters, k=size))
                 for size in range(50) for letters in ("abc/", "abcdefghijklm/", "abcdefghijklmé/")]
        rows = [(text, n, chance.randrange(20)) for text in texts for n in range(0, len(text) + 2, 1 + len(text) // 16)]
        self.answers(self.given("s: str, n: i64, count: i64", rows) +
                     'select { a = split_part(s, "/", n), b = substr(s, n, count), same = substr(s, 0, len(s)) == s }',
                     [[(text.split("/")[n:] or [None])[0], text[n:n + count], True] for text, n, count in rows])

    def test_every_match_is_rewritten(self):
        rules = [(r"(\pL+),(x)?", r"<\2\1>"), ("", "-"), ("^a", r"\0\\"), (",*", "+"), (r"\B", "|")]
        program = self.given("s: str, regex: str, new: str", [("aa,é,,b", *rule) for rule in rules])
        self.answers(program + "select { r = replace_matches(s, regex, new) }",
                     [["<aa><é>,b"], ["-a-a-,-é-,-,-b-"], ["a\\a,é,,b"], ["+a+a+é+b+"], ["a|a,|é|,|,b"]])

    def test_numbers_get_their_digits(self):
        chance = random.Random(1)
        numbers = [0.0, 0.125, 2.5, 2.675, -0.001, 1e300, *(chance.uniform(-1000, 1000) for _ in range(50))]
        amounts = ["0.000", "-0.004", "-0.005", "0.445", "9.995", "-9223372036854775.808"]
        rows = [(x, chance.randrange(-999, 999), chance.choice(amounts), digits)
                for x in numbers for digits in (0, 1, 2, 3, 5)]
        self.answers(self.given("x: f64, n: i32, d: decimal(3), digits: i64", rows) +
                     "select { a = str(x, digits), b = str(n, digits), c = str(d, digits) }",
                     [[f"{x:.{digits}f}", f"{n:.{digits}f}",
                       format(Decimal(d).quantize(Decimal(1).scaleb(-digits), ROUND_HALF_UP) + 0, "f")]
                      for x, n, d, digits in rows])

    def test_a_path_reaches_a_value(self):
        value = {"a": {"b": [7, {"c": 'x"\né'}, None], "": 1}, "p.q": "flat", "p": {"q": 0, "r": 2**70},
                 "0": [True, 1.5]}
        found = {"": value, "a.b": value["a"]["b"], "a.b.1.c": 'x"\né', "a.b.2": None, "a.b.3": None, "a.b.-1": None,
                 "a.b.0.c": None, "a.": 1, "p.q": "flat", "p.r": 2**70, "0.0": True, "z.y": None}
        text = json.dumps(value, indent=1, ensure_ascii=False)
        self.answers(self.given("s: str, path: str", [(text, path) for path in found]) + "select { v = json(s, path) }",
                     [[spelt(part)] for part in found.values()])

    def test_elements_fill_many_batches(self):
        arrays = [[], None, [1, "a long text with a \\ in it", None, {"a": [1, 2]}], [*range(9000), None], [""]]
        rows = [(n, json.dumps(array)) for n, array in enumerate(arrays)] + [(9, None)]
        self.answers(self.given("n: i64, s: str?", rows) + "explode x in elements(s) | drop s",
                     [[n, spelt(x)] for n, array in enumerate(arrays) for x in array or []])

    def test_what_is_not_json_stops_the_run_unless_it_is_tried(self):
        program = self.given("s: str", [("[1]",), ("[1,]",), ("",), ('{"a": 1} x',), ('["\\x"]',), ("[2]",)])
        self.answers(program + 'select { v = try(json(s, "0")) }', [["1"], [None], [None], [None], [None], ["2"]])
        self.stops(program + 'select { v = json(s, "0") }', 'cannot read "[1,]" as JSON')
        self.stops(program + "explode x in elements(s)", 'cannot read "[1,]" as JSON')
        program = self.given("s: str", [("[1]",), ("{}",)])
        self.stops(program + "explode x in elements(s)", 'needs a JSON array, not "{}"')

    def test_a_bad_argument_is_refused_if_constant_and_else_stops_the_run(self):
        for call, kind, bad, message in [
                ('split_part("a", {}, 0)', "str", "", "the separator is empty"),
                ('pad("a", {}, " ")', "i64", -10001, "the width of `pad` must be from -10000 to 10000"),
                ("str(0.5, {})", "i64", 101, "the number of digits must be from 0 to 100"),
                ('replace_matches("a", "(a)", {})', "str", r"\2", "bad replacement"),
                ("str(time(0), {})", "str", "%Q", 'cannot write a time as "%Q"')]:
            program = self.given(f"x: {kind}", [(bad,)])
            self.stops(program + f"select {{ r = {call.format('x')} }}", message, "in the row")
            self.write("p.clv", program + f"select {{ r = {call.format(json.dumps(bad))} }}")
            status, _, err = self.cleave("check p.clv")
            self.assertEqual(status, 2, call)
            self.assertIn(message, err)
