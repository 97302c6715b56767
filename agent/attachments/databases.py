"""List the databases that a chat can query, and run each query in a child process."""

import json
import re
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Literal

from cachetools.func import ttl_cache

from agent.attachments import query_worker
from agent.attachments.records import list_attachments
from agent.attachments.schema import Attachment, TableInfo
from agent.attachments.sql_format import (
    format_row,
    make_unique_identifier,
    quote_identifier,
    quote_identifier_if_needed,
)
from agent.errors import ToolError
from agent.values import Json
from agent.workspace import Workspace

QUERY_TIMEOUT_SECONDS = 30
SCHEMA_CACHE_TTL_SECONDS = 60
DatabaseEngine = Literal["DuckDB", "SQLite", "PostgreSQL"]


@dataclass(frozen=True)
class QueryableDatabase:
    """A database's connection target and schema, or the error that prevented reading the schema."""

    name: str
    engine: DatabaseEngine
    target: str = field(repr=False)  # A path, a URL, or the statements that attach DuckDB's files.
    tables: dict[str, TableInfo]  # By SQL identifier, quoted if necessary.
    sources: dict[str, str] = field(default_factory=dict)  # The file and sheet of each of DuckDB's tables.
    error: str = ""

    def execute_query(self, query: str, stop_event: threading.Event) -> Json:
        """Return the result's "columns", its first "rows", and whether it has "more".

        Args:
            query: One read-only statement in the engine's dialect.
            stop_event: The event that cancels the query when it is set.

        Raises:
            ToolError: The query failed, was cancelled, or exceeded the timeout or the memory limit.
        """
        return _run_worker({"engine": self.engine, "target": self.target, "query": query}, stop_event)

    def dump_tables(self, max_characters: int, stop_event: threading.Event) -> dict[str, str] | None:
        """Return every row of each table as CSV, by identifier, or None if that is too much text.

        Args:
            max_characters: The limit on the total length.
            stop_event: The event that cancels the query when it is set.

        Raises:
            ToolError: A table cannot be read, or reading was cancelled or exceeded a limit.
        """
        job = {"engine": self.engine, "target": self.target, "dump": list(self.tables)}
        texts: dict[str, str] | None = _run_worker(job | {"max_characters": max_characters}, stop_event)[
            "csv"
        ]
        return texts


def list_databases(workspace: Workspace) -> list[QueryableDatabase]:
    """Return the databases of `workspace`: attached tables, SQLite files and any PostgreSQL server."""
    databases = list_file_databases(list_attachments(*workspace.file_directories))
    if (url := workspace.settings.sql_url) and not workspace.has_untrusted_model:
        databases.append(_describe_postgresql(url.get_secret_value()))
    return databases


def list_file_databases(files: Sequence[Attachment]) -> list[QueryableDatabase]:
    """Return one database with all the tables among `files`, and one for each SQLite file."""
    table_files = [file for file in files if file.kind == "table"]
    sqlite_databases = [
        QueryableDatabase(
            file.name, "SQLite", str(file.index_path), {table.name: table for table in file.tables}
        )
        for file in files
        if file.kind == "database"
    ]
    return [_build_combined_database(table_files), *sqlite_databases] if table_files else sqlite_databases


def describe_tables(engine: DatabaseEngine, target: str) -> tuple[TableInfo, ...]:
    """Return the columns and sample rows of each table in a database.

    Args:
        engine: The database engine: "SQLite" or "PostgreSQL". DuckDB tables are described when they are
            attached.
        target: The SQLite file's path, or the PostgreSQL URL.

    Raises:
        ToolError: The database cannot be opened or read.
    """
    reply = _run_worker({"engine": engine, "target": target}, threading.Event())
    return tuple(
        TableInfo(
            name=re.sub(r'^"(\w+)"$', lambda match: quote_identifier_if_needed(match[1]), name),
            columns=table["columns"],
            sample=tuple(format_row(row, 30) for row in table["rows"]),
        )
        for name, table in reply["tables"].items()
    )


def _build_combined_database(files: list[Attachment]) -> QueryableDatabase:
    """Return one DuckDB database with all the attached tables, so that a query can join them."""
    aliases = {file.index_path: f"_file_{position}" for position, file in enumerate(files)}
    paths = {alias: str(path).replace("'", "''") for path, alias in aliases.items()}
    statements = [f"ATTACH '{path}' AS {alias} (TYPE duckdb, READ_ONLY)" for alias, path in paths.items()]
    tables: dict[str, TableInfo] = {}
    sources = {}
    for file in files:
        # The only data sheet is named after the file. Single-column sheets count as notes.
        data_tables = [table for table in file.tables if len(table.columns) > 1] or file.tables
        for position, table in enumerate(file.tables):
            sheet_name = "" if list(data_tables) == [table] else table.name
            name = make_unique_identifier(
                f"{PurePath(file.name).stem} {sheet_name}",
                {identifier.strip('"') for identifier in tables},
                "data",
            )
            statements.append(
                f"CREATE VIEW {quote_identifier(name)} AS FROM {aliases[file.index_path]}.sheet_{position}"
            )
            tables[quote_identifier_if_needed(name)] = table
            sources[quote_identifier_if_needed(name)] = (
                f"{file.name}, sheet {sheet_name}" if sheet_name else file.name
            )
    return QueryableDatabase("files", "DuckDB", ";".join(statements), tables, sources)


@ttl_cache(maxsize=4, ttl=SCHEMA_CACHE_TTL_SECONDS)
def _describe_postgresql(url: str) -> QueryableDatabase:
    url = re.sub(r"^postgres(ql)?\+\w+:", "postgresql:", url)  # SQLAlchemy's URLs include a driver.
    try:
        return QueryableDatabase(
            "PostgreSQL",
            "PostgreSQL",
            url,
            {table.name: table for table in describe_tables("PostgreSQL", url)},
        )
    except ToolError as error:
        return QueryableDatabase("PostgreSQL", "PostgreSQL", url, {}, error=str(error))


def _run_worker(job: Json, stop_event: threading.Event) -> Json:
    command = [sys.executable, "-P", query_worker.__file__]
    pipe, deadline = subprocess.PIPE, time.monotonic() + QUERY_TIMEOUT_SECONDS
    with (
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as process,
        ThreadPoolExecutor(1) as executor,
    ):
        assert process.stdin and process.stdout
        reply_future = executor.submit(process.stdout.readline)
        try:
            process.stdin.write(json.dumps(job | {"timeout_seconds": QUERY_TIMEOUT_SECONDS}).encode() + b"\n")
            process.stdin.flush()
            while not wait([reply_future], timeout=0.05).done:
                if stop_event.is_set():
                    raise ToolError("The query was stopped.")
                if time.monotonic() > deadline:
                    raise ToolError(
                        f"The query took more than the limit of {QUERY_TIMEOUT_SECONDS} s. Ask for less."
                    )
        finally:
            process.stdin.close()  # Lets the worker cancel its query on the server before it is killed.
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)
            process.kill()
    return _parse_worker_reply(reply_future.result())


def _parse_worker_reply(line: bytes) -> Json:
    limit_description = f"the limit of {query_worker.MAX_MEMORY_MEGABYTES:,} MB of memory"
    if not line.rstrip().endswith(b"}"):
        raise ToolError(f"The query ended with no result, most likely at {limit_description}. Ask for less.")
    reply: Json = json.loads(line)
    if reply.get("out_of_memory"):
        raise ToolError(f"The query needs more than {limit_description}. Ask for less.")
    if "error" in reply:
        cause = re.split(r"\nLINE |Candidate functions", reply["error"])[0]
        raise ToolError(" ".join(cause.split())[:500].rstrip(".") + ".")
    return reply
