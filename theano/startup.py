"""What ``import theano`` does last: it serves the old import paths, and opens the flags' device."""

from theano.configdefaults import config
from theano.legacy.finder import install

install()

if {config.device, config.init_gpu_device} - {"cpu", ""}:
    from theano.gpu import follow_flags

    follow_flags()
