"""A long run of the fuzzer in tests/support/fuzz.py: python -m benchmarks.fuzz --cases N --seed S"""

import argparse
import sys

from tests.support.fuzz import TARGETS, run

SLOW_SECONDS = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1000, help="for each target")
    parser.add_argument("--seed", type=int, default=0, help="of the first case")
    parser.add_argument("--only", choices=TARGETS, nargs="+", default=list(TARGETS))
    options, failed = parser.parse_args(), False
    for target in options.only:
        tally, failures = run(target, options.cases, options.seed, SLOW_SECONDS)
        print(f"{target}: {len(failures)} failures; {dict(tally.most_common())}", *failures, sep="\n  ", flush=True)
        failed = failed or bool(failures)
    sys.exit(failed)


if __name__ == "__main__":
    main()
