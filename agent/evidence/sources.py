"""Index a run's observations in order, and record the calculator operands that have no source."""

import re
import threading
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import cached_property, partial
from operator import itemgetter

from cachetools import LRUCache, cached

from agent.events import Event, Observation
from agent.evidence.index import EvidenceIndex
from agent.evidence.language import is_english
from agent.evidence.mentions import mask_spans, mask_urls_and_citations
from agent.evidence.operands import (
    KNOWN_CONSTANTS,
    Operand,
    OperandDependency,
    extract_operands,
    find_operand,
    format_arguments,
    is_unit_conversion,
    iter_leaf_strings,
)
from agent.evidence.origins import CALCULATOR_TOOL_NAME, EvidenceOrigin
from agent.evidence.word_lists import IMPLIED_NUMBERS
from agent.trace import Step, Trace
from agent.values import Call

MAX_OPERANDS_PER_RESULT = 8  # Bounds the operands that a long chain of calculations accumulates.
MAX_CACHED_RUNS = 64
MAX_CACHED_PASTES = 2
MAX_CACHED_ANSWER_CHARACTERS = 250_000
# "No results for", "Could not find" and the like, which are followed by the model's own query.
SEARCH_STATUS_PREFIX_PATTERN = re.compile(
    r"(?i)\b(?:no|not|nothing|results?|match(?:es)?|search(?:ed)?|query)\b[^.\n]*\Z"
)
SEARCH_STATUS_SUFFIX_PATTERN = re.compile(
    r"""["”'\]]? (?:is|was|does|could) not\b|["”'\]] (?:may|can|could) (?:refer|mean)"""
)

_cache: LRUCache[tuple[float, float, int], tuple[list[Event], EvidenceSources]] = LRUCache(MAX_CACHED_RUNS)
_cache_lock = threading.Lock()


def get_evidence_sources(trace: Trace) -> EvidenceSources:
    """Return the sources of `trace`. They are cached by its events, so a reloaded trace is not reindexed."""
    events = list(trace.events)
    key = (trace.started.at, trace.ended.at if trace.ended else 0, len(events))
    with _cache_lock:
        entry = _cache.get(key)
    if not entry or entry[0] != events:
        entry = events, EvidenceSources(trace)
        with _cache_lock:
            _cache[key] = entry
    return entry[1]


def build_text_index(*texts: str) -> EvidenceIndex[None]:
    """Return an index of `texts`, which are questions or answers."""
    index: EvidenceIndex[None] = EvidenceIndex()
    for text in texts:
        index.add_text(text, None, is_localized=not is_english(text))
    return index


@cached(LRUCache(MAX_CACHED_ANSWER_CHARACTERS, getsizeof=itemgetter(1)), lock=threading.Lock())
def _get_shared_text_index(text: str) -> tuple[EvidenceIndex[None], int]:
    """Return the index and its size. Many runs share `text`, an answer or instructions."""
    return build_text_index(text), len(text) + 1


@cached(LRUCache(MAX_CACHED_PASTES), lock=threading.Lock())
def _get_pasted_files_index(text: str) -> EvidenceIndex[EvidenceOrigin]:
    index: EvidenceIndex[EvidenceOrigin] = EvidenceIndex()
    _add_pasted_files(index, text)
    return index


def _add_pasted_files(index: EvidenceIndex[EvidenceOrigin], text: str) -> None:
    index.add_text(
        mask_urls_and_citations(text), EvidenceOrigin(None, None, text), is_localized=not is_english(text)
    )


class EvidenceSources:
    """The indexed observations, edits and chat history of one run, including those of its subagents.

    Attributes:
        started: The run's first event.
        observation_index: The tool results, pasted files, and the text that the user typed in a fork.
        unsourced_operands: The calculator operands with no source in this run, in order.
        constant_operands: The calculator operands that are constants or unit conversions.
    """

    def __init__(self, trace: Trace) -> None:
        self.started = trace.started
        self.observation_index: EvidenceIndex[EvidenceOrigin] = EvidenceIndex()
        self.unsourced_operands: list[tuple[Operand, OperandDependency]] = []
        self.constant_operands: set[Decimal] = set()
        if trace.prompt.pasted_files and any(step.actions or step.reply.edited for step in trace.all_steps):
            _add_pasted_files(self.observation_index, trace.prompt.pasted_files)
        elif trace.prompt.pasted_files:  # No step adds to the index, so all such runs can share it.
            self.observation_index = _get_pasted_files_index(trace.prompt.pasted_files)
        self._index_trace(trace, None)

    @cached_property
    def user_text_index(self) -> EvidenceIndex[None]:
        """The index of the user's questions in this chat."""
        return build_text_index(
            *(exchange.question for exchange in self.started.history), self.started.question
        )

    @cached_property
    def instructions_index(self) -> EvidenceIndex[None]:
        """The index of the user's instructions to the model."""
        return _get_shared_text_index(self.started.instructions)[0]

    def find_earlier_answers(self, find_value: Callable[[EvidenceIndex[None]], object]) -> list[int]:
        """Return the age in turns, from 1, of each earlier answer whose index `find_value` matches."""
        return [turns_ago for turns_ago, index in enumerate(self._answer_indexes, 1) if find_value(index)]

    @cached_property
    def _answer_indexes(self) -> list[EvidenceIndex[None]]:
        return [_get_shared_text_index(exchange.answer)[0] for exchange in reversed(self.started.history)]

    @cached_property
    def _question_index(self) -> EvidenceIndex[None]:
        question = self.started.question
        return build_text_index(
            question,
            *(numbers for pattern, numbers in IMPLIED_NUMBERS.items() if re.search(pattern, question, re.I)),
        )

    def _index_trace(self, trace: Trace, parent_location: tuple[int, str] | None) -> None:
        for step in trace.all_steps:
            self._index_edited_reply(step)
            # The calls of one step are generated together, so none can use another's result.
            locations = [parent_location or (step.number, call.id) for call in step.actions]
            dependencies_by_call = [
                self._record_unsourced_operands(step, call, location)
                for call, location in zip(step.actions, locations, strict=True)
            ]
            for call, location, dependencies in zip(
                step.actions, locations, dependencies_by_call, strict=True
            ):
                observation = step.observations_by_call_id.get(call.id)
                if observation and observation.edited:
                    self._index_edit(EvidenceOrigin(*location, observation.content, call, observation))
                elif call.id in step.subagents:
                    for subagent_trace in step.subagents[call.id].values():
                        self._index_trace(subagent_trace, location)
                elif observation and not observation.error:
                    in_subagent = parent_location is not None
                    origin = EvidenceOrigin(
                        *location, observation.content, call, observation, in_subagent, dependencies
                    )
                    self._index_observation(call, observation, origin)

    def _index_edited_reply(self, step: Step) -> None:
        if "thought" in step.reply.edited:
            self._index_edit(EvidenceOrigin(step.number, None, step.thought))
        for call in step.actions if "action" in step.reply.edited else ():
            self._index_edit(EvidenceOrigin(step.number, call.id, format_arguments(call), call))

    def _index_edit(self, origin: EvidenceOrigin) -> None:
        text = mask_urls_and_citations(origin.text)
        self.observation_index.add_text(text, origin, is_localized=not is_english(text))

    def _index_observation(self, call: Call, observation: Observation, origin: EvidenceOrigin) -> None:
        text = mask_urls_and_citations(observation.content)
        if observation.sources:
            # A retrieved page can contain the query, so only status messages are masked.
            for argument in filter(str.strip, iter_leaf_strings(call.arguments)):
                text = mask_spans(text, _find_query_echoes(argument.strip(), text))
            is_localized = not observation.table and not is_english(text)
            self.observation_index.add_text(text, origin, is_localized=is_localized)
        elif origin.is_calculated and len(extract_operands(call)) > 1:
            # The result of 144 / 12 equals an operand, but is not an echo.
            self.observation_index.add_text(text, origin)
        else:
            self.observation_index.add_text(text, origin, echoed_text=format_arguments(call))

    def _record_unsourced_operands(
        self, step: Step, call: Call, location: tuple[int, str]
    ) -> tuple[OperandDependency, ...]:
        """Record a calculator call's unsourced operands, and return all those that its result depends on."""
        observation = step.observations_by_call_id.get(call.id)
        if call.name != CALCULATOR_TOOL_NAME or call.problem or (observation and observation.error):
            return ()
        if "action" in step.reply.edited:
            return ()
        dependencies: list[OperandDependency] = []
        for text, value in dict(extract_operands(call)).items():
            inherited_dependencies = self._find_dependencies(value)
            if inherited_dependencies is None:
                dependency = OperandDependency(
                    text, value, bool(self.find_earlier_answers(partial(find_operand, value=value)))
                )
                self.unsourced_operands.append((Operand(*location, text), dependency))
                inherited_dependencies = (dependency,)
            dependencies += inherited_dependencies
        return tuple(dict.fromkeys(dependencies))[:MAX_OPERANDS_PER_RESULT]

    def _find_dependencies(self, value: Decimal) -> tuple[OperandDependency, ...] | None:
        """Return the unsourced operands that `value` depends on, or None if it has no source itself."""
        if find_operand(self._question_index, value) or find_operand(self.instructions_index, value):
            return ()
        matches = find_operand(self.observation_index, value, allow_rounding=True)
        # The history is searched last, since it is long and seldom needed.
        if any(not match.origin.dependencies for match in matches) or find_operand(
            self.user_text_index, value
        ):
            return ()
        if matches and value not in (0, 1):
            return matches[0].origin.dependencies
        if value in KNOWN_CONSTANTS or is_unit_conversion(value, self._question_index):
            self.constant_operands.add(value)
            return ()
        return None


def _find_query_echoes(query: str, text: str) -> Iterator[tuple[int, int]]:
    """Yield the spans where `text` repeats `query` in a status message such as "No results for"."""
    for match in re.finditer(rf"(?i){re.escape(query)}(?!\w)", text):
        start, end = match.span()
        preceding_text = text[max(start - 60, 0) : start]
        is_delimited = preceding_text.endswith(tuple("\"“'[")) or start < 60
        if (
            is_delimited
            and not preceding_text[-1:].isalnum()
            and (
                SEARCH_STATUS_PREFIX_PATTERN.search(preceding_text)
                or SEARCH_STATUS_SUFFIX_PATTERN.match(text, end)
            )
        ):
            yield start, end
