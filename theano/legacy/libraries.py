"""The old libraries that the launcher knows: how to install them, and the ``compat`` they need."""

from __future__ import annotations

import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from theano.legacy import ages


class Requirements(NamedTuple):
    """What a library needs today, beside Theano."""

    requirements: str
    #: Installed without their own requirements, which name another Theano or an old NumPy.
    bare: str = ""


_KERAS = "six PyYAML h5py"
_KERAS2 = Requirements(f"{_KERAS} Keras-Applications==1.0.8 Keras-Preprocessing==1.1.2")
_PYMC3 = """
    pandas==2.2.3 xarray==2024.7.0 patsy h5py dill fastprogress==1.0.3 typing-extensions
    matplotlib<3.12 netCDF4 packaging
"""
_PYMC311 = f"{_PYMC3} cachetools<6 deprecat semver"
#: The last version of each name is the one that the name alone means.
RECIPES = {
    "lasagne==0.1": Requirements(""),
    "keras==1.2.2": Requirements(_KERAS),
    "keras==2.2.4": _KERAS2,
    "keras==2.3.1": _KERAS2,
    "pymc3==3.9.3": Requirements(_PYMC3, "arviz==0.11.0"),
    "pymc3==3.11.6": Requirements(_PYMC311, "arviz==0.11.0"),
    "theanets==0.7.3": Requirements("click", "downhill==0.4.0"),
    "nolearn==0.6.1": Requirements(
        "scikit-learn joblib tabulate matplotlib pydotplus", "Lasagne==0.1"
    ),
    "exoplanet==0.5.3": Requirements(
        f"{_PYMC311} astropy",
        "arviz==0.11.0 pymc3==3.11.6 pymc3-ext==0.1.1 aesara-theano-fallback==0.1.0 "
        "exoplanet-core==0.1.2 celerite2==0.3.2",
    ),
}
KNOWN = {key.split("==")[0]: key for key in RECIPES}
#: These were written against release 0.9 or later.
NEED_1_0 = ("keras", "pymc3", "exoplanet")
_SIGNS = {
    "1.0": r"signal\.pool|\bpool_2d\b|\bgpuarray\b|\babstract_conv\b|\btheano\.graph\b",
    "0.7": r"\bmax_pool_2d\b|\btheano\.Param\b|\bsandbox\.cuda\b",
}


def advice(name: str) -> str:
    """Return the sentence that tells how to install the library `name`."""
    commands = [f"`theano-run --install {key}`" for key in RECIPES if key.startswith(name + "==")]
    return f"Install {name}, with what it needs today, by {' or '.join(commands[::-1])}"


def install(wanted: str) -> int:
    """Install a library into the environment of this Python, and return pip's exit status."""
    key = KNOWN.get(wanted.lower(), wanted.lower())
    if key not in RECIPES:
        raise ValueError(f"{wanted} is not known; choose among {', '.join(RECIPES)}")
    requirements, bare = (text.split() for text in RECIPES[key])
    pip = [sys.executable, "-m", "pip", "install", "--no-warn-conflicts"]
    status = subprocess.call([*pip, "numpy>=2", *requirements])
    return status or subprocess.call([*pip, "--no-deps", key, *bare])


def compat_for(script: str | None) -> tuple[str, str]:
    """Return the release that the program `script` seems written for, and the reason."""
    path = Path(script or "").absolute()
    files = [path, *ages.files_of(ages.project_of(path.parent))] if script else []
    for sample in (files[:1], files):
        text = "\n".join(map(ages.source_of, sample))
        imported = re.search(
            rf"(?m)^\s*(?:from +|import +(?:.*, *)?)({'|'.join(NEED_1_0)})\b", text
        )
        if imported:
            return "1.0", f"it imports {imported[1]}"
        for release, signs in _SIGNS.items():
            if found := re.search(signs, text):
                return release, f"it uses {found[0]}"
    if script and ages.evidence(ages.source_of(path))[0] == 3:
        return "1.0", "it is written for Python 3 alone"
    return "0.7", "nothing in it points to a later release"
