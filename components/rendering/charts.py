"""Line and bar charts with no script. Positions are percentages, so text keeps its size at any width."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from markupsafe import Markup

from agent.text.truncation import truncate_text
from agent.values import Table
from components.rendering.chart_data import ChartData, extract_chart_data
from components.rendering.markup import EMPTY_HTML, build_html, join_html

MAX_POINT_MARKERS = 31
MAX_LABEL_CHARACTERS = 48
AXIS_WIDTH_CHARACTERS = 72  # How much label text fits along the time axis of a wide chart.
TICK_SUFFIXES = ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k"))
MIDNIGHT_PATTERN = re.compile(r"[ T]00:00:00(?:\+00:00|Z)?$")


def render_table_chart(table: Table) -> Markup:
    """Return a line chart if the first column of `table` holds times, or a bar chart for categories.

    The result is empty if neither suits.
    """
    data = extract_chart_data(table)
    if data is None:
        return EMPTY_HTML
    values = [value for series in data.series for value in series.values if value is not None]
    name = (
        f"{'Line' if data.times else 'Bar'} chart of {data.title}, {data.labels[0]} to {data.labels[-1]}. "
        f"Values range from {_format_value(min(values))} to {_format_value(max(values))}."
    )
    legend = join_html(
        build_html(t'<span class="tl-legend tl-series-{index}">{series.name}</span>')
        for index, series in enumerate(data.series)
        if len(data.series) > 1
    )
    plot = _render_lines(data, values) if data.times else _render_bars(data, values)
    return build_html(
        t'<div class="tl-plot" role="img" aria-label="{name}">'
        t'<div class="tl-plot-title"><b>{data.title}</b>{legend}</div>{plot}</div>'
    )


def _render_bars(data: ChartData, values: Sequence[float]) -> Markup:
    minimum, maximum = min(0, *values), max(0, *values)
    extent, rows = maximum - minimum, []
    for label_index, label in enumerate(data.labels):
        bars, texts = [], []
        for series_index, series in enumerate(data.series):
            value = series.values[label_index]
            offset, width = (min(value or 0, 0) - minimum) / extent, abs(value or 0) / extent
            bars.append(
                build_html(
                    t'<span class="tl-series-{series_index}" '
                    t'style="margin-left:{offset:.1%};width:{width:.1%}"></span>'
                )
            )
            texts.append(build_html(t"<span>{'–' if value is None else _format_value(value)}</span>"))
        rows.append(
            build_html(
                t'<span dir="auto">{truncate_text(label, MAX_LABEL_CHARACTERS)}</span>'
                t'<span class="tl-plot-track">{join_html(bars)}</span>'
                t'<span class="tl-plot-values">{join_html(texts)}</span>'
            )
        )
    return build_html(
        t'<div class="tl-plot-bars" style="--zero:{-minimum / extent:.1%}">{join_html(rows)}</div>'
    )


def _render_lines(data: ChartData, values: Sequence[float]) -> Markup:
    ticks = _compute_ticks(min(values), max(values))
    tick_labels = _format_ticks(ticks)
    x_positions = [100 * (time - data.times[0]) / (data.times[-1] - data.times[0]) for time in data.times]
    labels = [MIDNIGHT_PATTERN.sub("", label) for label in data.labels]

    def scale_value(value: float) -> float:
        return 100 * (ticks[-1] - value) / (ticks[-1] - ticks[0])

    parts = [
        build_html(
            t'<line class="{"tl-plot-grid" if tick else "tl-plot-zero"}" x2="100%" y1="{y:.1f}%" '
            t'y2="{y:.1f}%"/><text class="tl-plot-tick" x="-0.7em" y="{y:.1f}%" dy="0.35em">{label}</text>'
        )
        for tick, y, label in zip(ticks, map(scale_value, ticks), tick_labels, strict=True)
    ]
    parts += _render_time_labels(labels, x_positions)
    for index, series in enumerate(data.series):
        points = list(zip(x_positions, series.values, labels, strict=True))
        path, markers = "", []
        for _, group in groupby(points, key=lambda point: point[1] is None):  # A missing value leaves a gap.
            run = [(x, value, label) for x, value, label in group if value is not None]
            path += "M" * bool(run) + " ".join(f"{x:.2f},{scale_value(value):.2f}" for x, value, _ in run)
            markers += [
                build_html(
                    t'<circle cx="{x:.2f}%" cy="{scale_value(value):.2f}%" r="0.25em">'
                    t"<title>{label}, {series.name}: {_format_value(value)}</title></circle>"
                )
                for x, value, label in run
                if len(points) <= MAX_POINT_MARKERS or len(run) == 1
            ]
        parts.append(
            build_html(
                t'<g class="tl-series-{index}"><svg viewBox="0 0 100 100" preserveAspectRatio="none">'
                t'<path d="{path}"/></svg>{join_html(markers)}</g>'
            )
        )
    label_overhang = 0.3 * max(map(len, labels))
    left_padding = max(0.62 * max(map(len, tick_labels)) + 0.9, label_overhang)
    return build_html(
        t'<div class="tl-plot-lines" style="padding-left:{left_padding:.1f}em;'
        t'padding-right:{label_overhang:.1f}em"><svg>{join_html(parts)}</svg></div>'
    )


def _render_time_labels(labels: Sequence[str], x_positions: Sequence[float]) -> Iterator[Markup]:
    """Yield labels that do not overlap. In a narrow chart, the stylesheet hides every second one."""
    min_distance = 100 * (max(map(len, labels)) + 3) / AXIS_WIDTH_CHARACTERS
    previous_x, label_count = -math.inf, 0
    for label, x in zip(labels, x_positions, strict=True):
        if x - previous_x >= min_distance:
            css_class = "tl-plot-time tl-plot-minor" if label_count % 2 else "tl-plot-time"
            yield build_html(t'<text class="{css_class}" x="{x:.1f}%" y="100%" dy="1.5em">{label}</text>')
            previous_x, label_count = x, label_count + 1


def _compute_ticks(minimum: float, maximum: float) -> list[float]:
    """Return round values that enclose the range, and include zero unless that would flatten the line."""
    if maximum - minimum > 0.25 * abs(maximum) or math.isclose(minimum, maximum):
        minimum, maximum = min(minimum, 0), max(maximum, 0)
    min_step = (maximum - minimum) / 4
    power = 10.0 ** math.floor(math.log10(min_step))
    step = next(factor * power for factor in (1, 2, 2.5, 5, 10, 20) if factor * power >= min_step)
    return [index * step for index in range(math.floor(minimum / step), math.ceil(maximum / step) + 1)]


def _format_ticks(ticks: Sequence[float]) -> list[str]:
    step = ticks[1] - ticks[0]
    divisor, suffix = next((entry for entry in TICK_SUFFIXES if step >= entry[0]), (1, ""))
    return [f"{tick / divisor:,.12g}{suffix}".replace("-", "−") if tick else "0" for tick in ticks]


def _format_value(value: float) -> str:
    text = f"{value:,.2f}".removesuffix(".00") if abs(value) >= 1 else f"{value:.3g}"
    return text.replace("-", "−")
