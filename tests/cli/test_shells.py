"""Completion, by pressing Tab in real shells, and the manual page."""

from __future__ import annotations

import os
import pty
import re
import select
import shutil
import subprocess
from pathlib import Path

from support import BINARY, PATIENCE, CommandTest

JOB = """import "units.clv"
cluster workers[2]
input orders { n: i64 } input prices { n: i64 } input `x $(touch struck)` { n: i64 }
let large = orders | where mistyped
output result = large
"""
HOSTILE = "odd $(touch struck) 'a;b'"

# What is typed, with its Tabs, and the words that the shell then passes to the command.
TYPED = [
    ("ver\tjob.\t--cras\t3", ["verify", "job.clv", "--crashes", "3"]),
    ("plan job.clv --format j\t--after push-f\t", ["plan", "job.clv", "--format", "json", "--after", "push-filters"]),
    ("plan job.clv --format=s\t--disable fuse,ti\t", ["plan", "job.clv", "--format=svg", "--disable", "fuse,tile"]),
    ("run job.clv --set LI\t5 --shards w\t2", ["run", "job.clv", "--set", "LIMIT=5", "--shards", "workers=2"]),
    ("run job.clv --in or\tro\t--in=pr\tro\t", ["run", "job.clv", "--in", "orders=rows.csv", "--in=prices=rows.csv"]),
    ("run totals.clv --in ro\t--spill j\t-", ["run", "totals.clv", "--in", "rows.csv", "--spill", "jobs/-"]),
    ("run od\t--out la\to", ["run", f"{HOSTILE}.clv", "--out", "large=o"]),
    ("run job.clv --in orders=d\t", ["run", "job.clv", "--in", f"orders=data {HOSTILE}.csv"]),
    ("run job.clv --in 'orders=ro\t", ["run", "job.clv", "--in", "orders=rows.csv"]),
    ("run job.clv --in x\tf", ["run", "job.clv", "--in", "x $(touch struck)=f"]),
    ("run jobs/my\\ j\t", ["run", "jobs/my job.clv"]),
    ("completion z\t", ["completion", "zsh"]),
]


class Completion(CommandTest):
    def setUp(self) -> None:
        super().setUp()
        (self.folder / "jobs").mkdir()
        for name in ("job.clv", "jobs/my job.clv", f"{HOSTILE}.clv"):
            self.write(name, JOB)
        self.write("units.clv", "param LIMIT = 1")
        self.write("job.txt", "")
        self.write(f"data {HOSTILE}.csv", "")

    def offered(self, line: str) -> list[str]:
        done = subprocess.run([BINARY, "__complete", line], cwd=self.folder, capture_output=True, text=True,
                              timeout=PATIENCE, check=True)
        kind, _, *words = done.stdout.splitlines()
        return [word.partition("\t")[0] for word in words] if kind == "words" else [f"<{kind}>"]

    def test_commands_and_options_are_those_of_the_help(self) -> None:
        commands = re.findall(r"^  ([a-z]+)  ", self.cleave("--help").out, re.MULTILINE)
        self.assertEqual(self.offered("cleave "), commands)
        for command in ("", *commands):
            options = re.findall(r"^  (?:-h,)?(--[a-z-]+)", self.cleave(f"{command} --help").out, re.MULTILINE)
            self.assertEqual(self.offered(f"cleave {command} --"), options)

    def test_values(self) -> None:
        os.mkfifo(self.folder / "pipe.clv")
        self.write("broken.clv", "input rows {")
        for line, offered in [
            ("run --threads 2 --resume ", ["<programs>"]),
            ("run job.clv --launcher s", ["ssh", "slurm"]),
            ("run job.clv --upgrade=", ["drop"]),
            ("run job.clv --threads ", []),
            ("run job.clv --none=", []),
            ("run job.clv --ssh ", ["<commands>"]),
            ("run 'job'.\"clv\" \\\n --out ", ["large=", "result="]),
            ("verify job.clv --expect r", ["result="]),
            ("run job.clv --in ./", ["<files>"]),
            ("run none.clv --set ", []),
            ("run pipe.clv --set ", []),
            ("run broken.clv --in ", ["<files>"]),
            ("state ", ["<folders>"]),
            ("schema ", ["<files>"]),
            ("nothing ", []),
        ]:
            with self.subTest(line):
                self.assertEqual(self.offered(f"cleave {line}"), offered)

    def press_keys(self, shell: list[str], setup: str) -> None:
        """`setup` loads the script, and makes `cleave` a function that writes down its words."""
        if shutil.which(shell[0]) is None:
            self.skipTest(f"{shell[0]} is not installed")
        variables = {"PATH": f"{Path(BINARY).parent}:{os.environ['PATH']}", "HOME": str(self.temporary),
                     "TERM": "vt100", "LC_ALL": "C.UTF-8"}
        terminal, other_end = pty.openpty()
        self.addCleanup(os.close, terminal)
        process = subprocess.Popen(["setsid", "--ctty", *shell], cwd=self.folder, env=variables, stdin=other_end,
                                   stdout=other_end, stderr=other_end)
        os.close(other_end)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)

        def words_after(keys: str) -> list[str]:
            os.write(terminal, f"{keys}\n".encode())
            shown = b""
            while b"\2" not in shown:
                self.assertTrue(select.select([terminal], [], [], PATIENCE)[0], shown)
                shown += os.read(terminal, 4096)
            return re.findall("\1([^\1\2]*)", shown.decode())

        self.assertEqual(words_after(f"{setup}; cleave ready"), ["ready"])
        for keys, words in TYPED:
            with self.subTest(keys):
                self.assertEqual(words_after(f"cleave {keys}"), words)
        self.assertFalse((self.folder / "struck").exists())

    def test_bash(self) -> None:
        self.press_keys(["bash", "--norc"],
                        r"""source <(cleave completion bash); cleave() { printf '\1%s' "$@"; printf '\2'; }""")

    def test_zsh(self) -> None:
        self.press_keys(["zsh", "--no-rcs"], "autoload compinit; compinit -D -u; source <(cleave completion zsh); "
                        r"""cleave() { printf '\1%s' "$@"; printf '\2'; }""")

    def test_fish(self) -> None:
        self.press_keys(["fish", "--no-config"],
                        r"cleave completion fish | source; function cleave; printf '\1%s' $argv; printf '\2'; end")


class ManualPage(CommandTest):
    def test_it_is_sound_and_has_every_option_and_example(self) -> None:
        if shutil.which("mandoc") is None:
            self.skipTest("mandoc is not installed")
        page = self.cleave("manual").out
        lint = subprocess.run(["mandoc", "-Tlint", "-Wwarning"], input=page, capture_output=True, text=True)
        self.assertEqual((lint.returncode, lint.stdout), (0, ""))
        shown = subprocess.run(["mandoc", "-Tutf8"], input=page, capture_output=True, text=True, check=True).stdout
        sections = re.split(r"^   cleave (\w+)\n", re.sub(".\b", "", shown), flags=re.MULTILINE)
        described = dict(zip(sections[1::2], sections[2::2]))
        self.assertEqual(list(described), re.findall(r"^  ([a-z]+)  ", self.cleave("--help").out, re.MULTILINE))
        for command, section in described.items():
            for line in re.findall(r"^  (--.*|cleave .*)", self.cleave(f"{command} --help").out, re.MULTILINE):
                self.assertIn(" ".join(line.replace("`", "").split()), " ".join(section.split()))
