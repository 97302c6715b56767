"""Static analysis of a generated tool: its code is parsed here, and never executed."""

import ast
import hashlib
import re
from dataclasses import dataclass
from functools import cached_property
from inspect import Parameter
from typing import Any, Literal, Optional, Union

from agent.errors import ToolError

MAX_CODE_CHARACTERS = 20_000
MAX_DESCRIPTION_CHARACTERS = 1_000
MAX_SOURCE_LINE_CHARACTERS = 200  # For a line that an error message quotes.
ALLOWED_MODULES = (
    *("base64", "binascii", "bisect", "collections", "colorsys", "copy", "csv", "dataclasses", "datetime"),
    *("decimal", "fnmatch", "functools", "hashlib", "itertools", "json", "keyword", "math", "random", "re"),
    *("statistics", "time", "tomllib", "typing", "unicodedata"),
)
ANNOTATION_TYPES: dict[str, Any] = {
    **{
        builtin_type.__name__: builtin_type
        for builtin_type in (str, int, float, bool, list, dict, tuple, set)
    },
    **{"List": list, "Sequence": list, "Dict": dict, "Mapping": dict, "Tuple": tuple, "Set": set},
    **{"Any": Any, "object": Any, "Optional": Optional, "Union": Union, "Literal": Literal},
}


@dataclass(frozen=True)
class GeneratedTool:
    """The definition of a generated tool. A property raises ToolError if the code is not valid.

    Attributes:
        name: The name that the model calls.
        description: The description that the model reads.
        code: Untrusted Python source that defines the function.
    """

    name: str
    description: str
    code: str

    @property
    def fingerprint(self) -> str:
        """A hash of the syntax tree, which ignores comments and formatting."""
        return hashlib.sha256(ast.unparse(self.syntax_tree).encode()).hexdigest()[:24]

    @cached_property
    def syntax_tree(self) -> ast.Module:
        """The parsed code."""
        try:
            tree = ast.parse(self.code)
            ast.unparse(tree)  # Detects nesting that would overflow the stack in a later traversal.
        except SyntaxError as error:
            line = (error.text or "").strip()[:MAX_SOURCE_LINE_CHARACTERS]
            raise ToolError(f"SyntaxError in line {error.lineno}: {error.msg}\n{line}".strip()) from None
        except RecursionError, MemoryError:
            raise ToolError("The code is nested too deeply. Write it in simpler steps.") from None
        except ValueError as error:
            raise ToolError(f"The code is not plain Python text: {error}.") from None
        return tree

    @cached_property
    def function_node(self) -> ast.FunctionDef:
        """The function with the tool's name, or else the only public one."""
        functions = {node.name: node for node in self.syntax_tree.body if isinstance(node, ast.FunctionDef)}
        public_functions = [node for name, node in functions.items() if not name.startswith("_")]
        if self.name in functions or len(public_functions) == 1:
            return functions.get(self.name) or public_functions[0]
        raise ToolError(f"The code must define a plain function, such as def {self.name}(text: str) -> str.")

    @cached_property
    def parameters(self) -> list[Parameter]:
        """The function's parameters, all as keyword-only, with their types and defaults."""
        arguments = self.function_node.args
        if arguments.vararg or arguments.kwarg or arguments.posonlyargs:
            raise ToolError("Give each parameter a name and a type, without *args, **kwargs or /.")
        missing_defaults = [None] * (len(arguments.args) - len(arguments.defaults))
        defaults = [*missing_defaults, *arguments.defaults, *arguments.kw_defaults]
        return list(map(_build_parameter, [*arguments.args, *arguments.kwonlyargs], defaults, strict=True))

    def validate_definition(self) -> None:
        """Check the name, the description, the code's length and its imports.

        Raises:
            ToolError: A check failed. The message tells the model what to change.
        """
        # Under the text protocol, "finish" is how the model gives its answer.
        if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]{0,63}", self.name) or self.name.lower() == "finish":
            raise ToolError("Choose another name: up to 64 letters, digits and _, such as reverse_text.")
        if not 0 < len(self.description) <= MAX_DESCRIPTION_CHARACTERS:
            raise ToolError(f"Say what the tool does, in up to {MAX_DESCRIPTION_CHARACTERS:,} characters.")
        if len(self.code) > MAX_CODE_CHARACTERS:
            raise ToolError(
                f"The code is over {MAX_CODE_CHARACTERS:,} characters. Split it into smaller tools."
            )
        if missing_modules := sorted(self._list_imported_modules() - {*ALLOWED_MODULES, "__future__"}):
            raise ToolError(
                f"The sandbox has no module {', '.join(missing_modules)}. "
                f"It has {', '.join(ALLOWED_MODULES)}. "
                "Use http_request for the web and get_secret for keys; neither needs an import."
            )

    def extract_request_literals(self) -> list[list[str]]:
        """Return, for each call of http_request, the string literals that may flow into it."""
        assignments: dict[str, list[ast.expr]] = {}
        for node in ast.walk(self.syntax_tree):
            if isinstance(node, ast.Assign | ast.AnnAssign | ast.AugAssign) and node.value:
                target = node.targets[0] if isinstance(node, ast.Assign) else node.target
                target = target.value if isinstance(target, ast.Subscript) else target
                if isinstance(target, ast.Name):
                    assignments.setdefault(target.id, []).append(node.value)
        calls = filter(_is_request_call, ast.walk(self.syntax_tree))
        return [_collect_string_literals(call, dict(assignments)) for call in calls]

    def _list_imported_modules(self) -> set[str]:
        nodes = list(ast.walk(self.syntax_tree))
        modules = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
        return modules | {node.module or "." for node in nodes if isinstance(node, ast.ImportFrom)}


def _build_parameter(argument: ast.arg, default: ast.expr | None) -> Parameter:
    try:
        return Parameter(
            argument.arg,
            Parameter.KEYWORD_ONLY,
            annotation=_resolve_annotation(argument.annotation) if argument.annotation else Any,
            default=ast.literal_eval(default) if default else Parameter.empty,
        )
    except KeyError, TypeError, ValueError, SyntaxError:
        raise ToolError(
            f"Give the parameter {argument.arg} a plain type, such as str, int, float, bool, list[str] "
            "or dict, and a literal value if it has a default."
        ) from None


def _resolve_annotation(node: ast.expr) -> Any:
    """Resolve `node` by lookup, since `eval` would run untrusted code outside the sandbox."""
    match node:
        case ast.Name(name) | ast.Attribute(ast.Name("typing"), name):
            return ANNOTATION_TYPES[name]
        case ast.Constant(None):
            return type(None)
        case ast.Constant(str(forward_reference)):
            return _resolve_annotation(ast.parse(forward_reference, mode="eval").body)
        case ast.BinOp(left, ast.BitOr(), right):
            return _resolve_annotation(left) | _resolve_annotation(right)
        case ast.Tuple(items):
            return tuple(... if ast.unparse(item) == "..." else _resolve_annotation(item) for item in items)
        case ast.Subscript(origin_node, argument_node):
            generic_type = _resolve_annotation(origin_node)
            resolve_argument = ast.literal_eval if generic_type is Literal else _resolve_annotation
            return generic_type[resolve_argument(argument_node)]
    raise TypeError(node)


def _is_request_call(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and getattr(node.func, "id", "") == "http_request"


def _collect_string_literals(call: ast.AST, assignments: dict[str, list[ast.expr]]) -> list[str]:
    literals, stack = [], list(ast.iter_child_nodes(call))[::-1]
    while stack:
        match node := stack.pop():
            case ast.Constant(str(text)):
                literals.append(text)
            case ast.Name(name):
                stack += assignments.pop(name, [])[::-1]
            case _ if not _is_request_call(node):
                stack += list(ast.iter_child_nodes(node))[::-1]
    return literals
