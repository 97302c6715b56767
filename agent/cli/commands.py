"""The commands and their options.

Each command imports the engine only when it runs, which keeps --help fast. A command's docstring is its help
text, and each parameter is documented by its own `help`.
"""

import os
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from agent.providers import PROVIDERS

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

PROVIDERS_HELP = f"One of {', '.join(PROVIDERS)}."
STRATEGIES_HELP = (
    "react, direct, full-context, cot, cot-sc, rag, act, plan-and-execute, react-cot-sc, cot-sc-react "
    "or one of your own."
)

ProviderOption = Annotated[str | None, Option(metavar="NAME", help=PROVIDERS_HELP)]
ModelOption = Annotated[str | None, Option(metavar="NAME", help="The model's name, or a .gguf file.")]
BaseUrlOption = Annotated[str | None, Option(metavar="URL", help="The base URL of the model's server.")]
ProtocolOption = Annotated[str | None, Option(metavar="native|text", help="How the model calls tools.")]
MaxStepsOption = Annotated[int | None, Option("--steps", metavar="N", help="The step limit. [default: 10]")]
MaxTokensOption = Annotated[int | None, Option(metavar="N", help="The token limit of one reply.")]
TemperatureOption = Annotated[
    float | None, Option(metavar="T", help="From 0 to 2, if the model supports it.")
]
ToolsOption = Annotated[str | None, Option("--tools", metavar="A,B", help="Enable only these tools.")]
AttachOption = Annotated[
    list[Path] | None, Option("--attach", metavar="FILE", help="A document or table. May be repeated.")
]
StrategyOption = Annotated[str | None, Option(metavar="NAME", help=f"{STRATEGIES_HELP} [default: react]")]
StrategiesOption = Annotated[
    str | None,
    Option(
        metavar="A,B",
        help=f"Any of {STRATEGIES_HELP} Name a model as in cot@ollama:qwen3:8b. [default: react,direct]",
    ),
]
AssistantOption = Annotated[
    list[str] | None,
    Option(
        "--assistant",
        metavar="NAME_OR_PATH",
        help="A saved assistant, a directory or a zip. On compare and eval, repeat it for columns of each.",
    ),
]
InstructionsOption = Annotated[
    str | None, Option(metavar="TEXT", help="Your own instructions to the model, in every column.")
]
QuestionArgument = Annotated[str | None, Argument(metavar="QUESTION", help="Or pipe it in.")]
QuestionFileOption = Annotated[
    Path | None, Option("--file", "-f", metavar="FILE", help="Read the question from this file.")
]
ApproveAllOption = Annotated[bool, Option("--yes", "-y", help="Allow every action that needs approval.")]
VerboseOption = Annotated[
    bool, Option("--verbose", "-v", help="Show prompts, whole observations and timings.")
]
JsonOption = Annotated[bool, Option("--json", help="Print JSON.")]


def _apply_debug_option(is_enabled: bool) -> None:
    if is_enabled:
        from agent.settings.debug import enable_debug_logging

        os.environ["THOUGHTLINE_DEBUG"] = "true"  # Inherited by the Streamlit process.
        enable_debug_logging()


DebugOption = Annotated[
    bool,
    Option(
        "--debug", callback=_apply_debug_option, help="Log tracebacks and model requests to standard error."
    ),
]


@app.callback(invoke_without_command=True)
def run_default_command(context: typer.Context, debug: DebugOption = False) -> None:
    """Watch an agent think, use tools and answer. With no command, open the page in a browser."""
    if context.invoked_subcommand is None:
        from agent.cli.serve import start_web_app

        start_web_app()


@app.command("ask")
def ask_question(
    context: typer.Context,
    question: QuestionArgument = None,
    question_path: QuestionFileOption = None,
    strategy: StrategyOption = None,
    assistant_references: AssistantOption = None,
    instructions: InstructionsOption = None,
    tool_names: ToolsOption = None,
    attachment_paths: AttachOption = None,
    approve_all: ApproveAllOption = False,
    verbose: VerboseOption = False,
    as_json: JsonOption = False,
    max_steps: MaxStepsOption = None,
    provider: ProviderOption = None,
    model: ModelOption = None,
    base_url: BaseUrlOption = None,
    protocol: ProtocolOption = None,
    max_tokens: MaxTokensOption = None,
    temperature: TemperatureOption = None,
    debug: DebugOption = False,
) -> None:
    """Ask a question, or with none, start a chat."""
    from agent.cli.ask import ChatSession, run_ask_command
    from agent.cli.options import build_command_context, read_question

    command_context = build_command_context(context.params, strategy, default_column_count=1)
    session = ChatSession(command_context, approve_all, verbose, as_json)
    run_ask_command(session, read_question(question, question_path))


@app.command("compare")
def compare_strategies(
    context: typer.Context,
    question: QuestionArgument = None,
    question_path: QuestionFileOption = None,
    strategies: StrategiesOption = None,
    assistant_references: AssistantOption = None,
    instructions: InstructionsOption = None,
    tool_names: ToolsOption = None,
    attachment_paths: AttachOption = None,
    approve_all: ApproveAllOption = False,
    verbose: VerboseOption = False,
    as_json: JsonOption = False,
    max_steps: MaxStepsOption = None,
    provider: ProviderOption = None,
    model: ModelOption = None,
    base_url: BaseUrlOption = None,
    protocol: ProtocolOption = None,
    max_tokens: MaxTokensOption = None,
    temperature: TemperatureOption = None,
    debug: DebugOption = False,
) -> None:
    """Answer one question with up to four strategies at once."""
    from agent.cli.ask import ChatSession, run_compare_command
    from agent.cli.options import build_command_context, read_question

    command_context = build_command_context(context.params, strategies)
    session = ChatSession(command_context, approve_all, verbose, as_json)
    run_compare_command(session, read_question(question, question_path))


@app.command("eval")
def evaluate_strategies(
    context: typer.Context,
    dataset_path: Annotated[Path, Argument(metavar="FILE", help="CSV, TSV, Excel or JSON Lines.")],
    limit: Annotated[int | None, Option(min=1, metavar="N", help="Ask only this many questions.")] = None,
    offset: Annotated[int, Option("--skip", min=0, metavar="N", help="Skip the first N questions.")] = 0,
    strategies: StrategiesOption = None,
    answer_form: Annotated[
        str | None, Option(metavar="TEXT", help="The answer format instruction for every strategy.")
    ] = None,
    ignore_stored: Annotated[
        bool, Option("--fresh", help="Ask again, instead of using stored answers.")
    ] = False,
    allow_queries: Annotated[
        bool, Option("--allow-queries", help="Let search queries hold words from private data.")
    ] = False,
    concurrency: Annotated[
        int | None, Option(min=1, max=64, metavar="N", help="Concurrent runs. [default: by provider]")
    ] = None,
    csv_path: Annotated[
        Path | None, Option("--csv", metavar="FILE", help="Write every answer and score to this file.")
    ] = None,
    assistant_references: AssistantOption = None,
    instructions: InstructionsOption = None,
    tool_names: ToolsOption = None,
    attachment_paths: AttachOption = None,
    as_json: JsonOption = False,
    max_steps: MaxStepsOption = None,
    provider: ProviderOption = None,
    model: ModelOption = None,
    base_url: BaseUrlOption = None,
    protocol: ProtocolOption = None,
    max_tokens: MaxTokensOption = None,
    temperature: TemperatureOption = None,
    debug: DebugOption = False,
) -> None:
    """Score strategies on a file of questions.

    Stop with Ctrl-C at any time: the same command resumes the evaluation.
    """
    from agent.cli.evaluate import check_output_path, find_or_create_scoreboard, run_evaluation
    from agent.cli.options import build_command_context

    check_output_path(csv_path, [dataset_path, *(attachment_paths or [])])
    command_context = build_command_context(context.params, strategies)
    question_slice = slice(offset, limit and offset + limit)
    scoreboard = find_or_create_scoreboard(
        command_context, dataset_path, question_slice, answer_form, ignore_stored, allow_queries
    )
    run_evaluation(command_context.workspace, scoreboard, concurrency, as_json, csv_path)


# An input such as "-5 + 3" must not be parsed as an option.
@app.command("tool", context_settings={"ignore_unknown_options": True})
def call_or_list_tools(
    tool_name: Annotated[str | None, Argument(metavar="NAME")] = None,
    tool_input: Annotated[
        str | None,
        Argument(metavar="INPUT", help="The first argument's text, or a JSON object of arguments."),
    ] = None,
    attachment_paths: AttachOption = None,
    approve_all: Annotated[bool, Option("--yes", help="Allow the call, if it needs approval.")] = False,
    debug: DebugOption = False,
) -> None:
    """Call one tool directly, or list all tools."""
    from agent.cli.options import load_workspace
    from agent.cli.tools import print_tools, run_tool_command

    workspace = load_workspace({})
    if tool_name is None:
        print_tools(workspace)
    else:
        run_tool_command(workspace, tool_name, tool_input, attachment_paths or [], approve_all)


@app.command("history")
def list_runs(
    limit: Annotated[
        int | None, Option(min=1, metavar="N", help="How many runs. [default: 20, or all with --json]")
    ] = None,
    as_json: JsonOption = False,
    debug: DebugOption = False,
) -> None:
    """List the stored runs, newest first."""
    from agent.cli.history import print_history
    from agent.cli.options import load_workspace

    print_history(load_workspace({}), limit, as_json)


@app.command("trust")
def grant_trust(
    directory: Annotated[Path, Argument(metavar="DIRECTORY")] = Path(), debug: DebugOption = False
) -> None:
    """Let a directory's settings, as they are now, run code and redirect data."""
    from agent.cli.trust import trust_directory

    trust_directory(directory)


@app.command("check")
def check_connection(
    context: typer.Context,
    provider: ProviderOption = None,
    model: ModelOption = None,
    base_url: BaseUrlOption = None,
    debug: DebugOption = False,
) -> None:
    """Test the connection to the model."""
    from agent.cli.check import check_model
    from agent.cli.options import load_workspace

    check_model(load_workspace(context.params))
