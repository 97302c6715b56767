"""Server startup: safety checks, preloading and opening the browser."""

import gc
import os
import sys
import threading
import webbrowser
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from importlib import import_module

import streamlit as st
from starlette.middleware import Middleware

from agent.errors import SettingsError, ThoughtlineError
from agent.settings import trust
from components.server import mode
from components.server.cookie_middleware import BrowserCookieMiddleware
from components.server.origin_middleware import OriginCheckMiddleware

MIDDLEWARE = (Middleware(OriginCheckMiddleware), Middleware(BrowserCookieMiddleware))
PRELOADED_MODULES = ("components.pages.chat.page", "components.pages.chat.commands")
GC_ALLOCATION_THRESHOLD = 50_000  # At the default of 2,000, collections slow the imports at startup.

_preload_lock = threading.Lock()


@asynccontextmanager
async def manage_lifespan(_: object) -> AsyncIterator[None]:
    """Check the bind address, then start preloading and open the browser, before the server listens."""
    with _exit_on_error():
        check_bind_address(st.get_option("server.address"))
    gc.set_threshold(GC_ALLOCATION_THRESHOLD)
    threading.Thread(target=_preload_engine, name="preload", daemon=True).start()
    if not st.get_option("server.headless"):
        threading.Thread(target=webbrowser.open, args=(_get_server_url(),), daemon=True).start()
    yield


def check_working_directory() -> None:
    """Exit if the working directory has untrusted Streamlit configuration.

    Call it at import time: Streamlit loads secrets.toml after importing app.py, before `manage_lifespan`.
    """
    with _exit_on_error():
        trust.check_streamlit_files()


@contextmanager
def _exit_on_error() -> Iterator[None]:
    try:
        yield
    except ThoughtlineError as error:
        print(error, file=sys.stderr, flush=True)
        os._exit(1)  # For an exception, even SystemExit, the server would print a traceback.


def check_bind_address(address: str | None) -> None:
    """Check that `address` is loopback, unless in shared mode. None means all interfaces.

    Raises:
        SettingsError: Personal mode would be exposed to the network, or a setting is invalid.
    """
    if not mode.is_loopback(address or "") and not mode.is_shared():
        raise SettingsError(
            f"Thoughtline did not start: on {address or 'all interfaces'}, other clients could read your "
            "chats and use your API keys. Start it with --server.address=127.0.0.1, or set "
            "THOUGHTLINE_SHARED=true to give each visitor a separate workspace (see docs/hosting.md)."
        )


def wait_for_preload() -> None:
    """Block until preloading ends, since concurrent imports can expose a partially initialized module."""
    with _preload_lock:
        pass


def _preload_engine() -> None:
    """Import the engine and open the store while the browser loads Streamlit's JavaScript."""
    with _preload_lock, suppress(ThoughtlineError):  # The page raises and renders the same error.
        mode.server_mode.freeze_settings()
        for module_name in PRELOADED_MODULES:
            import_module(module_name)
        from agent.store import open_store

        open_store(mode.get_settings())


def _get_server_url() -> str:
    """Streamlit opens the browser for a plain script, but not for an st.App."""
    from streamlit.web.server.server_util import get_display_address, get_url

    address = get_display_address(st.get_option("server.address") or "localhost")
    return get_url(f"[{address}]" if ":" in address else address)
