"""Time every public call beside its peers. A run without filters is saved for the book."""

from __future__ import annotations

import argparse
import json
import os
import platform
import re
import shlex
import shutil
import sys
import time
import warnings
from collections.abc import Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import varest
from benchmarks.clocks import R, best_times, forked_clock, import_times, python_clock
from benchmarks.contests import CONTESTS, DESIGNS, SIZES, Contest, sample
from varest.companion import speed

PACKAGES = ("numpy", "scipy", "statsmodels", "PyAstronomy")
IN_R = {peer.name for contest in CONTESTS for peer in contest.peers if peer.call is None}
SAVED = Path(__file__).parents[1] / "varest" / "companion" / speed.FILE


def measure(contest: Contest, design: str, n: int, r: R | None) -> Iterator[dict[str, Any]]:
    """Yield one record for each of our calls, with its peers' readings."""
    x, y = sample(design, n, contest.columns)
    peers = [p for p in contest.peers if n <= p.largest.get(design, 0) and (p.call or r)]
    clock = forked_clock if contest.slow and n >= 10**6 else python_clock
    clocks = {name: clock(partial(call, x, y)) for name, call in contest.calls.items()}
    for peer in peers:
        if peer.call:
            clocks[peer.name] = python_clock(partial(peer.call, x, y))
        elif r:
            r.load(x, y)
            clocks[peer.name] = r.clock(peer.name)
    seconds = best_times(clocks)
    # Peak memory, as a multiple of the input. Slow peers are spared the extra call.
    memory = {
        name: round(clocks[name].peak_bytes() / (x.nbytes + y.nbytes), 2)
        for name in clocks
        if name in contest.calls or seconds[name] < (5 if name in IN_R else 0.05)
    }

    def reading(name: str) -> dict[str, Any]:
        return {"seconds": float(f"{seconds[name]:.4g}"), "memory": memory.get(name)}

    rivals = [
        {"peer": peer.name, **reading(peer.name)}
        | {"target": peer.target if n in peer.target_sizes and design != "unsorted" else None}
        for peer in peers
    ]
    for name in contest.calls:
        yield {"call": name, "design": design, "n": n, **reading(name), "peers": rivals}


def describe(record: dict[str, Any]) -> str:
    line = "{call:42} {design:11} n={n:<8} {seconds:9.3g} s {memory:6.1f}x input".format(**record)
    for peer in record["peers"]:
        ratio = peer["seconds"] / record["seconds"]
        line += f" | {peer['peer']} {ratio:.3g}"
        if ratio < (peer["target"] or 0):
            line += f" MISSES {peer['target']:g}"
    return line


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    processor = model[1] if model else platform.processor()
    return f"{processor} ({platform.machine()}, {os.cpu_count()} cores), {platform.system()}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--calls", default="", metavar="REGEX", help="such as 'gsj|^msw'")
    parser.add_argument("--sizes", nargs="+", type=float, choices=SIZES, default=SIZES, metavar="N")
    parser.add_argument("--designs", nargs="+", choices=DESIGNS, default=DESIGNS)
    parser.add_argument("--save", action="store_true", help="replace these rows of the saved run")
    options = parser.parse_args()

    rscript = shutil.which("Rscript")
    r = R(rscript) if rscript else None
    if r is None:
        print("Rscript is not on PATH, so only the Python peers are timed.")
    print("Ratios are the peer's CPU time over ours: above 1, varest is faster.")
    warnings.simplefilter("ignore")  # the peers' own
    start, records = time.monotonic(), []
    for contest in CONTESTS:
        calls = {k: call for k, call in contest.calls.items() if re.search(options.calls, k)}
        for design in options.designs if calls else ():
            for n in map(int, options.sizes):
                if contest.columns <= n <= contest.largest.get(design, 0):
                    for record in measure(contest._replace(calls=calls), design, n, r):
                        print(describe(record), flush=True)
                        records.append(record)
    if not records:
        parser.error("no call is timed under these filters")

    versions = {"varest": varest.__version__, "Python": platform.python_version()}
    versions |= {name: version(name) for name in PACKAGES} | (r.versions if r else {})
    imports = import_times("varest", "numpy")
    run = {
        "command": f"{parser.prog} {shlex.join(sys.argv[1:])}".strip(),
        "minutes": round((time.monotonic() - start) / 60, 1),
        "hardware": hardware(),
        "versions": versions,
        "import_seconds": {name: round(seconds, 5) for name, seconds in imports.items()},
    }
    if len(options.sizes) > 1:
        print(speed.growth(records).dropna().to_string(float_format="{:.3g}".format))
    print(f"import varest takes {imports['varest'] / imports['numpy']:.2f} times import numpy")
    if options.save:
        saved = json.loads(SAVED.read_text())
        rows = {(row["call"], row["design"], row["n"]): row for row in saved["records"] + records}
        records = list(rows.values())
        run["command"] = f"{saved['run']['command']}; {run['command']}"
        run["minutes"] = round(run["minutes"] + saved["run"]["minutes"], 1)
    if options.save or not sys.argv[1:]:
        lines = ",\n".join(json.dumps(record) for record in records)  # one a line, for diffs
        SAVED.write_text(f'{{"run": {json.dumps(run)},\n"records": [\n{lines}\n]}}\n')
        print("Saved. To redraw the page: make refresh NOTEBOOKS=book/speed.ipynb")


if __name__ == "__main__":
    main()
