"""The delegate tool, which runs a subagent for each sub-question."""

from agent.errors import ToolError
from agent.toolbox.tool import ToolContext, tool


@tool(is_advanced=True, runs_subagents=True)
def delegate(questions: list[str], context: ToolContext) -> str:
    """Give independent sub-questions to helper agents, which work at the same time.

    Worth it only where each needs several steps. A helper sees its own question and nothing else,
    and cannot ask for the user's approval.

    Args:
        questions: Up to five questions, each complete in itself.
    """
    if context.run_subagents is None:
        raise ToolError("delegate works only inside a run. Ask the agent a question with several parts.")
    reports = []
    for subagent_trace in context.run_subagents(questions):
        label = "Answer" if subagent_trace.finished else "Unfinished answer"
        outcome = (
            f"{label}: {subagent_trace.answer}"
            if subagent_trace.answer
            else f"No answer. {subagent_trace.error}"
        )
        reports.append(f"Question: {subagent_trace.started.question}\n{outcome}")
    return "\n\n".join(reports)
