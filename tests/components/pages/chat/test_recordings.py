from components.pages.chat.recordings import load_recordings


def test_load_recordings_returns_completed_comparisons_of_builtin_model():
    assert len(load_recordings()) >= 4
    for recording in load_recordings().values():
        run_summaries = [
            (run.trace.started.strategy, run.trace.model.provider, run.trace.status) for run in recording.runs
        ]
        assert run_summaries == [("react", "builtin", "done"), ("direct", "builtin", "done")]
