"""Import this before using PyCUDA: it makes sure that PyCUDA and Theano share one CUDA device."""

import atexit
import threading
from typing import TYPE_CHECKING, Any, cast

from theano.configdefaults import config
from theano.gpu import contexts
from theano.gpu.start import use

if TYPE_CHECKING:
    from theano.gpu.drivers.cuda import CudaContext


class _Entered:
    """Keeps the device's primary context, which is ours too, on PyCUDA's stack of this thread."""

    _thread: int | None = None

    def __init__(self, context: "CudaContext") -> None:
        import pycuda.driver

        self._driver: Any = pycuda.driver
        context.in_pycuda(self._driver).push()
        self._thread = threading.get_ident()

    def leave(self) -> None:
        """Empty the stack from its top: PyCUDA aborts if a thread ends with anything on it."""
        while threading.get_ident() == self._thread and self._driver.Context.get_current():
            self._driver.Context.pop()

    __del__ = leave


if not contexts.is_active() and config.device in ("cpu", ""):
    use("gpu", config.force_device, False, False)
pycuda_available = contexts.is_active() and contexts.get_context().kind == "CUDA"
if pycuda_available:
    _own = threading.local()
    _own.entered = _Entered(cast("CudaContext", contexts.get_context()))
    if threading.current_thread() is threading.main_thread():
        atexit.register(_own.entered.leave)
