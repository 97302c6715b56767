"""Install Thoughtline into .venv, using only the standard library, and then run it.

python start.py [OPTIONS]         open the app; options go to `streamlit run`
python start.py test [OPTIONS]    run the tests; options go to pytest
python start.py test --quick      omit the browser, PostgreSQL, real-model and slow tests
python start.py install           only install, with the development tools
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).parent.resolve()
VENV_DIRECTORY = ROOT / ".venv"
PYTHON_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"
VENV_PYTHON = VENV_DIRECTORY / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# Each file stays on one worker, since its tests share a browser, database server or model.
PARALLEL_OPTIONS = ("--numprocesses=logical", "--maxprocesses=4", "--dist=loadfile")
QUICK_MARKER_OPTION = "-m=not (browser or postgresql or real_model or slow)"


def run_module(module: str, *arguments: str) -> int:
    """Run `python -m module` with `arguments` in the virtual environment, and return its exit status."""
    return subprocess.call([VENV_PYTHON, "-m", module, *arguments], cwd=ROOT)


def install_project(extra: str) -> None:
    """Install the project with `extra`, unless that was done for this Python version and pyproject.toml."""
    digest = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()[:12]
    stamp_path = VENV_DIRECTORY / f"installed-{extra}-{PYTHON_VERSION}-{digest}"
    if stamp_path.exists():
        return
    print("Installing into .venv. This takes a few minutes, once.", flush=True)
    config_path = VENV_DIRECTORY / "pyvenv.cfg"
    is_outdated = config_path.exists() and f" = {PYTHON_VERSION}" not in config_path.read_text("utf-8")
    if Path(sys.prefix).resolve() != VENV_DIRECTORY.resolve():  # A running interpreter cannot be replaced.
        venv.create(VENV_DIRECTORY, with_pip=True, clear=is_outdated)
    if run_module("pip", "install", "--quiet", "--editable", f".[{extra}]"):
        sys.exit("pip install failed. Fix the error above, and run this command again.")
    has_chromium = any(map(shutil.which, ("chromium-headless-shell", "chromium", "google-chrome")))
    if extra == "dev" and not has_chromium and not os.environ.get("PLAYWRIGHT_SKIP_BROWSER_DOWNLOAD"):
        run_module("playwright", "install", "chromium")  # If this fails, the browser tests skip and say so.
    stamp_path.touch()


def main(arguments: list[str]) -> int:
    """Run the command in `arguments`, and return its exit status."""
    if sys.version_info < (3, 14):  # noqa: UP036  (this file must also run on older versions)
        sys.exit(f"This is Python {PYTHON_VERSION}. Install Python 3.14 or later, and run start.py with it.")
    command = arguments[0] if arguments and arguments[0] in ("test", "install") else "app"
    install_project("zim" if command == "app" else "dev")
    if command == "app":
        return run_module("streamlit", "run", "app.py", *arguments)
    options = [QUICK_MARKER_OPTION if option == "--quick" else option for option in arguments[1:]]
    return run_module("pytest", *PARALLEL_OPTIONS, *options) if command == "test" else 0


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        sys.exit(main(sys.argv[1:]))
    sys.exit(130)  # 128 + SIGINT, by shell convention.
