"""C4.5 against scikit-learn's entropy tree, on one core.

    python tests/benchmarks/c45.py [numeric] [mixed] [small] [deep] [million] [compile]

Our times include pruning and the reading of the table. scikit-learn gets nominal columns as codes,
which is quicker for it than one-hot columns. With no argument, the first three cases run.
"""

import sys

import numpy as np
import pandas as pd
from figures import state
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier
from timing import empty_caches, output_of, seconds

from equifinal_c45 import C45Classifier

HELD_OUT = 20_000


def noisy_classes(rows):
    return make_classification(
        rows + HELD_OUT, 20, n_informative=10, n_classes=3, flip_y=0.1, random_state=0
    )


def compare(name, X, coded, y, repeats=2, **target):
    """The last rows are held out, to show that the speed costs no accuracy."""
    ours, theirs = C45Classifier(), DecisionTreeClassifier(criterion="entropy", random_state=0)
    fitted, held = slice(-HELD_OUT), slice(-HELD_OUT, None)
    our_time = seconds(ours.fit, X[fitted], y[fitted], repeats=repeats)
    their_time = seconds(theirs.fit, coded[fitted], y[fitted], repeats=repeats)
    print(
        f"{name}: {our_time:.3g} s against {their_time:.3g} s, {their_time / our_time:.1f} times; "
        f"nodes {ours.tree_size_:,} against {theirs.tree_.node_count:,}; held-out accuracy "
        f"{ours.score(X[held], y[held]):.3f} against {theirs.score(coded[held], y[held]):.3f}"
    )
    state(f"{name}: times scikit-learn", their_time / our_time, **target)


def numeric():
    X, y = noisy_classes(100_000)
    compare("100,000 x 20 numeric", X, X, y, at_least=3)


def mixed():
    X, y = noisy_classes(100_000)
    for column in range(10):
        X[:, column] = pd.qcut(X[:, column], 5, labels=False)
    X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan
    table = pd.DataFrame(X).astype(dict.fromkeys(range(10), "category"))
    compare("100,000 x 20, half nominal, 10% missing", table, X, y, at_least=1)


def small():
    X = np.random.default_rng(0).random((1000 + HELD_OUT, 5))
    compare("1,000 x 5, a rare class", X, X, np.hypot(X[:, 0] - 0.5, X[:, 1] - 0.3) < 0.13, 200)


def deep():
    X = np.arange(100_000.0)[:, None]
    model = C45Classifier()
    took = seconds(model.fit, X, X[:, 0] // 50 % 2)
    print(f"100,000 rows in stripes: {took:.3g} s, depth {model.depth_:,}")


def million():
    X, y = noisy_classes(1_000_000)
    model = C45Classifier()
    took = seconds(model.fit, X[:-HELD_OUT], y[:-HELD_OUT])
    print(f"1,000,000 x 20 numeric: {took:.3g} s, {model.tree_size_:,} nodes")


FIRST_FIT = """
import sys, time
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier
from equifinal_c45 import C45Classifier
X, y = make_classification(100_000, 20, n_informative=10, n_classes=3, flip_y=0.1, random_state=0)
model = C45Classifier() if sys.argv[1] == "ours" else DecisionTreeClassifier(criterion="entropy")
started = time.perf_counter()
model.fit(X, y)
print(time.perf_counter() - started)
"""


def first_fit():
    """Each in a new process. The first finds the cache empty, and fills it for the second."""
    with empty_caches() as caches:
        cold, cached, theirs = (
            float(output_of(sys.executable, "-c", FIRST_FIT, who, **caches))
            for who in ("ours", "ours", "theirs")
        )
    for cache, took, target in ("empty", cold, 1), ("filled", cached, 3):
        what = f"first fit, 100,000 x 20, cache {cache}"
        print(f"{what}: {took:.3g} s against {theirs:.3g} s")
        state(f"{what}: times scikit-learn", theirs / took, at_least=target)


if __name__ == "__main__":
    cases = {case.__name__: case for case in (numeric, mixed, small, deep, million)}
    cases["compile"] = first_fit
    C45Classifier().fit(*noisy_classes(0))  # It compiles the kernels.
    for name in sys.argv[1:] or list(cases)[:3]:
        cases[name]()
