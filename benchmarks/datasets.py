"""The data sets in ../shared/data, which docs/benchmarks.md lists."""

import gzip
import json
import sys
from pathlib import Path

from agent.values import Json

DATA_DIRECTORY = Path(__file__).parents[2] / "shared" / "data"
KIWIX_ZIM_PATH = DATA_DIRECTORY / "zim" / "wikipedia_en_ray_charles_2015-06.zim"
TUNING_ROW_COUNT = 300  # The first rows of each file are the tuning split, and the rest are held out.


def require_data_directory() -> None:
    """Exit with a message if DATA_DIRECTORY does not exist."""
    if not DATA_DIRECTORY.is_dir():
        sys.exit(f"This benchmark needs the data sets in {DATA_DIRECTORY}. See docs/benchmarks.md.")


def read_dataset(file_name: str) -> list[Json]:
    """Return the rows of the JSON Lines file `file_name`, which may be gzip-compressed."""
    open_file = gzip.open if file_name.endswith(".gz") else open
    with open_file(DATA_DIRECTORY / file_name, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]
