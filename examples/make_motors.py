"""Write the tutorial's tables, train.csv and test.csv, into the current folder.

The readings are synthetic: they are drawn at random around a typical reading for each condition of a motor.
"""

import csv
from pathlib import Path

import numpy as np

COLUMNS = ["current", "temperature", "vibration", "speed"]
TYPICAL = {
    "healthy": [4.0, 45.0, 1.5, 1480.0],
    "overloaded": [6.0, 65.0, 2.0, 1420.0],
    "worn-bearing": [4.3, 55.0, 4.0, 1470.0],
}
SPREAD = [0.5, 6.0, 0.6, 15.0]

random = np.random.default_rng(0)
for path, rows in [("train.csv", 120), ("test.csv", 30)]:
    with Path(path).open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow([*COLUMNS, "condition"])
        for condition in random.choice(list(TYPICAL), rows):
            table.writerow([*random.normal(TYPICAL[condition], SPREAD).round(1), condition])
