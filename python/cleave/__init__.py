"""Runs Cleave's sharded, compiled jobs over data frames, arrays and files.

    tables = cleave.run("job.clv", {"readings": frame}, params={"LIMIT": 25}, shards=4)
    polars.DataFrame(tables["summary"])
"""

from . import _engine
from ._errors import BadCall, BadProgram, BadRow, Error, InternalFailure, JobWarning, RunFailure
from ._jobs import FaultOutcome, Plan, Results, plan, run
from ._program import Program
from ._table import Table

__version__ = _engine.version
__all__ = ["BadCall", "BadProgram", "BadRow", "Error", "FaultOutcome", "InternalFailure", "JobWarning", "Plan",
           "Program", "Results", "RunFailure", "Table", "plan", "run"]

# Tracebacks and pickles then have the public names.
for _name in __all__:
    globals()[_name].__module__ = __name__
