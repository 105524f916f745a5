"""Uses the installed Python package, in an environment that has nothing else, for scripts/test-package."""

from pathlib import Path

import cleave
from cleave._request import own_command

for hints in ("py.typed", "_engine.pyi"):
    assert Path(cleave.__file__).with_name(hints).exists(), hints
program = cleave.Program('import "std/signal"  input rows { a: f64[2] }  output o = rows | select { b = sorted(a) }')
print(cleave.__version__, own_command(), *cleave.run(program, {"rows": {"a": [[2, 1]]}})["o"].to_dict()["b"])
