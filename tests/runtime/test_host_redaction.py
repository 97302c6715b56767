from agent.runtime.host_redaction import redact_hosts_and_paths
from agent.values import ModelChoice


def test_redact_hosts_and_paths_removes_url_with_partial_path(home):
    model = ModelChoice("anthropic", "claude", "https://gateway.example.org/tenant-secret/v1")
    message = "Anthropic at https://gateway.example.org/tenant-secret did not accept the key."
    assert (
        redact_hosts_and_paths(message, [model], home)
        == "Anthropic at [the host's address] did not accept the key."
    )
