"""The Summary tab: comparisons with the baseline, metrics, resource usage and failure counts."""

import pandas as pd
import streamlit as st

from agent.evaluation.report import FAILURE_CATEGORIES, ColumnScore, Report
from agent.evaluation.scoreboard import format_column_labels
from agent.evaluation.statistics import SIGNIFICANCE_LEVEL
from components.escaping import escape_markdown
from components.pages.scoreboard.charts import render_bar_chart, render_score_chart

# With more columns, the comparisons follow the charts, which would otherwise be outside the viewport.
MAX_COLUMNS_FOR_COMPARISONS_FIRST = 3
# The title and description of each metric, by attribute of `ColumnScore`.
METRICS = {
    "exact_match": ("Exact match", "The answer is an accepted one."),
    "f1": ("Word overlap (F1)", "Part credit for each shared word."),
    "contains": ("Contains the answer", "An accepted answer appears in it."),
}


def render_summary(report: Report) -> None:
    """Render the aggregates of `report`. Until an answer is scored, only resource usage is shown."""
    labels = format_column_labels(report.scoreboard.columns, use_titles=True)
    if not any(score.answered_count for score in report.scores):
        st.caption("The scores will appear here as answers come in.")
        return
    has_scores = any(score.scored_count for score in report.scores)
    if not has_scores:
        st.info(
            "These questions have no accepted answers. Read them under Answers, and mark them to get scores."
        )
    elif len(labels) <= MAX_COLUMNS_FOR_COMPARISONS_FIRST:
        _render_comparisons(labels, report.scores)
        _render_metrics(labels, report.scores)
    else:
        _render_metrics(labels, report.scores)
        _render_comparisons(labels, report.scores)
    _render_resource_usage(labels, report.scores)
    if has_scores:
        _render_failure_counts(labels, report.scores)


def _render_comparisons(labels: list[str], scores: list[ColumnScore]) -> None:
    for label, score in zip(labels, scores, strict=True):
        if comparison := score.comparison:
            if comparison.p_value < SIGNIFICANCE_LEVEL:
                render_alert = st.success if comparison.wins > comparison.losses else st.warning
            else:
                render_alert = st.info
            render_alert(
                escape_markdown(comparison.format_summary(label, labels[comparison.baseline_index])),
                icon=":material/balance:",
            )


def _render_metrics(labels: list[str], scores: list[ColumnScore]) -> None:
    st.subheader("How often each was right", anchor=False)
    st.caption(
        "The line on each bar is its 95% interval: where the score would likely land on many more "
        "questions of this kind. Capitals, punctuation and the spelling of numbers make no difference."
    )
    with st.grid(3, min_column_width=300):
        for metric_name, (title, description) in METRICS.items():
            with st.card(title, caption=description):
                render_score_chart(title, labels, [getattr(score, metric_name) for score in scores])


def _render_resource_usage(labels: list[str], scores: list[ColumnScore]) -> None:
    st.subheader("What each took", anchor=False)
    charts_by_title = {
        "Seconds a question": ([score.mean_seconds for score in scores], "{:,.1f}"),
        "Steps a question": ([score.mean_steps for score in scores], "{:,.1f}"),
        "Tokens a question": ([score.mean_tokens for score in scores], "{:,.0f}"),
    }
    costs = [score.usage.cost for score in scores]
    with st.grid(4 if any(costs) else 3, min_column_width=240):
        for title, (values, value_format) in charts_by_title.items():
            with st.card(title):
                render_bar_chart(title, labels, values, value_format)
        if any(costs):
            with st.card("Cost in all"):
                cost_format = "${:,.4f}" if max(filter(None, costs)) < 1 else "${:,.2f}"
                render_bar_chart("Cost in all", labels, costs, cost_format)
    if not any(costs):
        st.caption(
            "No cost is shown, since no price is known." if None in costs else "These runs cost nothing."
        )


def _render_failure_counts(labels: list[str], scores: list[ColumnScore]) -> None:
    st.subheader("How the runs ended", anchor=False)
    counts_by_label = {
        escape_markdown(label): {"Right": score.scored_count - sum(score.failure_counts.values())}
        | {category.capitalize(): score.failure_counts[category] for category in FAILURE_CATEGORIES}
        | {"Service error": score.error_count}
        for label, score in zip(labels, scores, strict=True)
    }
    st.table(
        pd.DataFrame(counts_by_label),
        border="horizontal",
        width="content",
        alt="How each strategy's runs ended",
    )
    st.caption(
        "A miss is counted once, under the first cause that applies: the agent used up its steps, repeated "
        "itself, had a tool fail, or was simply wrong. Service errors are not misses, and are in no score."
    )
