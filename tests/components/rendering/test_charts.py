import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.values import Table
from components.rendering.charts import render_table_chart


def render_chart(columns, *rows):
    return render_table_chart(Table(tuple(columns.split()), rows))


@pytest.mark.parametrize(
    ("column", "labels", "expected"),
    [
        (
            "day",
            ["2024-01-03", "2024-01-01", "2024-02-01"],
            "Line chart of total by day, 2024-01-01 to 2024-02-01",
        ),
        ("period", ["2024-01", "2024-02", "2024-03"], "Line"),
        ("period", ["2024-Q1", "2024-Q2", "2024-Q3"], "Line"),
        ("period", [2021, 2022, 2023], "Line"),
        ("month", [1, 2, 3], "Line"),
        ("month", ["Nov", "December", "Jan"], "Line chart of total by month, Nov to Jan"),
        ("period", [2021, 2022], "Bar"),
        ("town", ["Hull", "York", "Bath"], "Bar"),
    ],
)
def test_first_column_selects_chart_type(column, labels, expected):
    assert f'aria-label="{expected}' in render_chart(f"{column} total", *((label, 5) for label in labels))


@pytest.mark.parametrize(
    ("columns", "rows"),
    [
        ("town total", [("Hull", 1)]),
        ("town total", [("Hull", 1), ("Hull", 2)]),
        ("town total", [("Hull", 0), ("York", None)]),
        ("town total", [("Hull", float("inf")), ("York", 1)]),
        ("town user_id", [("Hull", 1), ("York", 2)]),
        ("town mayor total", [("Hull", "Ann", 1), ("York", "Bo", 2)]),
        ("town total", [(f"Town {index}", 1) for index in range(30)]),
    ],
)
def test_unsuitable_table_has_no_chart(columns, rows):
    assert render_chart(columns, *rows) == ""


def test_negative_bar_extends_left_of_zero():
    html = render_chart("town total", ("Hull", -1), ("York", 3))
    assert re.findall(r"margin-left:(.*?);width:(.*?)\"", html) == [("0.0%", "25.0%"), ("25.0%", "75.0%")]


def test_second_text_column_names_the_series():
    html = render_chart("year town total", *((year, town, 1) for year in (2021, 2022, 2023) for town in "AB"))
    assert re.findall(r"tl-legend[^>]*>(\w+)", html) == ["A", "B"]


def test_much_smaller_series_is_omitted():
    assert "<b>total by town</b>" in render_chart("town count total", ("Hull", 2, 900), ("York", 3, 800))


@given(values=st.lists(st.none() | st.floats() | st.integers(), min_size=3, max_size=6))
def test_line_points_stay_inside_the_plot(values):
    html = render_chart("year total", *enumerate(values, 2000))
    assert all(0 <= float(position) <= 100 for position in re.findall(r'c[xy]="(.*?)%"', html))
