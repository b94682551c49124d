"""A long run of the fuzzer in tests/support/fuzz/: python -m benchmarks.fuzz --cases N --seed S"""

import argparse
import math
import resource
import sys
from functools import partial

from tests.support.fuzz import TARGETS, run, time_cap

CASE_SECONDS = 10
MEMORY_BYTES = 2 << 30  # Of address space, for each process. An import of the widest table maps 1.6 GB.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1000, help="for each target")
    parser.add_argument("--seconds", type=float, default=math.inf, help="for each target, at most")
    parser.add_argument("--seed", type=int, default=0, help="of the first case")
    parser.add_argument("--only", choices=TARGETS, nargs="+", default=list(TARGETS))
    options, failed = parser.parse_args(), False
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, resource.getrlimit(resource.RLIMIT_DATA)[1]))
    for target in options.only:
        tally, failures = run(target, options.cases, options.seed, partial(time_cap, CASE_SECONDS), options.seconds)
        counts = f"{tally.total() + len(failures)} cases, {len(failures)} failures"
        print(f"{target}: {counts}; {dict(tally.most_common())}", *failures, sep="\n  ", flush=True)
        failed = failed or bool(failures)
    sys.exit(failed)


if __name__ == "__main__":
    main()
