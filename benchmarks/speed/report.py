"""The Markdown table of results."""

from dataclasses import dataclass

TABLE_HEADER = "| Measure | Thoughtline | Against | Ratio |\n|---|---|---|---|"


@dataclass(frozen=True)
class Comparison:
    """One of Thoughtline's timings, and the named baselines to compare it with."""

    metric_name: str
    milliseconds: float
    baseline_milliseconds: dict[str, float]

    def format_row(self) -> str:
        """Return the table row, whose ratio is relative to the fastest baseline."""
        baselines = sorted(self.baseline_milliseconds.items(), key=lambda item: item[1])
        ratio = self.milliseconds / min(self.baseline_milliseconds.values())
        baseline_cell = ", ".join(f"{name} {_format_milliseconds(value)}" for name, value in baselines)
        cells = [self.metric_name, _format_milliseconds(self.milliseconds), baseline_cell, f"{ratio:.2f}×"]
        return f"| {' | '.join(cells)} |"


def _format_milliseconds(milliseconds: float) -> str:
    return f"{milliseconds:,.{0 if milliseconds >= 10 else 1}f} ms"
