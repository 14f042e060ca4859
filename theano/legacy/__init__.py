"""Help for old programs and old files. Importing this patches nothing; `enable` does."""

from theano.legacy import parameters
from theano.legacy.names import enable
