"""The TextMate grammar knows the language's words, and colours one as a keyword only where the parser takes it so."""

from __future__ import annotations

import json
import re
from pathlib import Path

from support import CommandTest
from textmate import Grammar

PROJECT = Path(__file__).resolve().parents[2]
EXTENSION = PROJECT / "editors/vscode"
MANIFEST = json.loads((EXTENSION / "package.json").read_text())
RULES = json.loads((EXTENSION / MANIFEST["contributes"]["grammars"][0]["path"]).read_text())
GRAMMAR = Grammar(RULES)
KEYWORD = ("keyword.", "storage.", "constant.language.")
TOKEN = re.compile(r'#.*|"(?:[^"\\]|\\.)*"|`[^`]*`|\d\w*|(?P<word>\w+)')

# Each keyword has a § before it. The other words that are spelt like one are names.
MARKED = """§import "std/linalg"
§param size = 2 §param width = 1h
§process process §cluster cluster[size]
§input input { time: time, by: i64, desc: str?, `where`: decimal(2), order: i64, window: f64[2] }
  §at main §watermark time - 5m §from "input # | where.csv"  # | sort by
§extern cbrt(of: f64) -> f64 §from "libm.so.6"
§fn fn(on: i64) = §if on §not §in (1, 2) §and §true §or §false §then on §else 0
§kernel kernel(table: f64[2]) -> (next: f64) {
  §var while = 0 §var break = 0 §var every: f64[2]
  §while while < 2 { while += 1 §if while > 1 { §break } }
  while = 1
  break = while
  every[0] = 1
  §for range §in §reverse 0..2 { next += table[range] }
}
§pipeline pipeline(until: decimal(2), of: i64) =
  §where `where` > until | §take of §by by
§let let_ = input |
  §sort desc §desc, by | pipeline(1, 2) | §rank rank §on desc | §dense_rank full §on by
  | §scan
    §with { with = 0 } { with = with + 1 }
  | §scan §by by §with { loop = 0 } { loop = 1 } | §number number | §assert desc §is §not §null
§let table = §table [{ by = 1, group = 2 }]
§output output = let_ | §join table §on by §full | §select {
    group,
    desc
  } | §distinct
§output windows = input | §window time §every width §size 2h §by by { count = count() }
§output since = input | §window time §every width §since 1d { sum = sum(by) } | §rename { as = sum }
§output expired = input | §sort time | §scan §by by §with { at = 0 } { at = 1 } §until time + width §as from
§output matched = input | §lookup table §on by §else §drop | §drop desc | §within table §on by
  | §without table §on by | §rolling 2 { max = max(by) } | §stack 2 { by }
§output sent = §range range §in 0..4 | §broadcast cluster | §set { set = §self } | §send main §in §order §from from
  | §quorum 1 §of 2 §by range §when set > 0 | §explode explode §in 0..2 | §group §by range { group = count() }
§output tiles = input | §halo halo = window §by by §width 1 §wrap 4
§loop loop §in 0..2 §with next = table { §next next = next | §union table
  §emit emit = next
  §repeat §if next
}
§loop over §over input §by time §every width §with with = table { §next with = with }
"""


def keywords_in(text: str) -> list[re.Match[str]]:
    scopes = GRAMMAR.scopes(text)
    return [token for token in TOKEN.finditer(text) if token["word"] and scopes[token.start()].startswith(KEYWORD)]


def alternatives(rule: str, part: str, one: str) -> set[str]:
    """The words of the longest list in a pattern that has this one."""
    lists = [set(found.split("|")) for found in re.findall(r"\(([\w|]+)\)", RULES["repository"][rule][part])]
    return max((words for words in lists if one in words), key=len)


class Colouring(CommandTest):
    def choices(self, program: str) -> set[str]:
        """What the checker offers in place of a word that it does not know."""
        error = self.cleave("check -", program).err
        return set(re.findall(r"`(\w+)", error.partition("choose from")[2]))

    def test_it_lists_the_operators_types_and_functions_of_the_checker(self) -> None:
        operators = self.choices("output o = rows | qqqqqqqq")
        self.assertEqual(alternatives("step", "end", "where"), operators)
        self.assertEqual(alternatives("named-pipeline", "end", "where"), operators)
        self.assertEqual(alternatives("operand", "begin", "i64"), self.choices("input rows { x: qqqqqqqq }"))
        self.assertEqual(alternatives("call", "match", "mean"), self.choices("param P = qqqqqqqq(1)"))

    def test_it_knows_every_word_that_the_parser_asks_for(self) -> None:
        code = "".join(path.read_text() for path in (PROJECT / "planner/frontend").rglob("*.cpp"))
        words = set(re.findall(r'\b(?:accept|expect|begins|name_after|expression_after)\("(\w+)"', code))
        words |= set(re.findall(r'"(\w+)"', code.partition("auto reserved =")[2].partition(";")[0]))
        words |= self.choices("output o = rows | qqqqqqqq") | {"range", "table"}
        self.assertEqual(set(re.findall(r"§(\w+)", MARKED)), words)

    def test_words_are_keywords_only_where_they_stand(self) -> None:
        text = MARKED.replace("§", "")
        self.assertEqual(self.cleave("check -", text), (0, "-: ok\n", ""))
        starts = {token.start() for token in keywords_in(text)}
        coloured = "".join("§" * (at in starts) + letter for at, letter in enumerate(text))
        self.assertMultiLineEqual(coloured, MARKED)

    def test_no_keyword_of_an_example_is_missed(self) -> None:
        """A word in backticks is a name, so a keyword that was put in them would break the program."""
        examples = sorted((PROJECT / "examples").glob("*.clv"))
        self.assertGreater(len(examples), 10)
        for example in examples:
            with self.subTest(example.name):
                text = example.read_text()
                starts = {token.start() for token in keywords_in(text)}
                quoted = TOKEN.sub(lambda token: f"`{token[0]}`" if token["word"] and token.start() not in starts
                                   else token[0], text)
                self.assertNotEqual(quoted, text)
                self.assertEqual(self.cleave(f"check --stdin {example}", quoted).err, "")

    def test_literals_types_and_calls(self) -> None:
        text = 'fn half(time: time, x: f64?) = len("a\\n\\q#") + 0x1F * 2.5e-3 ?? seconds(90m) # "note"\n"open\n1'
        scopes = GRAMMAR.scopes(text)
        for part, scope in [
            ("half", "entity.name.function"), ("time:", ""), ("time,", "support.type"), ("f64", "support.type"),
            ("len", "support.function"), ('"a', "string.quoted.double"), ("\\n", "constant.character.escape"),
            ("\\q", "invalid.illegal.escape"), ('#"', "string.quoted.double"), ("1F", "constant.numeric"),
            ("-3", "constant.numeric"), ("??", "keyword.operator"), ("m)", "constant.numeric"),
            ("note", "comment.line.number-sign"), ("open", "string.quoted.double"),
        ]:
            self.assertEqual(scopes[text.index(part)].removesuffix(".cleave"), scope, part)
        self.assertEqual(scopes[-1], "constant.numeric.cleave")

    def test_the_extension_fits_the_command(self) -> None:
        parts = MANIFEST["contributes"]
        self.assertEqual(self.cleave("--version").out, f"cleave {MANIFEST['version']}\n")
        self.assertEqual(parts["grammars"][0]["scopeName"], RULES["scopeName"])
        settings = json.loads((EXTENSION / parts["languages"][0]["configuration"]).read_text())
        self.assertEqual(settings["comments"], {"lineComment": "#"})
        said = self.cleave("check --stdin a.clv", "\noutput o = rows").err.splitlines()[0]
        self.assertEqual(re.findall(parts["problemMatchers"][0]["pattern"]["regexp"], said),
                         [("a.clv", "2", "12", "no stream named `rows`")])
