from tests.support.databases import database, postgres_server, store  # noqa: F401
