"""Full-text search of chats. Text is tokenized here, so that both backends return the same results."""

import re

from sqlalchemy import ColumnElement, Connection, bindparam, delete, false, insert, select

from agent.store.database import Database
from agent.store.schema import chats, entries
from agent.text.tokenization import UNSPACED_SCRIPT_RANGES, split_words

MAX_TERM_CHARACTERS = 40
MAX_ENTRY_TERMS = 5_000
MAX_QUERY_TERMS = 12
UNSPACED_SCRIPT_PATTERN = re.compile(f"[{UNSPACED_SCRIPT_RANGES}]")
_INSERT_ENTRY = insert(entries).from_select(
    ["chat_id", "is_title", "words"],
    select(
        chats.c.id,
        bindparam("title_entry", type_=entries.c.is_title.type),
        bindparam("terms", type_=entries.c.words.type),
    ).where(chats.c.id == bindparam("target_chat_id"), chats.c.listed),
)


def index_text(connection: Connection, chat_id: str, text: str, is_title: bool = False) -> None:
    """Add text to the search index.

    Args:
        connection: The database connection, which must be in a transaction.
        chat_id: The chat that the text will match. An unlisted chat is not indexed.
        text: The text to index. Only its first MAX_ENTRY_TERMS distinct terms are indexed.
        is_title: Whether the text replaces the chat's indexed title.
    """
    if is_title:
        connection.execute(delete(entries).filter_by(chat_id=chat_id, is_title=True))
    if terms := _extract_terms(text)[:MAX_ENTRY_TERMS]:
        connection.execute(
            _INSERT_ENTRY, {"target_chat_id": chat_id, "title_entry": is_title, "terms": " ".join(terms)}
        )


def build_search_conditions(database: Database, search_text: str) -> list[ColumnElement[bool]]:
    """Return the WHERE conditions on `chats` for a prefix search.

    Args:
        database: The database, which supplies the backend's full-text query.
        search_text: The search query. Each of its terms must be a prefix of a term in the chat. Blank text
            matches every chat.
    """
    prefixes = _extract_terms(search_text)[:MAX_QUERY_TERMS]
    if search_text.strip() and not prefixes:
        return [false()]
    return [chats.c.id.in_(database.select_chats_by_prefix(prefix)) for prefix in prefixes]


def _extract_terms(text: str) -> list[str]:
    return list(dict.fromkeys(term for word in split_words(text) for term in _split_into_terms(word)))


def _split_into_terms(word: str) -> list[str]:
    """Return `word` as one term, or as bigrams in a script without spaces between words."""
    if UNSPACED_SCRIPT_PATTERN.match(word):
        return [word[start : start + 2] for start in range(len(word))]
    return [word[:MAX_TERM_CHARACTERS]]
