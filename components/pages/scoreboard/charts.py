"""Horizontal ECharts bar charts, with one bar and one colour for each column of a scoreboard."""

from collections.abc import Sequence

import streamlit as st

from agent.evaluation.statistics import Estimate
from agent.values import Json

ROW_HEIGHT_PIXELS = 54
BAR_SERIES_OPTIONS = {"type": "bar", "colorBy": "data", "barWidth": 14, "silent": True}
INTERVAL_COLOUR = "#d946ef"  # Contrasts with every bar colour, in the light and the dark theme.


def render_bar_chart(
    title: str, labels: Sequence[str], values: Sequence[float | None], value_format: str
) -> None:
    """Render a bar chart whose axis ends at the largest value.

    Args:
        title: The chart's title, which forms the element's key and alternative text, so it is unique on the
            page.
        labels: The name above each bar.
        values: The value for each label. None is shown as "unknown".
        value_format: A `str.format` template for one value, such as "{:,.1f}".
    """
    value_labels = ["unknown" if value is None else value_format.format(value) for value in values]
    axis_maximum = max(filter(None, values), default=1)
    _render_chart(title, labels, value_labels, axis_maximum, [BAR_SERIES_OPTIONS | {"data": list(values)}])


def render_score_chart(title: str, labels: Sequence[str], scores: Sequence[Estimate | None]) -> None:
    """Render a bar chart from 0 to 100%, with each confidence interval as an error bar.

    Args:
        title: The chart's title, which forms the element's key and alternative text, so it is unique on the
            page.
        labels: The name above each bar.
        scores: The score for each label, or None for a column with no scored answer.
    """
    value_labels = [
        f"{score.value:.0%} ({score.low * 100:.0f}–{score.high * 100:.0f})" if score else "no marks"
        for score in scores
    ]
    bar_series = BAR_SERIES_OPTIONS | {"data": [score and score.value for score in scores]}
    interval_series = {
        "type": "lines",
        "coordinateSystem": "cartesian2d",
        "symbol": ["rect", "rect"],
        "symbolSize": [[10, 2], [10, 2]],
        "z": 5,
        "silent": True,
        "lineStyle": {"width": 2, "opacity": 1, "color": INTERVAL_COLOUR},
        "data": [
            {"coords": [[score.low, row_index], [score.high, row_index]]}
            for row_index, score in enumerate(scores)
            if score
        ],
    }
    _render_chart(title, labels, value_labels, 1, [bar_series, interval_series])


def _render_chart(
    title: str, labels: Sequence[str], value_labels: list[str], axis_maximum: float, series: list[Json]
) -> None:
    """Render both labels above each bar, so that the bars have the full width of a narrow viewport."""
    label_style = {
        "inside": True,
        "margin": 0,
        "verticalAlign": "bottom",
        "padding": [0, 0, 12, 0],
        "fontSize": 14,
    }
    axis = {"type": "category", "inverse": True, "axisLine": {"show": False}, "axisTick": {"show": False}}
    chart_options = {
        "animation": False,
        "grid": {"left": 2, "right": 2, "top": 8, "bottom": 0, "outerBoundsMode": "none"},
        "xAxis": {"show": False, "min": 0, "max": axis_maximum},
        "yAxis": [
            axis | {"data": list(labels), "axisLabel": label_style | {"width": 190, "overflow": "truncate"}},
            axis | {"data": value_labels, "axisLabel": label_style | {"fontWeight": "bold"}},
        ],
        "series": [series[0] | {"showBackground": True}, *series[1:]],
    }
    description = "; ".join(
        f"{label}: {value_label}" for label, value_label in zip(labels, value_labels, strict=True)
    )
    st.echarts_chart(
        chart_options,
        height=ROW_HEIGHT_PIXELS * len(labels),
        key=f"chart-{title}",
        alt=f"{title}. {description}",
    )
