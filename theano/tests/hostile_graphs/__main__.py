"""Check a range of seeds, and count what they covered."""

import sys

from theano.tests.hostile_graphs.trial import check_seed
from theano.tests.seeds import main

sys.exit(main(check_seed, __doc__))
