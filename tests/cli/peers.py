"""pyarrow, Polars and DuckDB, as independent readers and writers. CLEAVE_PEERS names a conda prefix that has them."""

from __future__ import annotations

import json
import os
import subprocess
import textwrap
import unittest
from pathlib import Path
from typing import Any

from support import PATIENCE, CommandTest

PROGRAMS = Path(os.environ.get("CLEAVE_PEERS", Path(__file__).parents[2] / "build/peers")).resolve() / "bin"
PRELUDE = """import datetime, decimal, json, sys
import pyarrow as pa, pyarrow.parquet as pq
"""


def require_peers() -> None:
    if not ((PROGRAMS / "python").exists() and (PROGRAMS / "duckdb").exists()):
        raise unittest.SkipTest("pyarrow, Polars and DuckDB are not installed where CLEAVE_PEERS says")


class PeerTest(CommandTest):
    """The peers run in the test's folder, on one thread. Each start takes about half a second."""

    @classmethod
    def setUpClass(cls) -> None:
        require_peers()
        super().setUpClass()

    def python(self, script: str, *arguments: object) -> Any:
        """Runs a script after PRELUDE. Gives the JSON that it prints, if any."""
        return self.peer("python", "-I", "-c", PRELUDE + textwrap.dedent(script), *arguments)

    def duckdb(self, sql: str) -> Any:
        """Gives the rows of the statement that has any, as dictionaries."""
        return self.peer("duckdb", "-no-init", "-bail", "-json", "-c",
                         f"set threads = 1; set autoinstall_known_extensions = false; {sql}")

    def peer(self, name: str, *arguments: object) -> Any:
        done = subprocess.run([PROGRAMS / name, *map(str, arguments)], cwd=self.folder, capture_output=True, text=True,
                              env={**os.environ, "POLARS_MAX_THREADS": "1", "OMP_NUM_THREADS": "1"}, timeout=PATIENCE)
        self.assertEqual(done.returncode, 0, done.stderr)
        return json.loads(done.stdout or "null")
