"""The saved output of the benchmark, and the tables drawn from it."""

import json
from importlib.resources import files
from typing import Any

import pandas as pd

FILE = "speed.json"
Records = list[dict[str, Any]]


def load() -> tuple[dict[str, Any], Records]:
    """Return the run's command, versions and hardware, and its records."""
    saved = json.loads(files("varest.companion").joinpath(FILE).read_text())
    return saved["run"], saved["records"]


def ratios(records: Records) -> pd.DataFrame:
    """One row for each call, peer, design and n; `ratio` is the peer's time over ours."""
    frame = pd.DataFrame(
        {**record, "peer": peer["peer"], "peer_seconds": peer["seconds"], "target": peer["target"]}
        for record in records
        for peer in record["peers"]
    )
    return frame.assign(ratio=frame.peer_seconds / frame.seconds).drop(columns="peers")


def growth(records: Records) -> pd.DataFrame:
    """Each call at the run's largest n: its time, that over its time at n / 10, and its memory."""
    frame = pd.DataFrame(records).set_index(["n", "call", "design"])
    n = frame.index.get_level_values("n").max()
    largest = frame.loc[n, ["seconds", "memory"]]
    smaller = frame.seconds[frame.index.get_level_values("n") == n // 10].droplevel("n")
    return largest.assign(n=n, growth=largest.seconds / smaller.reindex(largest.index))
