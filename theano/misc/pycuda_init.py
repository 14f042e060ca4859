"""Import this before using PyCUDA: it makes sure that PyCUDA and Theano share one CUDA device."""

from theano.configdefaults import config
from theano.gpu import contexts
from theano.gpu.start import use

# Ours is the device's primary context, in which PyCUDA then works too.
if not contexts.is_active() and config.device in ("cpu", ""):
    use("gpu", config.force_device, False, False)
pycuda_available = contexts.is_active() and contexts.get_context().kind == "CUDA"
