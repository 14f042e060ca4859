"""Help for old programs and old files. Importing this patches nothing; `enable` does."""

from typing import TYPE_CHECKING

from theano.gof.utils import on_demand as _on_demand
from theano.legacy import parameters as parameters

if TYPE_CHECKING:
    from theano.legacy.hook import enable as enable
else:
    __getattr__ = _on_demand(__name__, {"enable": "hook"})
