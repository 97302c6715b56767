"""Imported at startup by every Python in the test clone's .venv, to confine it to the test's servers.

TEST_ROUTES is a JSON object that maps each permitted "host:port" to a port on 127.0.0.1.
"""

import json
import os
import socket
import sys

system_getaddrinfo = socket.getaddrinfo


def read_routes():
    return json.loads(os.environ.get("TEST_ROUTES", "{}"))


def resolve_route(host, port, *arguments, **options):
    address = f"{host.decode() if isinstance(host, bytes) else host}:{port}"
    if address not in (routes := read_routes()):
        raise PermissionError(f"{address} is not in TEST_ROUTES")
    return system_getaddrinfo("127.0.0.1", routes[address], *arguments, **options)


def check_connection(event, arguments):
    if event != "socket.connect" or not isinstance(address := arguments[1], tuple):
        return
    if address[0] != "127.0.0.1" or address[1] not in read_routes().values():
        raise PermissionError(f"{address} is not in TEST_ROUTES")


socket.getaddrinfo = resolve_route
sys.addaudithook(check_connection)
