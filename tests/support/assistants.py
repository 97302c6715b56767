"""Build assistants as a colleague would hand them over: a directory, or a zip."""

import io
import zipfile

import tomlkit

FILES = {
    "handbook.md": "# Returns\n\nCustomers may return an item within 45 days.\n",
    "orders.csv": "order_id,customer,amount\nA-1,Maria,649.5\nA-2,Wei,120\n",
}
INSTRUCTIONS = "You are the Acme desk."


def format_definition(**fields):
    return tomlkit.dumps({"name": "Acme desk", "instructions": INSTRUCTIONS, "files": list(FILES)} | fields)


def write_assistant(directory, contents=FILES, **fields):
    """Write `contents`, and a definition that lists them, to `directory`, and return it."""
    definition = format_definition(**{"files": list(contents)} | fields)
    for name, text in (contents | {"assistant.toml": definition}).items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text, "utf-8")
    return directory


def build_zip(members, compression=zipfile.ZIP_DEFLATED):
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return output.getvalue()


def get_system_prompt(request):
    return request["messages"][0]["content"]


def list_tool_names(request):
    return [tool["function"]["name"] for tool in request.get("tools", ())]
