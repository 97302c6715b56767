"""A visitor's workspace on a shared host. It restricts models, and hides the host's URLs and paths."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import PurePath

from agent.engine.run_request import parse_model
from agent.errors import ModelError
from agent.providers import PROVIDERS, get_profile
from agent.runtime.assistants.library import list_assistants
from agent.runtime.host_redaction import redact_hosts_and_paths
from agent.values import ModelChoice, Provider
from agent.workspace import Workspace

PUBLIC_PROVIDERS = [name for name, provider in PROVIDERS.items() if provider.key_variable]


def format_model_label(model: str) -> str:
    """Return `model` without its directory if it is the path of a GGUF file."""
    return PurePath(model).name if model.lower().endswith(".gguf") else model


@dataclass(frozen=True)
class VisitorWorkspace(Workspace):
    """A workspace that allows only the host's shared models, unless the visitor supplies an API key."""

    @cached_property
    def shared_models(self) -> list[ModelChoice]:
        """The models that the host pays for. The first is the default."""
        settings = self.settings
        return [parse_model(name, settings) for name in settings.shared_models] or [settings.resolve_model()]

    def list_allowed_models(self, provider: Provider) -> list[str]:
        """Return the labels of the shared models of `provider`, or [] if the visitor's key allows any."""
        labels = [
            format_model_label(shared_model.model)
            for shared_model in self.shared_models
            if shared_model.provider == provider
        ]
        return [] if self._get_visitor_api_key(provider) else labels

    def authorize_model(self, requested_model: ModelChoice) -> ModelChoice:
        """Return `requested_model` with the base URL and `max_tokens` that this visitor may use.

        Raises:
            ModelError: If it is not a shared model and the visitor has no API key for its provider.
        """
        if self._get_visitor_api_key(requested_model.provider):
            return replace(requested_model, base_url=get_profile(requested_model).base_url)
        for shared_model in self.shared_models:
            if shared_model.provider == requested_model.provider and requested_model.model in (
                shared_model.model,
                format_model_label(shared_model.model),
            ):
                max_tokens = min(
                    filter(None, (requested_model.max_tokens, shared_model.max_tokens)), default=None
                )
                return replace(
                    requested_model,
                    model=shared_model.model,
                    base_url=shared_model.base_url,
                    max_tokens=max_tokens,
                )
        raise self._build_not_offered_error(requested_model)

    def resolve_allowed_model(self, requested_model: ModelChoice) -> ModelChoice:
        """Like `authorize_model`, but fall back to a shared model or to a provider that needs a key."""
        provider_models = [
            shared_model
            for shared_model in self.shared_models
            if shared_model.provider == requested_model.provider
        ]
        try:
            return self.authorize_model(requested_model)
        except ModelError:
            if provider_models or requested_model.provider not in PUBLIC_PROVIDERS:
                return (provider_models or self.shared_models)[0]
            return replace(requested_model, base_url=get_profile(requested_model).base_url)

    def get_api_key(self, choice: ModelChoice) -> str:
        """Authorize `choice` and return its key. Resumed, forked and imported runs all call this too.

        Raises:
            ModelError: If the model is not allowed, or its `max_tokens` exceeds the host's.
        """
        is_public = choice.provider in PUBLIC_PROVIDERS
        is_public = is_public and choice.base_url == get_profile(choice).base_url
        if is_public and self._get_visitor_api_key(choice.provider):
            return self._get_visitor_api_key(choice.provider)
        if any(_get_model_key(shared_model) == _get_model_key(choice) for shared_model in self.shared_models):
            max_tokens = self.settings.max_tokens
            if max_tokens and not 0 < (choice.max_tokens or 0) <= max_tokens:
                raise ModelError(
                    f"The host limits replies to {max_tokens:,} tokens, but this run has "
                    f"max_tokens={choice.max_tokens}. Retry to continue with the sidebar's settings."
                )
            return self.settings.get_api_key(choice)
        if is_public:
            return ""
        raise self._build_not_offered_error(choice)

    def list_allowed_providers(self) -> list[Provider]:
        """Return the providers of the shared models, then those for which a visitor may supply a key."""
        return list(dict.fromkeys([*(model.provider for model in self.shared_models), *PUBLIC_PROVIDERS]))

    def get_api_key_scope(self, provider: Provider) -> tuple[str, str]:
        """Return where a visitor's key for `provider` may be sent: never to a server of the host's."""
        return provider, PROVIDERS[provider].base_url

    def can_test_connection(self, provider: Provider) -> bool:
        """Return whether the visitor has a key for `provider`, since a test bypasses the quota."""
        return self.get_api_key_scope(provider) in self.session_api_keys

    def bind_assistant(self, key: str) -> Workspace:
        """A stored run may name an assistant that the host no longer publishes, and then gets no files."""
        is_allowed = key and any(assistant.key == key for assistant in list_assistants(self).values())
        return super().bind_assistant(key if is_allowed else "")

    def redact_secrets(self, text: str) -> str:
        return redact_hosts_and_paths(super().redact_secrets(text), self.shared_models, self.settings.home)

    def _get_visitor_api_key(self, provider: Provider) -> str:
        is_public = provider in PUBLIC_PROVIDERS
        return self.session_api_keys.get((provider, PROVIDERS[provider].base_url), "") if is_public else ""

    def _build_not_offered_error(self, requested_model: ModelChoice) -> ModelError:
        model_names = ", ".join(
            f"{shared_model.provider}:{format_model_label(shared_model.model)}"
            for shared_model in self.shared_models
        )
        key_advice = f", or enter your own {get_profile(requested_model).label} key in the sidebar"
        key_advice = key_advice if requested_model.provider in PUBLIC_PROVIDERS else ""
        return ModelError(f"The host does not offer that model. Choose {model_names}{key_advice}.")


def _get_model_key(choice: ModelChoice) -> tuple[str, str, str]:
    return choice.provider, choice.model, choice.base_url
