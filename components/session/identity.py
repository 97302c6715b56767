"""Identify the browser by its cookie, and the visitor by OpenID Connect (OIDC) if it is configured."""

from collections.abc import Mapping
from hashlib import sha256

import streamlit as st
from streamlit.errors import StreamlitSecretNotFoundError

from agent.errors import SettingsError, StateError
from components.server import cookie_middleware


def has_cookie() -> bool:
    """Return whether the browser sent a well-formed token cookie."""
    return _read_cookie_token() is not None


def get_browser_id() -> str:
    """Return a hash of the cookie's token, so that a reader of the database cannot impersonate it."""
    # Cached in the session, since Streamlit has no cookies for a script whose connection has dropped.
    if "browser_id" not in st.session_state:
        st.session_state.browser_id = _compute_digest(
            _read_cookie_token() or cookie_middleware.generate_token()
        )
    return str(st.session_state.browser_id)


def list_login_providers() -> list[str | None]:
    """Return the configured OIDC providers as `st.login` names them. None is the default provider.

    Raises:
        SettingsError: secrets.toml cannot be parsed.
    """
    try:
        auth_settings = st.secrets.get("auth", {})
    except StreamlitSecretNotFoundError as error:
        if error.error_id == "no-secrets-found":
            return []
        raise SettingsError("The app's secrets.toml cannot be parsed. Ask the operator to fix it.") from None
    provider_names = [
        name
        for name, section in auth_settings.items()
        if isinstance(section, Mapping) and "client_id" in section
    ]
    # Fail closed: an invalid [auth] section still requires sign-in.
    has_default_provider = "client_id" in auth_settings or (auth_settings and not provider_names)
    return [None, *provider_names] if has_default_provider else [*provider_names]


def is_sign_in_required() -> bool:
    """Return whether OIDC is configured and the visitor has not signed in.

    Raises:
        SettingsError: secrets.toml cannot be parsed.
    """
    return bool(list_login_providers()) and not st.user.get("is_logged_in")


def get_visitor_id() -> str:
    """Return the owner id of this visitor's records in shared mode.

    Raises:
        StateError: Sign-in is required.
        SettingsError: secrets.toml cannot be parsed.
    """
    if is_sign_in_required():
        raise StateError("You are not signed in. Reload the page, and sign in.")
    # An e-mail address can be reassigned; the issuer and subject claims cannot.
    return (
        _compute_digest(f"{st.user['iss']} {st.user['sub']}") if list_login_providers() else get_browser_id()
    )


def _read_cookie_token() -> str | None:
    return cookie_middleware.find_token(st.context.cookies.to_dict())


def _compute_digest(text: str) -> str:
    return sha256(text.encode()).hexdigest()
