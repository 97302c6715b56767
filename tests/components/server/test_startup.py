import pytest

from agent.errors import SettingsError
from components.server import mode
from components.server.startup import check_bind_address

NON_LOOPBACK_ADDRESSES = [None, "0.0.0.0", "::", "192.0.2.1"]


def test_check_bind_address_accepts_loopback_in_personal_mode():
    check_bind_address("::1")


@pytest.mark.parametrize("address", NON_LOOPBACK_ADDRESSES)
def test_check_bind_address_rejects_non_loopback_in_personal_mode(address):
    with pytest.raises(SettingsError, match="THOUGHTLINE_SHARED=true"):
        check_bind_address(address)


@pytest.mark.parametrize("address", NON_LOOPBACK_ADDRESSES)
def test_check_bind_address_accepts_non_loopback_in_shared_mode(address, monkeypatch):
    monkeypatch.setenv("THOUGHTLINE_SHARED", "true")
    check_bind_address(address)


def test_check_bind_address_freezes_mode_but_not_other_settings(tmp_path):
    (tmp_path / ".env").write_text("THOUGHTLINE_SHARED=true")
    check_bind_address("0.0.0.0")
    (tmp_path / ".env").write_text("THOUGHTLINE_MAX_STEPS=3")
    assert (mode.get_settings().shared, mode.get_settings().max_steps) == (True, 3)
