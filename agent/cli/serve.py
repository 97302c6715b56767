"""`thoughtline` with no command: serve the web app."""

import os
import subprocess
import sys
from pathlib import Path

IMPORT_ROOT = Path(__file__).parents[2]  # The repository, or site-packages for an installed wheel.


def start_web_app() -> None:
    """Replace this process with Streamlit, or on Windows run it as a child process and exit with its status.

    Streamlit reads the .streamlit/config.toml beside app.py, and STREAMLIT_* variables override that file.
    """
    installed_directory = IMPORT_ROOT / "thoughtline_app"
    app_path = (installed_directory if installed_directory.is_dir() else IMPORT_ROOT) / "app.py"
    # With -P, no file in the current directory can shadow a module.
    command = [sys.executable, "-P", "-m", "streamlit", "run", str(app_path)]
    if os.name == "posix":
        os.execv(sys.executable, command)
    sys.exit(subprocess.call(command))
