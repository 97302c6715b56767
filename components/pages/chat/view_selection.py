"""Choose the live view from the URL: the conversation, its slides, a replay, or an assistant's recordings."""

from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st
from markupsafe import Markup

from agent.runtime.assistants import recordings
from agent.runtime.assistants.directory import Assistant
from agent.runtime.runner import get_runner
from agent.trace import Trace
from components.pages.chat import presenter
from components.pages.chat.conversation import ConversationView
from components.pages.chat.recordings import load_recordings
from components.pages.chat.slideshow import SlideshowView
from components.pages.chat.turns import ChatTurns, RecordedTurns
from components.pages.chat.view_state import get_open_chat_id
from components.rendering import labels
from components.rendering.elements import ViewOptions, render_button
from components.rendering.markup import EMPTY_HTML, build_html
from components.session import state
from components.session.live_channel import LiveView
from components.widgets.live_view import get_live_channel


def start_replay(source: str) -> None:
    """Switch the page to a replay of `source`, a run's id or a recording's name."""
    st.query_params["replay"] = source


def refresh_live_view(ask_question: Callable[[str], object] | None = None) -> None:
    """Send the browser the current state of the view that the URL selects.

    Args:
        ask_question: Asks a follow-up in the open chat. The view keeps it until it is given another.

    Raises:
        NotFoundError: The replay is neither a recording nor a run of the current owner.
        FileError, LimitError: The recordings of the presented assistant are damaged or too large.
    """
    chat_id, replay_source, channel = get_open_chat_id(), st.query_params.get("replay"), get_live_channel()
    assistant = get_presented_assistant()
    view_key = (chat_id, replay_source or presenter.is_enabled(), assistant)
    if st.session_state.get("live_view_key") != view_key:
        st.session_state.live_view_key = st.session_state.chat_turns = channel.question_handler = None
        st.session_state.live_view = (
            _create_replay(replay_source) if replay_source else _create_view(chat_id, assistant)
        )
        st.session_state.live_view_key = view_key
    if turns := st.session_state.chat_turns:
        turns.invalidate(state.get_workspace())
        if ask_question:
            channel.question_handler = partial(turns.add_turn, ask_question)
    channel.show_view(st.session_state.live_view)


def get_presented_assistant() -> Assistant | None:
    """Return the open assistant if its recordings are being presented, as they are outside any chat.

    Raises:
        FileError, LimitError: They are damaged or too large.
    """
    assistant = state.get_selection().assistant
    is_presenting = presenter.is_enabled() and not (get_open_chat_id() or "replay" in st.query_params)
    return assistant if is_presenting and assistant and recordings.load_recordings(assistant).turns else None


def _create_view(chat_id: str | None, presented_assistant: Assistant | None) -> LiveView | None:
    if presented_assistant:
        recorded_turns = RecordedTurns(recordings.load_recordings(presented_assistant).comparisons)
        return SlideshowView(recorded_turns, render_footer=_render_recording_label)
    if not chat_id:
        return None
    st.session_state.chat_turns = turns = ChatTurns(state.get_workspace(), chat_id)
    if not presenter.is_enabled():
        return ConversationView(turns)
    return SlideshowView(turns, _find_turn_index(turns, st.session_state.pop("first_slide_run_id", "")))


def _create_replay(source: str) -> LiveView:
    if recording := load_recordings().get(source):
        return SlideshowView(
            RecordedTurns(recording.comparisons),
            is_playing=True,
            explain_phases=source == next(iter(load_recordings())),
            render_footer=partial(_render_replay_footer, recording_name=source),
        )
    workspace = state.get_workspace()
    turns = ChatTurns(workspace, get_runner(workspace).get_run_row(workspace.owner, source).chat_id)
    turn_index = _find_turn_index(turns, source)
    traces = turns.load_traces(turn_index)
    recorded_turn = RecordedTurns([traces], partial(turns.iterate_earlier_turns, turn_index))
    return SlideshowView(recorded_turn, is_playing=True, render_footer=_render_replay_footer)


def _find_turn_index(turns: ChatTurns, run_id: str) -> int:
    """Return the index of the question that `run_id` answers, or 0 if the chat has no such run."""
    rows_by_turn = turns.list_rows_by_turn()
    return next((index for index, rows in enumerate(rows_by_turn) if run_id in (row.id for row in rows)), 0)


def _render_recording_label(traces: Sequence[Trace]) -> Markup:
    return build_html(
        t'<span class="tl-recording-label">Recording · {labels.format_models_and_date(traces)}</span>'
    )


def _render_replay_footer(traces: Sequence[Trace], recording_name: str = "") -> Markup:
    view = ViewOptions("", show_buttons=True)
    open_button = render_button(view, "open_recording", "Open as a chat", recording_name)
    close_button = render_button(view, "close_replay", "Close")
    return build_html(
        t'<span class="tl-provenance"><span class="tl-figures">A replay of a real run of '
        t"{labels.format_models_and_date(traces)}. No model is being asked.</span>"
        t"{open_button if recording_name else EMPTY_HTML}{close_button}</span>"
    )
