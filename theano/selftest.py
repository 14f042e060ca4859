"""Runs the tests that are installed with the package."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path


def test(*arguments: str) -> bool:
    """Run the tests, passing `arguments` on to pytest, and tell whether they all passed."""
    folder = Path(__file__).with_name("tests")
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", str(folder), *arguments]
    return subprocess.run(command).returncode == 0


test.__test__ = False  # type: ignore[attr-defined]
