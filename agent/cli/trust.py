"""`thoughtline trust`: allow a directory's settings to run code and redirect data."""

from pathlib import Path

from agent.cli.terminal import print_result
from agent.errors import InputError
from agent.settings import read_directory_settings
from agent.settings.trust import read_streamlit_files, trust_settings


def trust_directory(directory: Path) -> None:
    """Record the current values of the sensitive settings in `directory` as trusted, and print their names.

    Raises:
        InputError: `directory` is not a directory.
        SettingsError: A settings file cannot be read.
    """
    if not directory.is_dir():
        raise InputError(
            f"{directory} is not a directory. Pass the directory that contains the settings file."
        )
    directory = directory.resolve()
    values_by_path = {file.path: file.values for file in read_directory_settings(directory)}
    trusted_names_by_path = trust_settings(values_by_path | read_streamlit_files(directory))
    for path, names in trusted_names_by_path.items():
        print_result(f"Trusted {path}: {', '.join(names)}. A changed value needs this command again.")
    if not trusted_names_by_path:
        print_result(f"No setting in {directory} needs trust.")
