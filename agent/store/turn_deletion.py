"""Delete a turn, with the copies of its text in other runs' histories and in the search index."""

import json
from contextlib import suppress

from sqlalchemy import Connection, delete, select

from agent.store import search
from agent.store.rewriting import redact_histories
from agent.store.schema import entries, events, runs
from agent.values import NO_ANSWER_PLACEHOLDER, Exchange

DELETED_QUESTION_PLACEHOLDER = "(a question that has since been deleted)"
DELETED_ANSWER_PLACEHOLDER = "(an answer that has since been deleted)"
ANSWER_EVENT_SUFFIX = '"type":"answer"}'  # A nested run's answer ends with the type "nested" instead.


def erase_turn(connection: Connection, chat_id: str, turn: int) -> set[str]:
    """Delete every run of a turn and erase its text, and return the questions of its versions.

    Args:
        connection: The database connection, in a transaction that has called `lock_turn`.
        chat_id: The chat's id. The caller has checked its owner.
        turn: The turn's number.
    """
    statement = delete(runs).filter_by(chat_id=chat_id, turn=turn).returning(runs.c.question)
    deleted_questions = set(connection.scalars(statement))
    remaining_runs = connection.execute(select(runs.c.question, runs.c.recap).filter_by(chat_id=chat_id))
    remaining_exchanges = {(row.question, row.recap) for row in remaining_runs}
    remaining_exchanges |= {(question, NO_ANSWER_PLACEHOLDER) for question, _ in remaining_exchanges}

    def redact_exchange(exchange: Exchange) -> Exchange:
        # An exchange has no turn number, and may hold the recap from before a Resume, so its question
        # identifies it. Another turn with the same question keeps its own answer.
        if (
            exchange.question not in deleted_questions
            or (exchange.question, exchange.answer) in remaining_exchanges
        ):
            return exchange
        # The exposure stays, because later answers may quote the deleted one.
        return Exchange(DELETED_QUESTION_PLACEHOLDER, DELETED_ANSWER_PLACEHOLDER, exchange.exposure)

    redact_histories(connection, chat_id, redact_exchange)
    _rebuild_search_entries(connection, chat_id, {question for question, _ in remaining_exchanges})
    return deleted_questions


def _rebuild_search_entries(connection: Connection, chat_id: str, questions: set[str]) -> None:
    """Index `questions` and the chat's stored answers again, since an entry does not record its turn."""
    connection.execute(delete(entries).filter_by(chat_id=chat_id, is_title=False))
    query = select(events.c.body).join(runs)
    texts = set(questions)
    for body in connection.scalars(
        query.where(runs.c.chat_id == chat_id, events.c.body.endswith(ANSWER_EVENT_SUFFIX))
    ):
        with suppress(ValueError, LookupError):  # A corrupt event must not prevent a deletion.
            texts.add(json.loads(body)["text"])
    for text in texts:
        search.index_text(connection, chat_id, text)
