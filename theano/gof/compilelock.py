"""The lock API of earlier releases. The cache needs no lock, so these calls do nothing."""

from __future__ import annotations

import contextlib


def get_lock(lock_dir: str | None = None, timeout: float | None = None) -> None:
    """Return at once."""


def release_lock() -> None:
    """Return at once."""


def force_unlock() -> None:
    """Return at once."""


def set_lock_status(use_lock: bool) -> None:
    """Return at once."""


def lock_ctx(lock_dir: str | None = None, keep_lock: bool = False) -> contextlib.nullcontext[None]:
    """Return a context manager that does nothing."""
    return contextlib.nullcontext()
