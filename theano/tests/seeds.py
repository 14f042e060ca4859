"""The command line of the property tests, which check a range of seeds."""

import argparse
import faulthandler
import gc
import traceback
from collections import Counter

import theano


def main(check_seed, description):
    """Call ``check_seed(seed, generated)`` for each seed, and count the traits that it returns."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument(
        "--generated", type=float, default=1.0, help="the share of cases whose loops are compiled"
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
    print(f"{failures} of {args.count} cases failed")
    return failures > 0
