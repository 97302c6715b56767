import pytest

from components.server.mode import server_mode


@pytest.fixture(autouse=True)
def unfrozen_server_mode():
    server_mode.close()
    yield
    server_mode.close()
