"""Resolve the path of a built-in model's GGUF file, and download and convert it on first use."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from agent.errors import ModelError
from agent.events import Progress

ProgressReporter = Callable[[Progress], None]

REPOSITORY_OWNER = "HuggingFaceTB"
MODEL_NAMES = ("SmolLM2-1.7B-Instruct", "SmolLM2-360M-Instruct", "SmolLM2-135M-Instruct")
METADATA_FILENAMES = ("config.json", "tokenizer.json", "tokenizer_config.json")
DOWNLOAD_PROGRESS_FRACTION = 0.9  # The conversion takes the remainder of the progress bar.


def get_cache_directory() -> Path:
    """Return the per-user directory for model files and saved KV cache states."""
    return user_cache_path("thoughtline", appauthor=False)


def resolve_model_path(model: str) -> Path:
    """Return the path of `model`: an existing .gguf file, or a built-in model that may not be downloaded.

    Raises:
        ModelError: The .gguf file does not exist, or the name is not in MODEL_NAMES.
    """
    if model.lower().endswith(".gguf"):
        path = Path(model).expanduser().absolute()
        if not path.is_file():
            raise ModelError(f"There is no model file at {path}. Correct the path.")
        return path
    requested_name = model.lower().removeprefix(f"{REPOSITORY_OWNER.lower()}/")
    for name in MODEL_NAMES:
        if requested_name in (name.lower(), name.lower().removesuffix("-instruct")):
            return get_cache_directory() / f"{name}.gguf"
    raise ModelError(
        f"There is no built-in model {model!r}. Choose {', '.join(MODEL_NAMES)} or a .gguf file."
    )


def download_model(model_path: Path, report_progress: ProgressReporter) -> None:
    """Download and convert a built-in model, unless its file exists. The file is created atomically.

    Args:
        model_path: The output file. Its stem is the name of the Hugging Face repository.
        report_progress: The progress callback, called repeatedly during the download and the conversion.

    Raises:
        ModelError: The download failed, or the file could not be written.
    """
    from filelock import FileLock

    from agent.models.builtin.gguf_conversion import convert_checkpoint

    def report_conversion(converted_fraction: float) -> None:
        fraction = DOWNLOAD_PROGRESS_FRACTION + (1 - DOWNLOAD_PROGRESS_FRACTION) * converted_fraction
        report_progress(Progress(text="Preparing the built-in model (first time only)", fraction=fraction))

    temporary_path = model_path.with_suffix(".partial")
    try:
        model_path.parent.mkdir(parents=True, exist_ok=True)
        report_progress(Progress(text="Waiting for the built-in model's download"))
        with FileLock(model_path.with_suffix(".lock")):
            if not model_path.exists():
                try:
                    checkpoint_directory = _download_checkpoint(model_path.stem, report_progress)
                    convert_checkpoint(checkpoint_directory, temporary_path, report_conversion)
                    temporary_path.replace(model_path)
                finally:
                    temporary_path.unlink(missing_ok=True)
    except OSError as error:
        raise ModelError(
            f"Could not save the built-in model in {model_path.parent}: {error.strerror or error}. "
            "Free disk space or make the directory writable, then try again."
        ) from None


def _download_checkpoint(model_name: str, report_progress: ProgressReporter) -> Path:
    """Download the checkpoint to the Hugging Face cache, and return its directory."""
    from huggingface_hub import hf_hub_download

    repository = f"{REPOSITORY_OWNER}/{model_name}"
    try:
        for filename in METADATA_FILENAMES:
            hf_hub_download(repository, filename, tqdm_class=_create_tqdm_class(lambda _: None))
        tqdm_class = _create_tqdm_class(report_progress)
        return Path(hf_hub_download(repository, "model.safetensors", tqdm_class=tqdm_class)).parent
    except Exception as error:
        cause = str(error).strip().split("\n")[0].split(". ")[0].rstrip(".") or type(error).__name__
        raise ModelError(
            f"Could not download {repository} from huggingface.co: {cause}. Check the connection and the "
            "free disk space and try again, or choose a .gguf file or another provider."
        ) from None


def _create_tqdm_class(report_progress: ProgressReporter) -> Any:
    """Return a tqdm subclass that calls `report_progress`. huggingface_hub has no progress callback."""
    from tqdm import tqdm

    class DownloadProgressBar(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"file": io.StringIO(), "disable": False})

        def display(self, *_: object, **__: object) -> None:
            if self.total:
                size = f"{self.n / 1e9:.1f} of {self.total / 1e9:.1f} GB"
                text = f"Downloading the built-in model (first time only): {size}"
                fraction = DOWNLOAD_PROGRESS_FRACTION * self.n / self.total
                report_progress(Progress(text=text, fraction=fraction))

    return DownloadProgressBar
