"""Kill the server or a worker, or fill the disk, at seeded moments of each kind of write. Nothing may be lost."""

import argparse
import random
import shutil
import statistics
import tempfile
import time
from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.data import WORK
from tests.support.faults import RIGS
from tests.support.faults.operations import OPERATIONS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--moments", type=int, default=100, help="in all, shared among the operations")
    parser.add_argument("--only", choices=OPERATIONS, nargs="+", default=list(OPERATIONS))
    parser.add_argument("--rows", type=int, default=50_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--fill", type=Path, metavar="DIR", help="instead of killing, fill this small file system")
    flags = parser.parse_args()
    if flags.fill and shutil.disk_usage(flags.fill).total > 1 << 30:
        parser.error("--fill takes a file system of its own, of at most 1 GB, such as a tmpfs.")
    draw, total = random.Random(flags.seed), Counter[str]()
    WORK.mkdir(exist_ok=True)
    for index, name in enumerate(flags.only):
        with (
            tempfile.TemporaryDirectory(prefix="faults-", dir=WORK) as source,
            tempfile.TemporaryDirectory(prefix="faults-", dir=flags.fill or WORK) as disk,
            closing(RIGS[name](Path(source), Path(disk, "workspace"), flags.rows)) as rig,
        ):
            operation = OPERATIONS[name]
            seconds, tally = statistics.median(rig.rehearse(operation) for _ in range(3)), Counter[str]()
            for turn, _ in enumerate(range(index, flags.moments, len(flags.only)), index):
                wait = partial(time.sleep, seconds * draw.random())
                victim = ("server", "worker")[turn % 2]
                tally.update(rig.fill(operation, wait) if flags.fill else rig.kill(operation, victim, wait))
        print(f"{name:13}", _describe(tally), flush=True)
        total.update(tally)
    print(f"{'in all':13}", _describe(total), "- nothing was lost, and nothing stayed behind.")


def _describe(tally: Counter[str]) -> str:
    return ", ".join(f"{count} {what}" for what, count in sorted(tally.items()))


if __name__ == "__main__":
    main()
