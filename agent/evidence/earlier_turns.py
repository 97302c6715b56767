"""Lazy, bounded access to the sources of a chat's earlier turns."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from functools import partial
from itertools import islice

from agent.evidence.operands import OperandDependency, find_operand
from agent.evidence.sources import EvidenceSources, get_evidence_sources
from agent.trace import Trace

MAX_EARLIER_TURNS = 20


class EarlierTurns:
    """The runs that precede one run. A turn is identified by `turns_ago`, which is 0 for that run."""

    def __init__(self, sources: EvidenceSources, earlier_traces: Iterable[Trace]) -> None:
        self._loaded_sources = [sources]
        self._remaining_traces = islice(earlier_traces, MAX_EARLIER_TURNS)
        self._has_source_cache: dict[tuple[Decimal, int], bool] = {}

    def iter_sources(self, after: int = 0) -> Iterator[tuple[int, EvidenceSources]]:
        """Yield `turns_ago` and the sources of each turn older than `after`, loading it on first use."""
        for turns_ago in range(after + 1, MAX_EARLIER_TURNS + 1):
            if turns_ago == len(self._loaded_sources):
                trace = next(self._remaining_traces, None)
                if trace is None:
                    return
                self._loaded_sources.append(get_evidence_sources(trace))
            yield turns_ago, self._loaded_sources[turns_ago]

    def has_unavailable_turn(self, answer_turns: Sequence[int], turns_ago: int = 0) -> bool:
        """Return whether a matching answer's trace is unavailable. Call it after exhausting `iter_sources`.

        Args:
            answer_turns: The result of `find_earlier_answers` for one turn.
            turns_ago: That turn.
        """
        return any(turns_ago + offset >= len(self._loaded_sources) for offset in answer_turns)

    def list_unsourced_operands(
        self, dependencies: Iterable[OperandDependency], turns_ago: int = 0
    ) -> tuple[str, ...]:
        """Return the text of the operands for which no older turn has a source either.

        Args:
            dependencies: The operands with no source in their own run.
            turns_ago: That run.
        """
        return tuple(
            dependency.text
            for dependency in dependencies
            # The model sees only the answers of earlier turns, so it cannot have copied any other number.
            if not (dependency.in_history and self._has_source(dependency.value, turns_ago))
        )

    def _has_source(self, value: Decimal, turns_ago: int) -> bool:
        if (value, turns_ago) not in self._has_source_cache:
            answer_turns = self._loaded_sources[turns_ago].find_earlier_answers(
                partial(find_operand, value=value)
            )
            self._has_source_cache[value, turns_ago] = any(
                not self.list_unsourced_operands(match.origin.dependencies, older_turn)
                for older_turn, sources in self.iter_sources(turns_ago)
                for match in find_operand(sources.observation_index, value, allow_rounding=True)
            ) or self.has_unavailable_turn(answer_turns, turns_ago)
        return self._has_source_cache[value, turns_ago]
