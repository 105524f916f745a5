"""The part of Polars in scans.py: `polars_scans.py copy FILE OUTPUT`, or `polars_scans.py query SQL OUTPUT`."""

import sys

import polars as pl  # type: ignore[import]

if __name__ == "__main__":
    verb, subject, output = sys.argv[1:]
    if verb == "copy":
        pl.read_parquet(subject).write_parquet(output)
    else:
        pl.SQLContext().execute(subject).sink_csv(output, engine="streaming")
