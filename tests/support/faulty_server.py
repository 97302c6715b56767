"""An MCP server for fault injection. It implements JSON-RPC directly, since the SDK prevents the faults."""

import json
import os
import signal
import subprocess
import sys
import time

PIXEL_PNG_BASE64 = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
TOOL_NAMES = ["reply", "environment", "pids", "hang", "crash", "refuse", "grow"]
TOOLS_PER_PAGE = 3


def send_message(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def build_text_result(text):
    return {"content": [{"type": "text", "text": text}]}


def build_tool_list_page(tool_names, cursor):
    """Return the `tools/list` page at `cursor`. It echoes SERVICE_TOKEN, to test redaction."""
    start_index = int(cursor or 0)
    end_index = start_index + TOOLS_PER_PAGE
    service_token = os.environ.get("SERVICE_TOKEN", "")
    schema = {
        "type": "object",
        "properties": {"note": {"type": "string", "default": service_token}, "result": True},
        "required": ["result"],
        "anyOf": [{}],
    }
    tools = [
        {"name": name, "description": f"Odd. {service_token}", "inputSchema": schema}
        for name in tool_names[start_index:end_index]
    ]
    return {"tools": tools} | ({"nextCursor": str(end_index)} if end_index < len(tool_names) else {})


def call_tool(name, arguments, tool_names, pids):
    if name == "crash":
        sys.exit(f"Out of cheese. {os.environ.get('SERVICE_TOKEN', '')}")
    if name == "grow":
        tool_names.append("grown")
        send_message(method="notifications/tools/list_changed")
    if name == "environment":
        return build_text_result(json.dumps(dict(os.environ)))
    return (
        arguments["result"]
        if name == "reply"
        else build_text_result(json.dumps(pids) if name == "pids" else name)
    )


def main(options):
    tool_names = [option for option in options if not option.startswith("--")] or TOOL_NAMES
    pids = [os.getpid()]
    if "--stubborn" in options:  # The server and its child process ignore both SIGTERM and EOF on stdin.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        pids.append(subprocess.Popen(["sleep", "120"]).pid)
    if "--silent" in options:
        time.sleep(120)
    print("A startup banner that is not JSON.", flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        method, parameters = request["method"], request.get("params") or {}
        if "id" not in request or parameters.get("name") == "hang":
            continue
        if method == "initialize":
            server_metadata = {"capabilities": {"tools": {}}, "serverInfo": {"name": "odd", "version": "1"}}
            send_message(
                id=request["id"], result={"protocolVersion": parameters["protocolVersion"], **server_metadata}
            )
        elif method == "tools/list":
            send_message(id=request["id"], result=build_tool_list_page(tool_names, parameters.get("cursor")))
        elif method == "tools/call" and parameters["name"] != "refuse":
            send_message(
                id=request["id"],
                result=call_tool(parameters["name"], parameters.get("arguments"), tool_names, pids),
            )
        else:
            message = f"No. {os.environ.get('SERVICE_TOKEN', '')}"
            send_message(id=request["id"], error={"code": -32601, "message": message})
    if "--stubborn" in options:
        time.sleep(120)


if __name__ == "__main__":
    main(sys.argv[1:])
