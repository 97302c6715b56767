"""Resolution of a model name to its GGUF file."""

import pytest

from agent.errors import ModelError
from agent.models.builtin.download import resolve_model_path


@pytest.mark.parametrize(
    ("model_name", "expected_message"), [("missing.GGUF", "no model file"), ("unknown", "no built-in model")]
)
def test_resolve_model_path_rejects_missing_file_and_unknown_name(model_name, expected_message):
    with pytest.raises(ModelError, match=expected_message):
        resolve_model_path(model_name)
