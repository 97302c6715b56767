"""Personal or shared mode. It is frozen at startup, so that editing .env cannot give visitors host access."""

from ipaddress import ip_address
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agent.settings import Settings


class ServerMode:
    """Holds `shared` and `public_hosts` constant, while all other settings are reloaded on each use."""

    def __init__(self) -> None:
        self._frozen_settings: Settings | None = None

    def load_settings(self) -> Settings:
        """Return the current settings, with `shared` and `public_hosts` as frozen, if they have been.

        Raises:
            SettingsError: A setting is invalid.
        """
        from agent.settings import load_settings  # Slow to import, and the server can listen without it.

        if frozen_settings := self._frozen_settings:
            return load_settings(shared=frozen_settings.shared, public_hosts=frozen_settings.public_hosts)
        return load_settings()

    def freeze_settings(self) -> Settings:
        """Return the settings as they were at the first successful call.

        Raises:
            SettingsError: A setting is invalid, so nothing was frozen.
        """
        if self._frozen_settings is None:
            self._frozen_settings = self.load_settings()
        return self._frozen_settings

    def close(self) -> None:
        """Discard the frozen settings, so that the next server in this process reads its own."""
        self._frozen_settings = None


server_mode = ServerMode()


def get_settings() -> Settings:
    """Return the settings of this server.

    Raises:
        SettingsError: A setting is invalid.
    """
    return server_mode.load_settings()


def is_shared() -> bool:
    """Return whether this server is in shared mode.

    Raises:
        SettingsError: The mode is not yet frozen, and a setting is invalid.
    """
    return server_mode.freeze_settings().shared


def get_public_hosts() -> tuple[str, ...]:
    """Return the allowlist for the Host header in shared mode.

    Raises:
        SettingsError: The mode is not yet frozen, and a setting is invalid.
    """
    return server_mode.freeze_settings().public_hosts


def is_loopback(host: str) -> bool:
    """Return whether `host` is "localhost" or a loopback IP address. Names are not resolved."""
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback
