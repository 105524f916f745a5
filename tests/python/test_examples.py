"""The manual's page, the notebook and the example for pytest."""

import ast
import doctest
import inspect
import json
import os
import re
import subprocess
import sys
from pathlib import Path

from support import PATIENCE, PROJECT, PackageTest, cleave, require

require("matplotlib", "numpy", "pandas", "polars", "pyarrow", "pytest")

PAGE = PROJECT / "docs/python.md"


def run_cell(source: str, names: dict[str, object]) -> object:
    """As a kernel does. Returns the value of its last line."""
    cell = ast.parse(source)
    last = cell.body.pop().value if isinstance(cell.body[-1], ast.Expr) else ast.parse("None", mode="eval").body
    exec(compile(cell, "<cell>", "exec"), names)
    return eval(compile(ast.Expression(last), "<cell>", "eval"), names)


class Examples(PackageTest):
    def test_the_page_prints_what_it_shows(self) -> None:
        sessions = "\n".join(re.findall(r"^```pycon\n(.*?)^```", PAGE.read_text(), re.MULTILINE | re.DOTALL))
        report: list[str] = []
        outcome = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(
            doctest.DocTestParser().get_doctest(sessions, {}, PAGE.name, None, 0), out=report.append)
        self.assertEqual("".join(report), "")
        self.assertGreater(outcome.attempted, 10)

    def test_the_page_names_every_keyword_and_class(self) -> None:
        words = set(re.findall(r"`(?:cleave\.)?(\w+)", PAGE.read_text()))
        self.assertEqual({*inspect.signature(cleave.run).parameters, *cleave.__all__} - words, set())

    def test_the_notebook_finds_each_model_and_draws(self) -> None:
        os.environ |= {"MPLBACKEND": "agg"}
        notebook = json.loads((PROJECT / "examples/notebook.ipynb").read_text())
        names: dict[str, object] = {}
        shown = [run_cell("".join(cell["source"]), names) for cell in notebook["cells"] if cell["cell_type"] == "code"]
        table, = (value for value in shown if isinstance(value, cleave.Table))
        plan, = (value for value in shown if isinstance(value, cleave.Plan))
        self.assertIn("<td>cafe</td>", table._repr_html_())
        self.assertIn("<svg", plan._repr_svg_())
        models = table.to_dict()
        self.assertEqual(models["shop"], sorted(names["SHOPS"]))
        for shop, base, slope in zip(models["shop"], models["base"], models["slope"]):
            self.assertAlmostEqual(base, names["SHOPS"][shop][0], delta=1)
            self.assertAlmostEqual(slope, names["SHOPS"][shop][1], delta=0.1)
        self.assertEqual(len(names["axes"].lines), 3)
        names["axes"].figure.savefig("plot.png", dpi=30)
        self.assertTrue(Path("plot.png").read_bytes().startswith(b"\x89PNG"))

    def test_a_pytest_runs_across_nodes(self) -> None:
        done = subprocess.run([sys.executable, "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", "--basetemp=tmp",
                               PROJECT / "examples/testing/test_store.py"], capture_output=True, text=True,
                              timeout=PATIENCE)
        self.assertEqual(done.returncode, 0, done.stdout)
        self.assertIn("1 passed", done.stdout)
