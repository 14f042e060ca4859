"""Help for old programs and old files. Importing this patches nothing; `enable` does."""

from __future__ import annotations

from theano.legacy import parameters


def enable(compat: str | None = None, python: int | None = None) -> None:
    """Do what ``theano-run`` does, here and in the children that ``multiprocessing`` starts.

    Call it before old code is imported. `compat` and `python` override what would be chosen.
    """
    from theano.legacy import hook

    hook.enable(compat, python)
