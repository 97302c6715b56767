from unittest.mock import Mock

import pytest
from markupsafe import Markup
from starlette.applications import Starlette
from starlette.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from agent.errors import QuotaError, StoreError
from components.rendering.element_tree import Container
from components.session import live_channel
from components.session.live_channel import ROUTE, Frame, LiveChannel


class CommandListView:
    def __init__(self):
        self.commands = []

    def handle_command(self, command):
        if command == "fail":
            raise StoreError("The <database> is locked.")
        self.commands.append(command)

    def render_frame(self):
        return Frame(Container("", "", [Markup("<p>{}</p>").format(command) for command in self.commands]))


@pytest.fixture
def channel():
    channel = LiveChannel()
    channel.show_view(CommandListView())
    return channel


@pytest.fixture
def websocket():
    with TestClient(Starlette(routes=[ROUTE])).websocket_connect("/any/base/live") as websocket:
        yield websocket


@pytest.fixture
def browser_socket(channel, websocket):
    websocket.send_text(channel.token)
    assert websocket.receive_json()["patch"] is None
    return websocket


def test_unknown_token_receives_nothing(channel, websocket):
    websocket.send_text(channel.token[:-1])
    with pytest.raises(WebSocketDisconnect):
        websocket.receive_json()


def test_commands_and_script_runs_each_send_a_patch(channel, browser_socket):
    for command, expected in (("a", ["<p>a</p>"]), ("b", [0, "<p>b</p>"])):
        browser_socket.send_text(command)
        assert browser_socket.receive_json()["patch"]["children"] == expected
    channel.show_view(None)
    assert browser_socket.receive_json()["patch"]["children"] == []


def test_command_error_is_shown_above_the_view_until_the_next_command(browser_socket):
    for command in ("a", "fail"):
        browser_socket.send_text(command)
        children = browser_socket.receive_json()["patch"]["children"]
    assert "The &lt;database&gt; is locked." in children[0] and children[1:] == [0]
    browser_socket.send_text("b")
    assert browser_socket.receive_json()["patch"]["children"] == [1, "<p>b</p>"]


def test_failed_frame_is_retried(channel, browser_socket, monkeypatch):
    monkeypatch.setattr(live_channel, "ERROR_RETRY_SECONDS", 0.01)
    frame = Frame(Container("", "", [Markup("<p>A lone \ud800 surrogate</p>")]))
    channel.show_view(Mock(render_frame=Mock(side_effect=[StoreError("Locked."), frame])))
    assert "Locked." in browser_socket.receive_json()["patch"]["children"][0]
    assert browser_socket.receive_json()["patch"]["children"] == frame.root.children


def test_each_rejected_question_is_reported_and_kept_for_the_script(channel, browser_socket):
    channel.question_handler = Mock(side_effect=QuotaError("No quota."))
    for count, question in enumerate(("Two\nlines?", "Again?"), 1):
        browser_socket.send_text(f"ask {question}")
        assert browser_socket.receive_json()["rejectionCount"] == count
    assert channel.pop_rejected_questions() == [("Two\nlines?", "No quota."), ("Again?", "No quota.")]
    assert channel.pop_rejected_questions() == []
