"""Write train.csv and test.csv into the current folder: 13 synthetic readings of a pump, and its condition.

The test table has a condition that training lacks, a row with gaps, and a row with a far reading.
"""

import csv
from pathlib import Path

import numpy as np

COLUMNS = [f"band_{number}" for number in range(1, 14)]
KNOWN, NEW = ["healthy", "cavitating", "misaligned"], "leaking"

random = np.random.default_rng(0)
# Each band sets the conditions only a little apart, so the classifier needs them all.
levels = random.permuted(np.tile([44, 48, 52, 56], (len(COLUMNS), 1)), axis=1)
typical = dict(zip([*KNOWN, NEW], levels.T, strict=True))


def rows(conditions: list[str]) -> list[list[object]]:
    return [[*random.normal(typical[condition], 5).round(1), condition] for condition in conditions]


train, test = rows(KNOWN * 32), rows([*KNOWN, NEW] * 6)
test[0][2] = test[0][7] = ""
test[1][4] = 9999
for path, table in [("train.csv", train), ("test.csv", test)]:
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows([[*COLUMNS, "condition"], *table])
