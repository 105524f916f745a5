"""Runs the manual's programs and sessions, and checks what it points to. docs/internals/testing.md has the rules."""

from __future__ import annotations

import itertools
import os
import re
import shutil
import subprocess
import textwrap
import unittest
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from support import BINARY, PATIENCE, CommandTest

PROJECT = Path(__file__).resolve().parents[2]
PAGES = sorted([PROJECT / "README.md", PROJECT / "CHANGELOG.md", *PROJECT.glob("docs/**/*.md"),
                *PROJECT.glob("examples/**/README.md")])
FENCE = re.compile(r"^( *)```([^\n]*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
INVENTED_ROWS = 24


class Block(NamedTuple):
    place: str
    language: str
    role: str
    name: str
    text: str


def blocks_of(page: Path) -> Iterator[Block]:
    """A fence opens with `LANGUAGE [ROLE[=NAME]]`."""
    text = page.read_text()
    for fence in FENCE.finditer(text):
        language, _, label = fence[2].partition(" ")
        role, _, name = label.partition("=")
        line = text.count("\n", 0, fence.start()) + 1
        yield Block(f"{page.relative_to(PROJECT)}:{line}", language, role, name, fence[3])


def prose_of(page: Path) -> str:
    return FENCE.sub("", page.read_text())


def programs() -> Iterator[tuple[Block, list[Block]]]:
    """Each program, and the blocks after it that show its inputs, outputs or plan."""
    for page in PAGES:
        blocks = list(blocks_of(page))
        for index, block in enumerate(blocks):
            if block.language == "clv" and block.role != "from":
                yield block, list(itertools.takewhile(lambda one: one.role in ("input", "output", "plan"),
                                                      blocks[index + 1:]))
            elif block.language == "cpp":
                for literal in re.findall(r'from_text\(R"\((.*?)\)"', block.text, re.DOTALL):
                    yield block._replace(text=textwrap.dedent(literal)), []


def declared(word: str, program: str) -> list[str]:
    return re.findall(rf"^{word} (\w+)", program, re.MULTILINE)


def invented_value(kind: str, number: int) -> str:
    """Values ascend, so a key is never repeated and a time is never late."""
    if array := re.fullmatch(r"(\w+)\[(\d+),? ?(.*)\]", kind):
        element = f"{array[1]}[{array[3]}]" if array[3] else array[1]
        return "[" + ",".join(invented_value(element, (number + at) % 7) for at in range(int(array[2]))) + "]"
    spellings = {"bool": "true" if number % 2 else "false", "i": str(number), "f": str(number * 37.1),
                 "str": f'"name {number}"', "time": f'"2025-01-01T00:{number:02}:00Z"', "duration": f'"{number}s"',
                 "decimal": f"{number}.5"}
    return spellings[kind.rstrip("2346")]


def invented_rows(program: str, name: str) -> Iterator[str]:
    declaration = re.findall(rf"input {name} {{(.*?)}}", program, re.DOTALL)[0]
    for param, value in re.findall(r"^param (\w+) = (\d+)$", program, re.MULTILINE):
        declaration = re.sub(rf"\b{param}\b", value, declaration)
    fields = re.findall(r"(`[^`]+`|\w+): (\w+(?:\[.*?\])?)", declaration)
    for row in range(INVENTED_ROWS):
        cells = (f'"{field.strip("`")}":{invented_value(kind, row + at)}' for at, (field, kind) in enumerate(fields))
        yield "{" + ",".join(cells) + "}\n"


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page: Path) -> list[str]:
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose_of(page)))
    return [target for target in targets if "://" not in target]


class ProgramTest(CommandTest):
    def succeed(self, line: str) -> str:
        outcome = self.cleave(line)
        self.assertEqual((outcome.status, outcome.err), (0, ""))
        return outcome.out

    def run_whole(self, job: Block, shown: list[Block]) -> None:
        program = job.text
        self.write("job.clv", program)
        given = {block.name: block for block in shown if block.role == "input"}
        self.assertLessEqual(set(given), set(declared("input", program)))
        options = f" --set {job.name}" if job.role == "set" else ""
        for name in declared("input", program):
            file = (self.write(f"{name}.{given[name].language}", given[name].text) if name in given
                    else self.write(f"{name}.jsonl", "".join(invented_rows(program, name))))
            options += f" --in {name}={file.name}"
        results = []
        outputs = declared("output", program)
        for way in ("--reference", "--shards 3"):
            self.succeed(f"run job.clv {way}{options}" + "".join(f" --out {name}=out-{name}.csv" for name in outputs))
            results.append({name: self.read(f"out-{name}.csv") for name in outputs})
        self.assertEqual(results[0], results[1])
        for name, rows in results[0].items():
            self.assertGreater(rows.count("\n"), 1, f"`{name}` has no rows; give the program an input block")
        for block in shown:
            if block.role == "output":
                self.assertEqual(results[0][block.name], block.text)
            elif block.role == "plan":
                self.assertIn(block.text, self.succeed("plan job.clv"))

    def check_fragment(self, fragment: str) -> None:
        streams = declared("input", fragment) + declared("let", fragment) or ["context = range i in 0..1"]
        self.write("job.clv", fragment + "".join(f"output {stream}\n" for stream in streams))
        self.assertEqual(self.succeed("check job.clv"), "job.clv: ok\n")

    def test_every_program_runs_and_gives_what_is_shown(self) -> None:
        found = list(programs())
        self.assertGreaterEqual(len(found), 15)
        for block, shown in found:
            with self.subTest(block.place):
                if declared("output", block.text):
                    self.run_whole(block, shown)
                else:
                    self.check_fragment(block.text)

    def replay(self, command: str, shown: str) -> None:
        printed = subprocess.run(re.sub(r"ROWS=\d+", "ROWS=2000", command), shell=True, cwd=self.folder, text=True,
                                 env={**os.environ, "PATH": f"{self.temporary}:{os.environ['PATH']}"}, timeout=PATIENCE,
                                 stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.assertEqual(printed.returncode != 0, "error: " in shown, printed.stdout)
        pattern = ".*".join(map(re.escape, shown.split("…")))
        self.assertTrue(re.fullmatch(pattern, printed.stdout, re.DOTALL), f"it printed:\n{printed.stdout}")

    def test_every_session_prints_what_it_shows(self) -> None:
        shutil.copy(PROJECT / "examples/data/flights.csv", self.folder)
        (self.temporary / "cleave").symlink_to(BINARY)
        used = set()
        for block in itertools.chain.from_iterable(map(blocks_of, PAGES)):
            if block.role == "file":
                self.write(block.name, block.text)
            elif block.language == "console":
                for step in re.split(r"^\$ ", block.text, flags=re.MULTILINE)[1:]:
                    command, _, shown = step.partition("\n")
                    used.update(re.findall(r"^cleave (\w+)", command))
                    with self.subTest(f"{block.place}: {command}"):
                        self.replay(command, shown)
        self.assertLessEqual({"schema", "run", "plan", "verify", "bench"}, used)

    def test_the_options_in_the_manual_are_those_of_the_commands(self) -> None:
        reference = (PROJECT / "docs/commands.md").read_text()
        known = {command: set(re.findall(r"--[a-z-]+", self.succeed(f"{command} --help")))
                 for command in re.findall(r"^\| \[`cleave (\w+)", reference, re.MULTILINE) if command != "worker"}
        self.assertIn("--shards", known["run"])
        self.assertEqual(set().union(*known.values()) - set(re.findall(r"--[a-z-]+", reference)), set())
        for page in PAGES:
            text = page.read_text().replace("\\\n", " ")
            for command, rest in re.findall(rf"\bcleave ({'|'.join(known)}) ([^`|#\n]*)", text):
                with self.subTest(f"{page.name}: cleave {command} {rest}"):
                    self.assertEqual(set(re.findall(r"--[a-z-]+", rest)) - known[command], set())


class ReferenceTest(unittest.TestCase):
    def test_every_link_and_anchor_resolves(self) -> None:
        for page in PAGES:
            for link in links_of(page):
                with self.subTest(f"{page.name}: {link}"):
                    path, _, anchor = link.partition("#")
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors_of(target))

    def test_the_indexes_list_every_page_and_example(self) -> None:
        for index, pattern in (("README.md", "docs/*.md"), ("docs/internals/README.md", "*.md"),
                               ("examples/README.md", "*.clv")):
            page = PROJECT / index
            files = {str(path.relative_to(page.parent)) for path in page.parent.glob(pattern) if path != page}
            self.assertEqual(files - set(links_of(page)), set(), index)

    def test_every_excerpt_is_in_its_file(self) -> None:
        excerpts = [block for page in PAGES for block in blocks_of(page) if block.role == "from"]
        self.assertTrue(excerpts)
        for block in excerpts:
            for paragraph in block.text.split("\n\n"):
                self.assertIn(paragraph, (PROJECT / block.name).read_text(), block.place)

    def test_every_source_file_that_is_named_exists(self) -> None:
        folders = "api|cli|cmake|docs|examples|include|planner|runtime|scripts|tests|transport"
        for page in PAGES:
            for path in re.findall(rf"`((?:{folders})/[a-z0-9_./-]+)[` ]", prose_of(page)):
                with self.subTest(f"{page.name}: {path}"):
                    self.assertTrue((PROJECT / path).exists())

    def test_the_places_to_extend_are_in_their_files(self) -> None:
        page = prose_of(PROJECT / "docs/internals/extending.md")
        rows = re.findall(r"^\| `(\S+\.(?:[ch]pp|h))` \| (`[^|]*`) \|", page, re.MULTILINE)
        self.assertGreater(len(rows), 20)
        for path, names in rows:
            for name in re.findall(r"`(\w+)", names):
                with self.subTest(f"{path}: {name}"):
                    self.assertTrue(re.search(rf"\b{name}\b", (PROJECT / path).read_text()))
