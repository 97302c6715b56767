"""Reduce a run's pasted files to the passages that support its answer, for an export."""

from agent.evidence.checking import check_answer
from agent.evidence.quotes import find_pasted_citation
from agent.trace import Trace

EXCERPTS_HEADING = "(The files were pasted in here. An export keeps only the lines that the answer cites.)"
MAX_CONTEXT_CHARACTERS = 200  # On each side of a value, for a line that is a whole paragraph.


def excerpt_pasted_files(trace: Trace) -> str:
    """Return text in which `check_answer` finds the same values as in the pasted files of `trace`."""
    text, excerpts = trace.prompt.pasted_files, []
    if text.startswith(EXCERPTS_HEADING):
        return text
    for claim in check_answer(trace):
        if claim.origin and claim.origin.is_pasted and claim.passage:
            start, end = claim.passage
            before = text[max(start - MAX_CONTEXT_CHARACTERS, 0) : start].rpartition("\n")[2]
            after = text[end : end + MAX_CONTEXT_CHARACTERS].partition("\n")[0]
            excerpts.append(f"[{find_pasted_citation(text, start)}]\n{before}{text[start:end]}{after}")
    return "\n\n".join([EXCERPTS_HEADING, *dict.fromkeys(excerpts)])
