"""The user's own strategies: each public `Strategy` in a Python file under strategies/."""

from pathlib import Path
from types import ModuleType

from agent.engine.context import Strategy
from agent.engine.strategies import STRATEGIES
from agent.errors import NotFoundError
from agent.settings import Settings
from agent.text.formatting import format_slug
from agent.toolbox.source_files import SourceFile, SourceFileRegistry

STRATEGIES_DIRECTORY_NAME = "strategies"


def list_strategies(settings: Settings, wait: bool = True) -> dict[str, Strategy]:
    """Return every strategy by name: the built-in ones, then those of the user's files.

    Args:
        settings: The configuration, which supplies the home directory, and in shared mode an allowlist.
        wait: Whether to wait for a file that is slow to load, or to omit its strategies.
    """
    strategies = dict(STRATEGIES)
    for file in _load_strategy_files(settings, wait):
        for name, strategy in file.items:
            if not settings.shared or name in map(format_slug, settings.shared_strategies):
                strategies.setdefault(name, strategy)
    return strategies


def get_strategy(name: str, settings: Settings) -> Strategy:
    """Return a strategy. A built-in name loads no file.

    Args:
        name: The strategy's name, such as "react".
        settings: The configuration, which supplies the home directory.

    Raises:
        NotFoundError: If `name` is unknown. The message lists the valid names and any load errors.
    """
    strategies = STRATEGIES if name in STRATEGIES else list_strategies(settings)
    if name not in strategies:
        message = f"There is no strategy named {name}. Choose from {', '.join(strategies)}."
        raise NotFoundError(" ".join([message, *list_strategy_errors(settings)]))
    return strategies[name]


def get_source_digest(name: str, settings: Settings) -> str:
    """Return a digest of the file that defines a strategy, or "" if none does.

    Args:
        name: The strategy's name.
        settings: The configuration, which supplies the home directory.
    """
    files = _load_strategy_files(settings, wait=True)
    return next((file.digest for file in files if name in dict(file.items)), "")


def list_strategy_errors(settings: Settings) -> list[str]:
    """Return the strategy files' errors. They can contain paths, so in shared `settings` there are none."""
    messages, file_names = [], dict[str, str]()
    for file in [] if settings.shared else _load_strategy_files(settings, wait=False):
        messages += file.load_errors
        for name, _ in file.items:
            if file_names.setdefault(name, file.path.name) != file.path.name:
                messages.append(f"{file.path.name}: {file_names[name]} already defines {name}. Rename one.")
    return messages


def derive_strategy_name(strategy: Strategy) -> str:
    """Return a name for `strategy`, which was passed to `run`. It differs from every built-in name."""
    name = format_slug(strategy.title) or "custom"
    return f"custom-{name}" if name in STRATEGIES else name


def _collect_strategies(module: ModuleType, _: Path) -> tuple[list[tuple[str, Strategy]], list[str]]:
    """Return each public `Strategy` of `module` with its variable's name, and the error messages."""
    strategies = {
        format_slug(variable): value
        for variable, value in vars(module).items()
        if isinstance(value, Strategy) and not variable.startswith("_")
    }
    messages = [
        f"{name} is the name of a built-in strategy. Rename the variable."
        for name in strategies.keys() & STRATEGIES.keys()
    ]
    if not strategies:
        messages.append("It defines no strategy. Assign one to a variable, as in: careful = Strategy(...)")
    return [item for item in strategies.items() if item[0] not in STRATEGIES], messages


_registry = SourceFileRegistry(_collect_strategies)


def _load_strategy_files(settings: Settings, wait: bool) -> list[SourceFile[tuple[str, Strategy]]]:
    return _registry.load_files(settings.home / STRATEGIES_DIRECTORY_NAME, wait)
