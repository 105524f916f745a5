"""Usage: numpy_kmeans.py POINTS.csv K ROUNDS

What examples/kmeans.clv computes, in NumPy. Prints the groups, the time spent after loading, and the BLAS, as JSON.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np


def main(source: str, groups: int, rounds: int) -> None:
    points = np.loadtxt(source, delimiter=",", ndmin=2)
    loaded = time.perf_counter()
    centers = points[:groups]
    # The pass after the last round gives the groups.
    for _ in range(rounds + 1):
        # A point's own square is the same for every center, so one matrix product ranks the distances.
        scores = points @ (-2 * centers.T)
        scores += (centers * centers).sum(axis=1)
        slots = scores.argmin(axis=1)
        sizes = np.bincount(slots, minlength=groups)
        centers = np.stack([points[slots == slot].sum(axis=0) / max(sizes[slot], 1) for slot in range(groups)])
    json.dump({"iterating_seconds": time.perf_counter() - loaded, "version": np.__version__,
               "blas": "OpenBLAS" if "openblas" in Path("/proc/self/maps").read_text() else "no OpenBLAS",
               "sizes": sizes.tolist(), "centers": centers.tolist()}, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))
