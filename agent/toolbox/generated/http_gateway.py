"""A generated tool's only network access: HTTP to approved origins, with SSRF protection."""

import base64
import json
import re
from collections.abc import Sequence
from functools import partial
from typing import Any, Literal
from urllib.parse import quote

import httpx2
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from agent.backends import safe_http
from agent.errors import ToolError
from agent.toolbox.generated.definition import GeneratedTool
from agent.toolbox.generated.secrets import ToolSecrets, list_secret_names
from agent.toolbox.tool import ApprovalNeeded, ToolContext
from agent.toolbox.tool_records import GENERATED_ID_PREFIX
from agent.values import Json, Permission

MAX_REQUESTS = 20
MAX_REQUEST_CHARACTERS = 1_000_000
# The gateway controls these. With Range, code could evade redaction by reading an echoed secret in parts.
RESERVED_HEADERS = {"host", "content-length", "transfer-encoding", "accept-encoding", "range"}
ORIGIN_PATTERN = re.compile(r"https?://[\w.-]*\w(:\d+)?(?=[/?]|$)")

percent_encode = partial(quote, safe="")


class HttpRequestArguments(BaseModel):
    """The arguments of http_request, before secret placeholders are substituted."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    url: str
    method: Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]
    params: Json | None
    headers: dict[str, str] | None
    json_body: Any = Field(alias="json")
    data: Json | str | None
    auth: tuple[str, str] | None


class HttpGateway:
    """Sends the HTTP requests of one tool call, substituting secrets and redacting them from responses.

    Args:
        definition: The calling tool. Approvals are bound to its name and fingerprint.
        context: The tool call's context, which provides approval, cancellation and the setting
            `private_hosts`.
        secrets: The instance that issues this call's placeholders.
    """

    def __init__(self, definition: GeneratedTool, context: ToolContext, secrets: ToolSecrets) -> None:
        self._definition, self._context, self._secrets = definition, context, secrets
        self._private_hosts = context.workspace.settings.private_hosts
        self._approved_origins: set[str] = set()
        self._request_count = 0
        self._has_side_effects = False

    def require_static_permissions(self) -> None:
        """Require approval for the origins and secrets in the code's literals, before any of it runs.

        Raises:
            ApprovalNeeded: An origin or a secret is not approved yet.
        """
        secret_names = list_secret_names(self._context.workspace)
        for literals in self._definition.extract_request_literals():
            if origin_match := next(filter(None, map(ORIGIN_PATTERN.match, literals)), None):
                try:
                    url = safe_http.parse_url(origin_match[0])
                    safe_http.reject_private_ip_literal(url, self._private_hosts)
                except ToolError:
                    continue  # send_request reports the error, if the code reaches this request.
                self._require_approval(url, [name for name in secret_names if name in literals])

    def send_request(self, arguments_json: str) -> Json:
        """Send the request that `arguments_json` describes, and return its status, headers and text.

        Raises:
            ApprovalNeeded: The origin or a secret is not approved yet.
            ToolError: The request is invalid, exceeds a limit, is blocked or fails.
        """
        self._request_count += 1
        if self._request_count > MAX_REQUESTS or len(arguments_json) > MAX_REQUEST_CHARACTERS:
            raise ToolError(
                f"A call may make {MAX_REQUESTS} requests of {MAX_REQUEST_CHARACTERS:,} characters each."
            )
        try:
            arguments = HttpRequestArguments.model_validate_json(arguments_json)
            template = self._build_request_template(arguments)
            secret_names = self._secrets.find_referenced_names(arguments_json)
            self._require_approval(template.url, secret_names)
            request = self._substitute_secrets(template, arguments.auth, secret_names)
            self._has_side_effects |= arguments.method not in ("GET", "HEAD")
            response = safe_http.send_request(
                request, self._private_hosts, self._context.stop, self._check_redirect
            )
        except ValidationError as error:
            detail = error.errors()[0]
            parameter_name = "".join(map(str, detail["loc"][:1]))
            raise ToolError(f"http_request, {parameter_name}: {detail['msg']}.") from None
        except httpx2.InvalidURL, UnicodeError:
            raise ToolError(
                "The address or a header is too long, or has characters that it cannot."
            ) from None
        except ToolError as error:
            raise ToolError(self._secrets.redact_text(str(error))) from None
        redact_text = self._secrets.redact_text
        return {
            "status": response.status,
            "headers": {redact_text(name): redact_text(value) for name, value in response.headers.items()},
            "text": redact_text(response.text),
        }

    def _build_request_template(self, arguments: HttpRequestArguments) -> httpx2.Request:
        url = safe_http.parse_url(arguments.url)
        if url.userinfo or self._secrets.find_referenced_names(url.host):
            raise ToolError("Keep secrets and user names out of the host. Use params, headers or auth.")
        safe_http.reject_private_ip_literal(url, self._private_hosts)
        params = {name: value for name, value in (arguments.params or {}).items() if value is not None}
        return httpx2.Request(
            arguments.method,
            url.copy_merge_params(params) if params else url,
            headers=arguments.headers,
            json=arguments.json_body,
            data=arguments.data if isinstance(arguments.data, dict) else None,
            content=arguments.data if isinstance(arguments.data, str) else None,
        )

    def _substitute_secrets(
        self, template: httpx2.Request, auth: tuple[str, str] | None, approved_names: Sequence[str]
    ) -> httpx2.Request:
        insert_secrets = partial(self._secrets.substitute_placeholders, approved_names=approved_names)
        headers = {
            name: insert_secrets(value)
            for name, value in template.headers.items()
            if name not in RESERVED_HEADERS
        }
        if auth:
            credentials = insert_secrets(":".join(auth))
            headers["authorization"] = "Basic " + base64.b64encode(credentials.encode()).decode()
        body, content_type = template.read().decode(), headers.get("content-type", "")
        if "json" in content_type:
            body = insert_secrets(body, lambda value: json.dumps(value)[1:-1])
        else:
            body = insert_secrets(body, percent_encode if "urlencoded" in content_type else str)
        raw_path = insert_secrets(template.url.raw_path.decode(), percent_encode)
        url = template.url.copy_with(raw_path=raw_path.encode())
        return httpx2.Request(template.method, url, headers=headers, content=body)

    def _check_redirect(self, url: httpx2.URL) -> None:
        if self._secrets.has_secret_value(str(url)):
            raise ToolError(
                f"A redirect would carry a secret to {safe_http.get_origin(url)}. Ask that host directly."
            )
        safe_http.reject_private_ip_literal(url, self._private_hosts)
        self._require_approval(url, [])

    def _require_approval(self, url: httpx2.URL, secret_names: Sequence[str]) -> None:
        """Approval to send a secret to an origin also covers the origin, so the user is asked once."""
        origin = safe_http.get_origin(url)
        try:
            for secret_name in secret_names or ([] if origin in self._approved_origins else [""]):
                self._context.require(self._build_permission(origin, secret_name))
        except ApprovalNeeded as approval_request:
            if not self._has_side_effects:
                raise
            # After approval the tool is called again, which would repeat the side effect.
            raise ToolError(
                f"{approval_request.permission.description} It has already sent data, so it cannot pause. "
                "Do not send that again: make this request from a separate tool."
            ) from None
        self._approved_origins.add(origin)

    def _build_permission(self, origin: str, secret_name: str) -> Permission:
        definition = self._definition
        secret_clause = f" and send it your secret {secret_name}" if secret_name else ""
        warning = ", unencrypted" if secret_name and origin.startswith("http:") else ""
        return Permission(
            # The fingerprint keeps changed code from inheriting the approvals of the old code.
            f"{GENERATED_ID_PREFIX}{definition.name}:{definition.fingerprint}:{origin} {secret_name}".strip(),
            f"The agent's own tool {definition.name} wants to contact {origin}{secret_clause}{warning}.",
            definition.code,
        )
