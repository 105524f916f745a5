"""What the tests of the Python package share. They run on the Python of CLEAVE_PEERS, with build/python on its path."""

import contextlib
import importlib.util
import os
import subprocess
import sys
import tempfile
import textwrap
import unittest
from pathlib import Path

os.environ |= {"POLARS_MAX_THREADS": "1", "OMP_NUM_THREADS": "1"}

PROJECT = Path(__file__).resolve().parents[2]
PATIENCE = 120
SUMMARY = """param LIMIT = 30.0
input readings { station: str, temp: f64? }
let known = readings | where temp is not null
output hot = known | where temp > LIMIT
output summary = known | group by station { n = count(), peak = max(temp) }
"""
READINGS = {"station": ["a", "b", "a", "b"], "temp": [31.5, None, 2.0, 26.0]}


def require(*modules: str) -> None:
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise unittest.SkipTest(f"the Python of CLEAVE_PEERS lacks {module}")


require("cleave", "nanobind")

import cleave  # noqa: E402


class PackageTest(unittest.TestCase):
    """Each test runs in a folder of its own, which has summary.clv."""

    def setUp(self) -> None:
        self.enterContext(contextlib.chdir(self.enterContext(tempfile.TemporaryDirectory())))
        Path("summary.clv").write_text(SUMMARY)

    def refusal(self, kind: type[Exception], *arguments: object, **options: object) -> str:
        with self.assertRaises(kind) as caught:
            cleave.run(*arguments, **options)
        self.assertIsInstance(caught.exception, cleave.Error)
        return str(caught.exception)

    def start_python(self, script: str) -> subprocess.Popen[str]:
        process = subprocess.Popen([sys.executable, "-B", "-c", textwrap.dedent(script)], text=True,
                                   stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True)
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def python(self, script: str) -> str:
        """What a new interpreter prints. It must succeed, and be silent on standard error."""
        process = self.start_python(script)
        out, err = process.communicate(timeout=PATIENCE)
        self.assertEqual((process.returncode, err), (0, ""))
        return out
