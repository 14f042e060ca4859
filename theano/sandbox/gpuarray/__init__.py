"""The names that release 0.7 had here, as views of ``theano.gpu``."""

from theano.gpu import facades as _facades
from theano.gpu import views as _views

_facades.install(__name__, _views.MODULES)
