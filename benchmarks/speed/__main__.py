"""python -m benchmarks.speed [engine] [page] [growth] [--rounds 3]"""

import argparse
import compileall
import os
from itertools import chain

from benchmarks.paced import ROOT
from benchmarks.speed import growth, peers
from benchmarks.speed.report import TABLE_HEADER


def main() -> None:
    """Print one table row for each comparison in the selected parts."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["engine", "page", "growth"])
    parser.add_argument("--rounds", type=int, default=3, help="the number of samples for each median")
    options = parser.parse_args()
    # These are generators, so only the selected parts run.
    comparisons_by_part = {
        "engine": peers.compare_engines(options.rounds),
        "page": peers.compare_pages(options.rounds),
        "growth": chain(
            growth.measure_step_cost(), growth.measure_long_chat(), growth.measure_streaming_and_idle_cpu()
        ),
    }
    if unknown_names := set(options.parts) - comparisons_by_part.keys():
        parser.error(f"parts must be among {', '.join(comparisons_by_part)}, got {unknown_names.pop()!r}")
    # Match a new installation: compiled bytecode, and default settings.
    for package in ("agent", "components"):
        compileall.compile_dir(ROOT / package, quiet=1)
    for variable in [name for name in os.environ if name.startswith("THOUGHTLINE_")]:
        del os.environ[variable]
    print(TABLE_HEADER)
    for comparison in chain.from_iterable(comparisons_by_part[name] for name in options.parts):
        print(comparison.format_row(), flush=True)


if __name__ == "__main__":
    main()
