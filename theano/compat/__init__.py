"""Names with which programs bridged Python 2 and 3. Each is what Python 3 calls it."""

from collections import OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, MutableMapping
from functools import partial
from itertools import combinations, product

from theano.compat import six
from theano.compat.six import PY3, BytesIO, b, next

izip, imap, ifilter = zip, map, filter
