"""Decimals and the statistical aggregates, compiled and in the reference, against Python's exact fractions."""

from __future__ import annotations

import csv
import io
import json
import math
import random
import statistics
from collections.abc import Callable, Sequence
from fractions import Fraction

from support import CommandTest

LOWEST, HIGHEST = -2**63, 2**63 - 1


def spelt(units: int, scale: int) -> str:
    """Empty, as a null is, if it overflows."""
    whole, fraction = divmod(abs(units), 10**scale)
    text = f"{'-' * (units < 0)}{whole}" + f".{fraction:0{scale}}" * (scale > 0)
    return text if LOWEST <= units <= HIGHEST else ""


def rounded(x: Fraction, scale: int) -> str:
    size = math.floor(abs(x) * 10**scale + Fraction(1, 2))
    return spelt(-size if x < 0 else size, scale)


def any_units(chance: random.Random) -> int:
    if chance.random() < 0.1:
        return chance.choice([LOWEST, HIGHEST, -HIGHEST, 0, 5, -5, 50, -150, 2**53 + 1])
    return chance.randrange(-10**(digits := chance.randrange(1, 19)), 10**digits) // 5 * 5


class Decimals(CommandTest):
    def rows_of(self, program: str, source: str) -> list[list[str]]:
        self.write("job.clv", program)
        reference = self.cleave(f"run job.clv --in {source} --reference")
        self.assertEqual((reference.status, reference.err), (0, ""))
        self.assertEqual(self.cleave(f"run job.clv --in {source} --shards 3").out, reference.out)
        return list(csv.reader(io.StringIO(reference.out)))[1:]

    def table(self, header: str, rows: Sequence[Sequence[object]]) -> str:
        return self.write("rows.csv", "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n").name

    def test_an_overflow_does_not_speak_of_integers(self) -> None:
        self.write("job.clv", "input rows { x: decimal(18) } output o = rows | set { y = x + x }")
        status, _, err = self.cleave(f"run job.clv --in {self.table('x', [[9]])} --reference")
        self.assertEqual(status, 1)
        self.assertIn("error: overflow: the result does not fit its type, in the row at rows.csv:2", err)
        self.assertIn("a decimal of smaller scale", err)

    def test_each_operation_is_exact_or_overflows(self) -> None:
        def fits(a: Fraction) -> bool:
            return rounded(a, 5) != ""

        cases: dict[str, Callable[[Fraction, Fraction], object]] = {
            "a + b": lambda a, b: rounded(a + b, 5) * fits(a),
            "b - a": lambda a, b: rounded(b - a, 5) * fits(a),
            "a * b": lambda a, b: rounded(a * b, 7),
            "-a": lambda a, b: rounded(-a, 2),
            "abs(b)": lambda a, b: rounded(abs(b), 5),
            "a * (0.1 + 0.20)": lambda a, b: rounded(a * 3 / 10, 4),
            "a // b": lambda a, b: a // b if b and fits(a) else "",
            "a % b": lambda a, b: rounded(a % b, 5) if b and fits(a) else "",
            "max(a, b)": lambda a, b: rounded(max(a, b), 5) * fits(a),
            "a < b": lambda a, b: a < b,
            "b >= a": lambda a, b: b >= a,
            "a == b": lambda a, b: a == b,
            "i64(a) == a": lambda a, b: a.denominator == 1,
            "a > 0.049999": lambda a, b: a > Fraction("0.049999"),
            "b < 9223372036854775807": lambda a, b: True,
            "floor(b)": lambda a, b: math.floor(b),
            "ceil(b)": lambda a, b: math.ceil(b),
            "i64(b)": lambda a, b: math.trunc(b),
            "round(a)": lambda a, b: rounded(a, 0),
            "round(a, 1)": lambda a, b: rounded(a, 1),
            "round(a, -1)": lambda a, b: int(rounded(a / 10, 0)) * 10,
            "decimal(a, 4)": lambda a, b: rounded(a, 4),
            "decimal(str(b), 4)": lambda a, b: rounded(b, 4),
            "f64(b)": lambda a, b: float(b),
            "decimal(f64(a), 1)": lambda a, b: rounded(Fraction(float(a)), 1),
            "decimal(f64(b), 5)": lambda a, b: rounded(Fraction(float(b)), 5),
            "if a > 0 then a else 0.5": lambda a, b: rounded(a if a > 0 else Fraction(1, 2), 2),
            "sum(([a, 1] * [0.5, 2])[i] for i in 0..2)": lambda a, b: rounded(a / 2 + 2, 3) * (rounded(a / 2, 3) != ""),
        }
        chance = random.Random(1)
        pairs = [(any_units(chance), any_units(chance)) for _ in range(300)]
        pairs += [(units, units * 1000 + near) for units in (7, -HIGHEST // 1000 + 1) for near in (-1, 0, 1)]
        items = ", ".join(f"r{number} = try({text})" for number, text in enumerate(cases))
        rows = self.rows_of(f"input rows {{ a: decimal(2), b: decimal(5) }}\noutput o = rows | select {{ {items} }}",
                            self.table("a,b", [(spelt(a, 2), spelt(b, 5)) for a, b in pairs]))
        self.assertEqual(len(rows), len(pairs))
        for (a, b), row in zip(pairs, rows):
            for (text, rule), cell in zip(cases.items(), row):
                wanted = str(rule(Fraction(a, 100), Fraction(b, 10**5))).lower()
                self.assertEqual(cell, wanted, f"{text} of {a} and {b}")

    def test_every_reader_takes_the_same_spellings(self) -> None:
        chance = random.Random(2)
        for scale in 0, 2, 7, 18:
            texts = [spelt(any_units(chance) // 10**chance.choice([0, 4, 4, 4]), scale) for _ in range(200)]
            for place in range(100, 200, 3):
                texts[place] = "".join(chance.choices("00159.-e", k=chance.randrange(1, 5)))
            texts += [".-5", "-.50", "1.", "+1e2", "1e-999999999999999999999", "0.1000000000000000000001", "nan"]
            wanted = []
            for text in texts:
                try:
                    units = Fraction(text if len(text) < 23 else "1/3") * 10**scale
                except ValueError:
                    continue
                if units.denominator == 1 and spelt(int(units), scale):
                    wanted.append([spelt(int(units), scale)])
            program = f"input rows {{ x: decimal({scale}) }}\noutput o = rows"
            self.write("commas.csv", "x\n" + "".join(text.replace(".", ",") + "\n" for text in texts))
            self.write("rows.jsonl", "".join(f'{{"x":{text if self.is_json(text) else json.dumps(text)}}}\n'
                                             for text in texts))
            self.write("job.clv", program)
            self.table("x", [[text] for text in texts])
            for source in "rows.csv?", "commas.csv?sep=;&decimal=,&", "rows.jsonl?":
                out = self.cleave(f"run job.clv --in {source}bad=skip --shards 1").out
                self.assertEqual([[line] for line in out.splitlines()[1:]], wanted, f"{source} at scale {scale}")

    @staticmethod
    def is_json(text: str) -> bool:
        try:
            return json.loads(text) is not None
        except ValueError:
            return False

    def test_aggregates_are_rounded_once(self) -> None:
        chance = random.Random(3)
        data = [(row % 4, chance.randrange(-10**9, 10**9) * 10**(row % 4 * 2), chance.gauss(1e9, 1),
                 chance.choice(["", "b", "a", "a text that is not short"])) for row in range(402)]
        rows = self.rows_of("""
            input rows { k: i64, p: decimal(3), x: f64, s: str? }
            output o = rows | group by k {
              total = sum(p), slots = bins(1, 0, p)[0], middle = median(p), mx = median(x), spread = variance(p),
              each = variance([x, 2 * x])[1], cov = covariance(p, x), line = correlation(p, -3 * p),
              flat = correlation(x, k), all = concat(s, "; "), r = correlation(x, p),
            }""", self.table("k,p,x,s", [(k, spelt(p, 3), x, s) for k, p, x, s in data]))
        self.assertEqual(len(rows), 4)
        for key, row in enumerate(rows):
            ps, xs = ([Fraction(one[at]) / unit for one in data if one[0] == key] for at, unit in ((1, 1000), (2, 1)))
            mean_p, mean_x = statistics.mean(ps), statistics.mean(xs)
            shared = sum((p - mean_p) * (x - mean_x) for p, x in zip(ps, xs)) / (len(ps) - 1)
            floats = statistics.median(ps), statistics.median(xs), statistics.variance(ps), 4 * statistics.variance(xs)
            self.assertEqual(row[:-1], [str(key), *[rounded(Fraction(sum(ps)), 3)] * 2,
                                        *(str(float(one)) for one in (*floats, shared, -1)), "",
                                        "; ".join(s for k, _, _, s in data if k == key and s)])
            self.assertAlmostEqual(float(row[-1]), shared / math.sqrt(floats[2] * floats[3] / 4), 15)

    def test_a_param_keeps_its_scale(self) -> None:
        self.write("job.clv", "param RATE = decimal(0.15, 2)\noutput o = range n in 3..4 | select { x = n * RATE }")
        self.assertEqual(self.cleave("run job.clv --reference --set RATE=.2").out, "x\n0.60\n")
        self.assertIn('cannot read "0.125" as decimal(2)', self.cleave("run job.clv --set RATE=0.125").err)
