"""The sql tool, which queries attached tables and the configured database."""

from agent.attachments.databases import QueryableDatabase, list_databases
from agent.attachments.schema import TableInfo
from agent.attachments.sql_format import format_row, has_identifier, quote_identifier_if_needed
from agent.errors import ToolError
from agent.text.formatting import format_count
from agent.text.truncation import truncate_text
from agent.toolbox.tool import ToolContext, ToolResult, tool
from agent.values import Json, Source, Table
from agent.workspace import Workspace

MAX_INSTRUCTIONS_CHARACTERS = 6_000


def _build_instructions(workspace: Workspace) -> str | None:
    databases = list_databases(workspace)
    if not databases:
        return None
    # Use the highest level that fits: 2 has sample rows, 1 has columns, and 0 has only table names.
    for detail_level in (2, 1, 0):
        text = "\n".join(
            _describe_database(database, detail_level, len(databases) > 1) for database in databases
        )
        if len(text) <= MAX_INSTRUCTIONS_CHARACTERS:
            return text
    return text[:MAX_INSTRUCTIONS_CHARACTERS] + "… (there are more)"


@tool(
    get_instructions=_build_instructions,
    setup_hint="Attach a CSV, Excel, Parquet or SQLite file, or set THOUGHTLINE_SQL_URL.",
)
def sql(query: str, context: ToolContext, database: str = "") -> ToolResult:
    """Run one SQL SELECT on the user's tables.

    Args:
        query: The SELECT statement.
        database: Needed only if two databases have a table of the same name.
    """
    selected_database = _select_database(list_databases(context.workspace), query, database)
    referenced_tables = _find_referenced_tables(query, selected_database)
    for table in referenced_tables.values():
        if ambiguities := _select_column_notes(query, table.ambiguities):
            raise ToolError(" ".join(ambiguities))
    notes = [
        note
        for table in referenced_tables.values()
        for note in (*_select_column_notes(query, table.cautions), *table.remarks)
    ]
    try:
        result = selected_database.execute_query(query, context.stop)
    except ToolError as error:
        hint = (
            []
            if referenced_tables or not selected_database.tables
            else [f"The tables are {', '.join(list(selected_database.tables)[:30])}."]
        )
        raise ToolError(" ".join([str(error), *notes, *hint])) from None
    sources = dict.fromkeys(
        selected_database.sources.get(name) or f"{selected_database.name}, table {name}"
        for name in referenced_tables
    )
    return ToolResult(
        _format_query_result(result, notes, context.max_characters),
        tuple(map(Source, sources)),
        Table(tuple(result["columns"]), tuple(map(tuple, result["rows"]))),
    )


def _describe_database(database: QueryableDatabase, detail_level: int, should_include_name: bool) -> str:
    if database.error:
        return f"{database.name} cannot be queried now: {database.error}"
    title = f"{database.engine} tables for sql" + (
        f", in the database {database.name}:" if should_include_name else ":"
    )
    return "\n".join([title, *(_describe_table(*entry, detail_level) for entry in database.tables.items())])


def _describe_table(name: str, table: TableInfo, detail_level: int) -> str:
    columns = ", ".join(
        f"{quote_identifier_if_needed(column)} {column_type}".strip()
        for column, column_type in table.columns.items()
    )
    row_count_suffix = "" if table.row_count is None else f", {format_count(table.row_count, 'row')}"
    sample_lines = [
        f"{name}({columns}){row_count_suffix}" + (", such as:" if table.sample else ""),
        *table.sample,
    ]
    return (name, f"{name}({columns})", "\n".join(sample_lines))[detail_level]


def _select_database(databases: list[QueryableDatabase], query: str, name: str) -> QueryableDatabase:
    """Return the database called `name`, or else the one with the most tables that `query` references."""
    if not databases:
        raise ToolError("There is no table to query. Attach a CSV, Excel, Parquet or SQLite file.")
    candidates = [
        database for database in databases if database.name.casefold() == name.casefold()
    ] or databases
    table_counts = [len(_find_referenced_tables(query, database)) for database in candidates]
    best_matches = [
        database
        for database, table_count in zip(candidates, table_counts, strict=True)
        if table_count == max(table_counts)
    ]
    if len(best_matches) > 1 and max(table_counts):
        names = " or ".join(database.name for database in best_matches)
        raise ToolError(f"A query reads one database. Use only its tables, and set database to {names}.")
    return best_matches[0]


def _find_referenced_tables(query: str, database: QueryableDatabase) -> dict[str, TableInfo]:
    tables = database.tables.items()
    return {name: table for name, table in tables if has_identifier(query, name.split(".")[-1].strip('"'))}


def _select_column_notes(query: str, notes_by_column: dict[str, str]) -> list[str]:
    return [note for column, note in notes_by_column.items() if has_identifier(query, column)]


def _format_query_result(result: Json, notes: list[str], max_characters: int) -> str:
    rows, has_more_rows = result["rows"], result["more"]
    total_label = f"more than {len(rows):,}" if has_more_rows else f"{len(rows):,}"
    truncation_notice = "Cut: these are the first {:,} of {} rows. Filter or aggregate to cover them all."
    remaining_characters = max(max_characters - len(truncation_notice) - 20 - len(" ".join(notes)), 100)
    max_cell_characters = max(remaining_characters // (2 * len(result["columns"]) + 1), 30)
    lines = [format_row(result["columns"], 60)[: remaining_characters // 2]]
    remaining_characters -= len(lines[0])
    for row in rows:
        line = format_row(row, max_cell_characters)
        if len(line) >= remaining_characters and len(lines) > 1:
            break
        lines.append(truncate_text(line, remaining_characters))
        remaining_characters -= len(line) + 1
    if has_more_rows or len(lines) <= len(rows):
        lines.append(truncation_notice.format(len(lines) - 1, total_label))
    return "\n".join([*lines, *([] if rows else ["No rows match."]), *notes])
