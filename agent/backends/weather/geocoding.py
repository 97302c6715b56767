"""Resolve a name such as "Paris, TX" to a location."""

import re
import unicodedata
from collections.abc import Iterator

from pydantic import BaseModel

from agent.backends.weather.client import fetch_json
from agent.errors import ToolError

MAX_QUERY_CHARACTERS = 200
_ABBREVIATION_TABLE = """AL Alabama,AK Alaska,AZ Arizona,AR Arkansas,CA California,CO Colorado,CT Connecticut,
DE Delaware,DC District of Columbia,FL Florida,GA Georgia,HI Hawaii,ID Idaho,IL Illinois,IN Indiana,IA Iowa,
KS Kansas,KY Kentucky,LA Louisiana,ME Maine,MD Maryland,MA Massachusetts,MI Michigan,MN Minnesota,
MS Mississippi,MO Missouri,MT Montana,NE Nebraska,NV Nevada,NH New Hampshire,NJ New Jersey,NM New Mexico,
NY New York,NC North Carolina,ND North Dakota,OH Ohio,OK Oklahoma,OR Oregon,PA Pennsylvania,RI Rhode Island,
SC South Carolina,SD South Dakota,TN Tennessee,TX Texas,UT Utah,VT Vermont,VA Virginia,WA Washington,
WV West Virginia,WI Wisconsin,WY Wyoming,AB Alberta,BC British Columbia,ON Ontario,QC Quebec,
NSW New South Wales,QLD Queensland,VIC Victoria,
UK United Kingdom,USA United States,UAE United Arab Emirates"""
REGION_ABBREVIATIONS = dict(entry.strip().split(" ", 1) for entry in _ABBREVIATION_TABLE.split(","))


class Location(BaseModel):
    """A geocoding result. `admin1` and `admin2` are administrative divisions, such as state and county."""

    name: str
    latitude: float
    longitude: float
    country: str = ""
    country_code: str = ""
    admin1: str = ""
    admin2: str = ""

    def __str__(self) -> str:
        return ", ".join(dict.fromkeys(filter(None, (self.name, self.admin1, self.country))))

    def is_in_region(self, region: str) -> bool:
        """Return whether `region` is the name or abbreviation of this location's country or a division."""
        region_variants = {
            _normalize_name(region),
            _normalize_name(REGION_ABBREVIATIONS.get(_normalize_name(region).upper(), region)),
        }
        areas = (self.country, self.country_code, self.admin1, self.admin2)
        return any(_normalize_name(area) in region_variants for area in areas if area)


class _GeocodingResponse(BaseModel):
    results: list[Location] = []


def find_location(query: str, url: str) -> Location:
    """Return the top-ranked location with the requested name that is in every requested region.

    Args:
        query: A town or city, optionally followed by comma-separated regions.
        url: The geocoding endpoint.

    Raises:
        ToolError: The query is invalid, the request failed, or no location matches.
    """
    parts = [part for segment in query.split(",") if (part := " ".join(segment.split()).strip("\"'?!"))]
    if not parts or len(query) > MAX_QUERY_CHARACTERS:
        raise ToolError("Give the name of one town or city, such as Lyon, France.")
    other_locations: list[Location] = []
    for name, regions in _generate_query_variants(parts[0], parts[1:]):
        candidates = fetch_json(
            url, {"name": name, "count": 100 if regions else 1}, _GeocodingResponse
        ).results
        for candidate in candidates:
            if all(map(candidate.is_in_region, regions)):
                return candidate
        other_locations = other_locations or candidates
    suggestions = "; ".join(dict.fromkeys(map(str, other_locations[:4])))
    hint = (
        f"Did you mean: {suggestions}?" if suggestions else "Check the spelling, or try a larger town nearby."
    )
    raise ToolError(f'Found no place called "{query}". Give one place at a time. {hint}')


def _generate_query_variants(name: str, regions: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Yield each name to search for with the regions that must contain a match, most likely first."""
    yield name, regions
    if saint_match := re.match(r"(?i)(st\.|st |saint[ -]|sankt ) *", name):
        for prefix in ("Saint ", "Sankt ", "St ", "St. "):
            if prefix != saint_match[0]:
                yield prefix + name[saint_match.end() :], regions
    if regions:
        # Server-side filtering by region finds towns beyond the first 100 results.
        yield f"{name}, {REGION_ABBREVIATIONS.get(regions[0].upper(), regions[0])}", regions
    words = name.split()
    for region_word_count in range(1, min(len(words), 3)):
        yield " ".join(words[:-region_word_count]), [" ".join(words[-region_word_count:]), *regions]


def _normalize_name(name: str) -> str:
    decomposed_name = unicodedata.normalize(
        "NFKD", name.casefold().removeprefix("the ").removesuffix(" of america")
    )
    return "".join(filter(str.isalnum, decomposed_name))
