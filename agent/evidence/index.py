"""An index of the numbers, dates and names in a sequence of texts."""

from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal

from agent.evidence.named_entities import NamedEntity
from agent.evidence.numeric_entities import (
    CodeEntity,
    DateEntity,
    NumberEntity,
    NumericEntity,
    PartialDate,
    find_numeric_entities,
)
from agent.evidence.phrase_index import MAX_MATCHES, PhraseIndex

Mention = NumericEntity | NamedEntity
IndexKey = Decimal | PartialDate | tuple[str, ...]
ValueRange = tuple[Decimal, Decimal]


@dataclass(frozen=True)
class EvidenceMatch[Origin]:
    """The origin of a matching text, and the offsets of the match in it."""

    origin: Origin
    start: int
    end: int
    rounded: bool = False
    unit: str = ""


class EvidenceIndex[Origin]:
    """Maps mentions to the texts that contain them. `Origin` is the caller's label for a text."""

    def __init__(self) -> None:
        self.phrase_index = PhraseIndex()
        self._origins: list[Origin] = []
        # By key, then by unit: the index of each text and the entity in it, most recent first.
        self._entities: defaultdict[IndexKey, dict[str, deque[tuple[int, NumericEntity]]]] = defaultdict(dict)
        self._components: dict[Decimal, EvidenceMatch[Origin]] = {}
        self._roundable_values: list[Decimal] = []
        self._is_sorted = True

    def add_text(
        self, text: str, origin: Origin, echoed_text: str = "", *, is_localized: bool = False
    ) -> None:
        """Index the values in a text.

        Args:
            text: The content that match offsets refer to.
            origin: The label to return with each match in this text.
            echoed_text: Text whose values are excluded, such as the arguments that a tool result repeats.
            is_localized: Whether numbers may have a decimal comma.
        """
        text_index = len(self._origins)
        self._origins.append(origin)
        self.phrase_index.add_text(text, echoed_text)
        echoed_keys = {
            key for entity in find_numeric_entities(echoed_text) for key in _iter_index_keys(entity)
        }
        for entity in reversed(list(find_numeric_entities(text, is_localized=is_localized))):
            keys = [key for key in _iter_index_keys(entity) if key not in echoed_keys]
            for key in keys:
                entries = self._entities[key].setdefault(
                    _get_key_unit(entity, key), deque(maxlen=MAX_MATCHES)
                )
                entries.appendleft((text_index, entity))
            if isinstance(entity, NumberEntity) and keys and not entity.may_be_year:
                self._roundable_values.append(entity.value)
                if entity.alternative_value is not None:
                    self._roundable_values.append(entity.alternative_value)
                self._is_sorted = False
            for component in _list_components(entity) if keys else ():
                self._components[component] = EvidenceMatch(origin, entity.start, entity.end)

    def find_matches(
        self, mention: Mention, rounding_range: ValueRange | None = None
    ) -> list[EvidenceMatch[Origin]]:
        """Return up to MAX_MATCHES occurrences of a value, those of the most recent text first.

        Args:
            mention: The number, date, code or name to find.
            rounding_range: The bounds, for a number with no exact match, within
                which the nearest is accepted.
        """
        if isinstance(mention, NamedEntity):
            locations = self.phrase_index.find_phrase(mention.words)
            return [EvidenceMatch(self._origins[index], start, end) for index, start, end in locations]
        if isinstance(mention, NumberEntity):
            return self._find_number(mention, rounding_range)
        return self._find_first_key(
            mention.interpretations if isinstance(mention, DateEntity) else [mention.parts]
        )

    def find_components(self, value: Decimal) -> list[EvidenceMatch[Origin]]:
        """Return the most recent date or time with `value` as a field, in a list that is otherwise empty."""
        return [self._components[value]] if value in self._components else []

    def _find_number(
        self, number: NumberEntity, rounding_range: ValueRange | None
    ) -> list[EvidenceMatch[Origin]]:
        # The calculator returns 12.5% as 0.125.
        shifts = (0, -2) if number.unit == "%" else (0,)
        for shift in shifts:
            value, unit = _shift_decimal_point(number.value, shift), "fraction" if shift else number.unit
            matches = self._find_first_key([value], unit)
            if rounding_range and not matches:
                low, high = (_shift_decimal_point(bound, shift) for bound in rounding_range)
                matches = self._find_first_key(
                    self._list_nearest_values(value, low, high), unit, rounded=True
                )
            if matches:
                return matches
        if number.alternative_value is None:
            return []
        return self._find_first_key([number.alternative_value], number.unit)

    def _list_nearest_values(self, value: Decimal, low: Decimal, high: Decimal) -> list[Decimal]:
        if not self._is_sorted:
            self._roundable_values.sort()
            self._is_sorted = True
        values, middle = self._roundable_values, bisect_left(self._roundable_values, value)
        start, end = max(bisect_left(values, low), middle - 8), min(bisect_right(values, high), middle + 8)
        return sorted(values[start:end], key=lambda candidate: abs(candidate - value))

    def _find_first_key(
        self, keys: Iterable[IndexKey], unit: str = "", rounded: bool = False
    ) -> list[EvidenceMatch[Origin]]:
        for key in keys:
            entries = [
                (text_index, entity, entry_unit)
                for entry_unit, unit_entries in self._entities.get(key, {}).items()
                if _is_unit_compatible(unit, entry_unit)
                for text_index, entity in unit_entries
            ]
            if entries:
                entries.sort(key=lambda entry: -entry[0])
                return [
                    EvidenceMatch(self._origins[text_index], entity.start, entity.end, rounded, entry_unit)
                    for text_index, entity, entry_unit in entries[:MAX_MATCHES]
                ]
        return []


def _is_unit_compatible(claim_unit: str, source_unit: str) -> bool:
    """A number with no unit matches $7, but not 7%, which is a different quantity."""
    return source_unit in (claim_unit, "") or (not claim_unit and source_unit != "%")


def _shift_decimal_point(value: Decimal, shift: int) -> Decimal:
    """Multiply `value` by 10**shift. Unlike Decimal.scaleb, this never rounds."""
    sign, digits, exponent = value.as_tuple()
    return Decimal((sign, digits, int(exponent) + shift))


def _get_key_unit(entity: NumericEntity, key: IndexKey) -> str:
    if isinstance(entity, NumberEntity):
        return entity.unit if key in (entity.value, entity.alternative_value) else "fraction"
    return "date" if isinstance(key, Decimal) else ""


def _iter_index_keys(entity: NumericEntity) -> Iterator[IndexKey]:
    """Yield each value that `entity` supports: a full date also supports its month and its year."""
    if isinstance(entity, NumberEntity):
        yield entity.value
        if entity.alternative_value is not None:
            yield entity.alternative_value
        if entity.unit == "%":
            yield _shift_decimal_point(entity.value, -2)
    elif isinstance(entity, CodeEntity):
        yield entity.parts
    else:
        for year, month, day in entity.interpretations:
            yield from {(year, month, day), (year, month, None), (None, month, day), (None, month, None)}
            if year:
                yield Decimal(year)


def _list_components(entity: NumericEntity) -> list[Decimal]:
    if isinstance(entity, DateEntity):
        return [Decimal(part) for part in entity.interpretations[0][1:] if part]
    return [Decimal(part) for part in entity.parts] if isinstance(entity, CodeEntity) else []
