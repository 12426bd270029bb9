"""Times the table reader and the CSV writer against pandas: python tests/benchmarks/tables.py"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from equifinal import read_table, write_csv


def seconds(job, *arguments, repeats=1):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job(*arguments)
        times.append(time.perf_counter() - start)
    return min(times)


def read(path):
    table = read_table(path)
    return [table.times(name) if name == "date" else table.numbers(name) for name in table.columns]


def pandas_read(path):
    return pd.read_csv(path, parse_dates=["date"])


def pandas_write(path, columns):
    pd.DataFrame(columns).to_csv(path, index=False)


def compare(job, ours, theirs):
    print(f"{job:<42}{ours:8.3f} s   pandas {theirs:7.3f} s   {theirs / ours:5.2f} times as fast")


def main(path):
    random = np.random.default_rng(1)
    for rows, unit in [(3_653, "D"), (100_000, "h"), (1_000_000, "h")]:
        dates = np.datetime64("1950-01-01", unit) + np.arange(rows)
        write_csv(path, {"date": dates} | {n: random.gamma(2, size=rows).round(4) for n in "PEQ"})
        repeats = 5 if rows < 1_000_000 else 1
        times = [seconds(job, path, repeats=repeats) for job in (read, pandas_read)]
        compare(f"read {rows:,} rows, dates and 3 numbers", *times)
    for rows in (100_000, 1_000_000):
        columns = {name: random.normal(size=rows) for name in "abcdefgh"}
        times = [seconds(job, path, columns) for job in (write_csv, pandas_write)]
        compare(f"write {rows:,} rows of 8 floats", *times)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder) / "table.csv")
