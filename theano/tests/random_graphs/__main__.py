"""Check a range of seeds, and count what they covered."""

import argparse
import faulthandler
import gc
import sys
import traceback
from collections import Counter

import theano
from theano.tests.random_graphs.trial import check_seed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument(
        "--generated", type=float, default=1.0, help="the share of graphs whose loops are compiled"
    )
    args, traits, failures = parser.parse_args(), Counter(), 0
    faulthandler.enable()
    theano.config.traceback.limit = 0  # these two save a fifth of the time
    gc.set_threshold(100_000)
    for seed in range(args.first, args.first + args.count):
        try:
            traits.update(check_seed(seed, args.generated))
        except Exception:
            failures += 1
            print(f"--- seed {seed}\n{traceback.format_exc(limit=-3)}", flush=True)
    for trait, count in sorted(traits.items()):
        print(f"{count:8} {trait}")
    print(f"{failures} of {args.count} graphs failed")
    return failures > 0


sys.exit(main())
