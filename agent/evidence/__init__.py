"""Check an answer's numbers, dates and names against the run's observations, with no model call."""

from agent.evidence.checking import check_answer, check_baseline_answer, invented_operands
from agent.evidence.claims import Claim, ClaimStatus
from agent.evidence.comparison import compare_answers
from agent.evidence.conflicts import Conflict, find_conflicts
from agent.evidence.operands import Operand
from agent.evidence.quotes import Quote

__all__ = [
    "Claim",
    "ClaimStatus",
    "Conflict",
    "Operand",
    "Quote",
    "check_answer",
    "check_baseline_answer",
    "compare_answers",
    "find_conflicts",
    "invented_operands",
]
