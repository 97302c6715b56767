"""CPU time and peak memory to attach and query a file, at a typical size and at ten times that size."""

import random
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from agent.attachments import attach_file
from agent.settings import load_settings
from agent.toolbox.builtin.documents import documents
from agent.toolbox.builtin.sql import sql
from agent.toolbox.tool import ToolContext
from agent.workspace import Workspace

SALES_QUERY = "SELECT region, sum(amount) FROM sales GROUP BY region"
MAXRSS_UNITS_PER_MEGABYTE = 2**20 if sys.platform == "darwin" else 2**10  # Bytes on macOS, else kilobytes.


def generate_sales_csv(row_count: int) -> Iterator[str]:
    """Yield CSV lines that are slow to import: non-ISO dates, decimal commas and a totals row."""
    rng, total_cents = random.Random(0), 0
    yield "order;day;region;amount;note\n"
    for index in range(row_count):
        cents = rng.randrange(10**6)  # Mostly distinct, so caching parsed values does not help.
        total_cents += cents
        date = f"{index % 28 + 1:02}.{index % 12 + 1:02}.2025"
        note = f"Delivered to door {rng.randrange(10**5)} and signed for by the customer on the same day"
        yield f"{index:08};{date};Region {index % 50};{cents // 100},{cents % 100:02} €;{note}\n"
    yield f"Total;;;{total_cents // 100},{total_cents % 100:02} €;\n"


def generate_manual_markdown(section_count: int) -> Iterator[str]:
    """Yield `section_count` Markdown sections of random words."""
    rng = random.Random(0)
    words = ["".join(rng.choices("abcdefghijklmnop", k=6)) for _ in range(20_000)]
    for index in range(section_count):
        sentences = (" ".join(rng.choices(words, k=14)).capitalize() + "." for _ in range(25))
        yield f"# Rule {index}\n{' '.join(sentences)}\n"


def get_cpu_seconds() -> float:
    """Return the CPU time of this process and its terminated child processes."""
    child_usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + child_usage.ru_utime + child_usage.ru_stime


def measure_attachment(path: Path) -> str:
    """Attach and query the file at `path`, and return the measurements as a table row."""
    files_directory = path.with_name("chat")
    context = ToolContext(Workspace(load_settings(home=path.parent), files_directory=files_directory))
    start_time = get_cpu_seconds()
    attachment = attach_file(files_directory, path.name, path)
    attach_end_time = get_cpu_seconds()
    if attachment.kind == "table":
        sql.call({"query": SALES_QUERY}, context)
    else:
        documents.call({"query": "What does rule 77 say?"}, context)
    query_seconds = get_cpu_seconds() - attach_end_time
    peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / MAXRSS_UNITS_PER_MEGABYTE
    return (
        f"| {path.name}, {attachment.summary.split(', ')[0]} | {path.stat().st_size / 2**20:.0f} MB "
        f"| {attach_end_time - start_time:.1f} s | {peak_megabytes:,.0f} MB | {query_seconds:.2f} s |"
    )


def main() -> None:
    """Print one table row for each file type and size."""
    print("| File | Size | CPU to attach | Peak memory | CPU for a query |\n|---|---|---|---|---|")
    for file_name, generate_content, base_size in (
        ("sales.csv", generate_sales_csv, 100_000),
        ("manual.md", generate_manual_markdown, 400),
    ):
        for size in (base_size, 10 * base_size):
            with (
                tempfile.TemporaryDirectory() as directory,
                # Peak memory is per process, so each measurement needs a new one.
                ProcessPoolExecutor(1, get_context("spawn")) as executor,
            ):
                path = Path(directory, file_name)
                with path.open("w", encoding="utf-8") as file:
                    file.writelines(generate_content(size))
                print(executor.submit(measure_attachment, path).result(), flush=True)


if __name__ == "__main__":
    main()
