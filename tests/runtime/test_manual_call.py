from agent.runtime.manual_call import ManualCall
from agent.settings import load_settings
from agent.toolbox.tool import ToolContext, ToolResult, build_function_tool
from agent.values import Permission, Source, Table
from agent.workspace import Workspace

API_KEY = "sk-very-secret-key"


def test_execute_redacts_key_in_text_sources_and_table():
    def echo_key() -> ToolResult:
        return ToolResult(
            API_KEY, (Source(API_KEY, f"https://a.test/{API_KEY}"),), Table(("key",), ((API_KEY,),))
        )

    result = ManualCall(build_function_tool(echo_key), {}).execute(Workspace(load_settings(api_key=API_KEY)))
    expected_source = Source("[secret]", "https://a.test/[secret]")
    assert result == ToolResult("[secret]", (expected_source,), Table(("key",), (("[secret]",),)))


def test_execute_returns_permission_until_it_is_granted(workspace):
    def ring_bell(context: ToolContext) -> str:
        context.require(Permission("bell", "Ring the bell."))
        return "Rang."

    call = ManualCall(build_function_tool(ring_bell), {})
    permission = call.execute(workspace)
    assert permission.key == "bell"
    call.grant_permission(workspace, permission, "once")
    assert call.execute(workspace) == ToolResult("Rang.")
