"""Run one read-only query in a child process, which has a memory limit and can be killed.

It reads a JSON job from standard input and prints a JSON reply. It runs as a script with `-P`, so the
`agent` package may not be importable, and it must not import from it.
"""

import csv
import io
import json
import math
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from decimal import Decimal
from pathlib import Path
from typing import Any

MAX_MEMORY_MEGABYTES = 1_000
MAX_ROWS = 1_000
MAX_RESULT_CHARACTERS = 500_000
MAX_CELL_CHARACTERS = 2_000
SAMPLE_ROW_COUNT = 3
MAX_SAMPLED_TABLES = 20
DUCKDB_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "threads": 2,
}
COLUMN_QUERIES = {  # Each returns rows of (quoted table name, column name, column type).
    "SQLite": "SELECT printf('\"%w\"', m.name), c.name, c.type "
    "FROM sqlite_master m, pragma_table_info(m.name) c "
    "WHERE m.type IN ('table', 'view') AND m.name NOT GLOB 'sqlite_*' AND m.sql NOT LIKE 'CREATE VIRTUAL%'",
    "PostgreSQL": "SELECT format('%I.%I', table_schema, table_name)::regclass::text, column_name, udt_name "
    "FROM information_schema.columns WHERE table_schema NOT IN ('pg_catalog', 'information_schema') "
    "AND has_schema_privilege(table_schema, 'USAGE') ORDER BY 1, ordinal_position",
}
# A read-only transaction does not stop these privileges from accessing server files or the network.
EXCESS_PRIVILEGE_QUERY = """
    SELECT 1 FROM pg_roles r WHERE pg_has_role(session_user, r.oid, 'MEMBER') AND (
        rolsuper OR rolreplication OR rolname ~ '^pg_(signal_backend|.*_server_(files|program))$'
        OR EXISTS (SELECT FROM pg_proc p WHERE has_function_privilege(r.oid, p.oid, 'EXECUTE') AND proname ~
            '^(pg_read_(binary_)?file|pg_ls_dir|pg_file_write|lo_(im|ex)port|dblink(_connect|_exec)?|http)$'))
"""

JsonObject = dict[str, Any]
Cell = str | int | float | bool | None
QueryExecutor = Callable[
    [str], AbstractContextManager[Any]
]  # Takes a query, and returns a cursor on its result.
cancel_callbacks: list[Callable[[], object]] = []


def open_duckdb(job: JsonObject) -> QueryExecutor:
    """Return an executor for the attached tables of `job`, with external access disabled."""
    import duckdb

    limits = {"memory_limit": f"{MAX_MEMORY_MEGABYTES}MB", "temp_directory": ""}
    database = duckdb.connect(config=DUCKDB_SETTINGS | limits)
    database.execute(job["target"])  # Attaches the files read-only, and creates their views.
    database.execute("SET enable_progress_bar = false; SET enable_external_access = false")
    database.execute("SET lock_configuration = true; BEGIN TRANSACTION READ ONLY")

    def execute_query(query: str) -> AbstractContextManager[Any]:
        if [statement.type for statement in database.extract_statements(query)] != [
            duckdb.StatementType.SELECT
        ]:
            raise PermissionError("The tables are read-only. Send one SELECT statement")
        return database.execute(query)

    return execute_query


def open_sqlite(job: JsonObject) -> QueryExecutor:
    """Return a read-only executor for the SQLite file of `job`."""
    import sqlite3

    database = sqlite3.connect(f"{Path(job['target']).absolute().as_uri()}?mode=ro&immutable=1", uri=True)
    database.text_factory = lambda data: data.decode(errors="replace")
    database.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)  # VACUUM INTO needs to attach a file, too.
    for setting in (
        "query_only = on",
        "temp_store = memory",
        f"hard_heap_limit = {MAX_MEMORY_MEGABYTES}000000",
    ):
        database.execute(f"PRAGMA {setting}")
    return lambda query: closing(database.execute(query))


def open_postgresql(job: JsonObject) -> QueryExecutor:
    """Return a read-only executor for the PostgreSQL URL of `job`.

    Raises:
        ValueError: The URL is malformed.
        ConnectionError: The connection failed.
        PermissionError: The role can access server files or other servers.
    """
    import psycopg

    try:
        database = psycopg.connect(job["target"], connect_timeout=5)
    except psycopg.ProgrammingError:  # The exception's message would include the URL's password.
        raise ValueError("THOUGHTLINE_SQL_URL must be like postgresql://user:password@host/name") from None
    except psycopg.OperationalError as error:
        raise ConnectionError(f"{str(error).splitlines()[0]}. Check THOUGHTLINE_SQL_URL") from None
    cancel_callbacks.append(database.cancel)
    database.read_only = True
    database.execute("SELECT set_config('statement_timeout', %s, true)", [f"{job['timeout_seconds'] + 1}s"])
    if database.execute(EXCESS_PRIVILEGE_QUERY).fetchone():
        raise PermissionError(
            "The role in THOUGHTLINE_SQL_URL can reach the server's files or other servers. Use one that "
            "can only read: CREATE ROLE reader LOGIN PASSWORD '...' IN ROLE pg_read_all_data"
        )

    @contextmanager
    def execute_query(query: str) -> Iterator[Any]:
        # A named cursor takes one SELECT only, and leaves unread rows on the server.
        with database.transaction(force_rollback=True), database.cursor("result") as cursor:
            yield cursor.execute(query.encode())

    return execute_query


def fetch_rows(execute_query: QueryExecutor, query: str) -> JsonObject:
    """Return a query's "columns", its "rows" within the size limits, and whether it has "more".

    Args:
        execute_query: The executor of an open database.
        query: One SELECT statement.
    """
    with execute_query(query) as cursor:
        columns = [column[0] for column in cursor.description or ()]
        fetched_rows = cursor.fetchmany(MAX_ROWS + 1)
    rows, character_count = [], 0
    for row in fetched_rows[:MAX_ROWS]:
        if character_count < MAX_RESULT_CHARACTERS:
            rows.append([serialize_cell(value) for value in row])
            character_count += len(str(rows[-1]))
    return {"columns": columns, "rows": rows, "more": len(fetched_rows) > len(rows)}


def list_tables(execute_query: QueryExecutor, engine: str) -> JsonObject:
    """Return the "columns" of every table, with sample "rows" for the first MAX_SAMPLED_TABLES.

    Args:
        execute_query: The executor of an open database.
        engine: A key of COLUMN_QUERIES.
    """
    tables: JsonObject = {}
    with execute_query(COLUMN_QUERIES[engine]) as cursor:
        for table, column, column_type in cursor.fetchall():
            tables.setdefault(table, {"columns": {}, "rows": []})["columns"][column] = column_type
    for name in list(tables)[:MAX_SAMPLED_TABLES]:
        with suppress(Exception):  # An unreadable table reports its error when it is queried.
            tables[name]["rows"] = fetch_rows(
                execute_query, f"SELECT * FROM {name} LIMIT {SAMPLE_ROW_COUNT}"
            )["rows"]
    return {"tables": tables}


def dump_tables(execute_query: QueryExecutor, names: list[str], max_characters: int) -> JsonObject:
    """Return the "csv" text of each whole table by name, or None for all if they are too long.

    Args:
        execute_query: The executor of an open database.
        names: The tables' SQL identifiers.
        max_characters: The limit on the total length.
    """
    texts = {}
    for name in names:
        with execute_query(f"SELECT * FROM {name}") as cursor, io.StringIO() as output:
            # With commas, the cells 4 and 259 would read as the number 4,259.
            writer = csv.writer(output, delimiter="|", lineterminator="\n")
            max_characters -= writer.writerow(column[0] for column in cursor.description)
            while row := cursor.fetchone():
                cells = (value if isinstance(value, str) else serialize_cell(value) for value in row)
                if (max_characters := max_characters - writer.writerow(cells)) < 0:
                    return {"csv": None}
            texts[name] = output.getvalue()
    return {"csv": texts}


def serialize_cell(value: object) -> Cell:
    """Return `value` as a JSON scalar. A number that JSON would corrupt becomes a string."""
    if isinstance(value, float) and math.isfinite(value):
        return float(f"{value:.15g}")
    if isinstance(value, Decimal) and value.is_finite():
        if value == value.to_integral_value():
            return serialize_cell(int(value))
        return float(value) if Decimal(str(float(value))) == value else str(value)
    if value is None or (isinstance(value, int) and abs(value) < 2**63):
        return value
    text = f"({len(value)} bytes)" if isinstance(value, bytes) else str(value)
    return text if len(text) <= MAX_CELL_CHARACTERS else f"{text[:MAX_CELL_CHARACTERS]}…"


def exit_on_stdin_close() -> None:
    """Block until the parent closes standard input, then cancel the query and exit."""
    os.read(sys.stdin.fileno(), 1)
    try:
        for cancel in cancel_callbacks:
            cancel()
    finally:
        os._exit(1)


def main() -> None:
    """Run the job from standard input, and print its result or its error."""
    job = json.loads(sys.stdin.readline())
    threading.Thread(target=exit_on_stdin_close, daemon=True).start()
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # The hard limit is already lower.
            resource.setrlimit(resource.RLIMIT_DATA, (2 * MAX_MEMORY_MEGABYTES * 10**6,) * 2)
    try:
        openers = {"DuckDB": open_duckdb, "SQLite": open_sqlite, "PostgreSQL": open_postgresql}
        execute_query = openers[job["engine"]](job)
        if "query" in job:
            reply = fetch_rows(execute_query, job["query"])
        elif "dump" in job:
            reply = dump_tables(execute_query, job["dump"], job["max_characters"])
        else:
            reply = list_tables(execute_query, job["engine"])
    except Exception as error:
        reply = {"error": str(error), "out_of_memory": "Memory" in type(error).__name__}
    print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    main()
