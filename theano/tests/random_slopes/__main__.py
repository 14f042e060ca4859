"""Check the gradients of a range of seeds, and count what they covered."""

import argparse
import gc
import sys
import time
from collections import Counter

import theano
from theano.tests.random_slopes.trial import check_seed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument(
        "--generated", type=float, default=0.002, help="the share of cases whose loops are compiled"
    )
    args, traits, outcomes = parser.parse_args(), Counter(), Counter()
    theano.config.traceback.limit = 0  # these two save time
    gc.set_threshold(100_000)
    start = time.process_time()
    for seed in range(args.first, args.first + args.count):
        verdict = check_seed(seed, args.generated)
        outcomes[verdict.outcome] += 1
        if not verdict.outcome.startswith("skipped"):
            traits.update(verdict.case.traits)
        if verdict.outcome.startswith("wrong"):
            print(f"--- seed {seed}: {verdict}", flush=True)
    for name, count in [*sorted(traits.items()), *sorted(outcomes.items())]:
        print(f"{count:8} {name}")
    wrong, skipped = (
        sum(n for name, n in outcomes.items() if name.startswith(k)) for k in ("wrong", "skipped")
    )
    each = 1000 * (time.process_time() - start) / max(args.count, 1)
    print(f"{wrong} mismatches in {args.count - skipped} judged, {skipped} skipped; {each:.1f} ms")
    return wrong > 0


sys.exit(main())
