from datetime import date, datetime

from hypothesis import given
from hypothesis import strategies as st

from agent.tables.dates import parse_date


@given(
    st.dates(date(1950, 1, 1), date(2049, 12, 31)),
    st.sampled_from(["%Y/%m/%d", "%d.%m.%Y", "%d.%m.%y", "%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%d/%m/%Y"]),
)
def test_parse_date_round_trips_formatted_date(day, date_format):
    assert parse_date(day.strftime(date_format))["day"] == datetime(day.year, day.month, day.day)
