"""The IOHMM package on the Overcooked games, with the same inputs, split and number of intents as outside.py.

It needs old libraries, and so a virtual environment of its own:
    pip install IOHMM==0.0.7 'numpy<2' 'scikit-learn==1.4.2' 'pandas<2.3' 'scipy<1.14' 'statsmodels<0.15'
Run: python benchmarks/outside_peer.py [ITERATIONS]
"""

import sys
import time

import numpy as np
import pandas as pd
from IOHMM import CrossEntropyMNL, DiscreteMNL, UnSupervisedIOHMM, linear_models
from outside_data import OVERCOOKED, OVERCOOKED_INTENTS, split
from results import save_results
from sklearn.preprocessing import label_binarize

# It passes `classes` by position, which scikit-learn has refused since 1.0.
linear_models.label_binarize = lambda labels, classes: label_binarize(labels, classes=classes)

PENALTY = {"solver": "lbfgs", "reg_method": "l2", "alpha": 1.0}  # With none, one-hot inputs are learned by heart.


def frames(part: dict[str, list[np.ndarray]]) -> list[pd.DataFrame]:
    """A sequence for each player of each game."""
    return [
        pd.DataFrame(seen[:, player]).assign(player=player, action=done[:, player])
        for seen, done in zip(part["observations"], part["actions"], strict=True)
        for player in range(2)
    ]


def measure(name: str, iterations: int) -> dict[str, float]:
    train, test = map(frames, split(name))
    inputs, start = list(train[0].columns[:-1]), time.process_time()
    model = UnSupervisedIOHMM(OVERCOOKED_INTENTS, max_EM_iter=iterations)
    model.set_models([DiscreteMNL(**PENALTY)], CrossEntropyMNL(**PENALTY), CrossEntropyMNL(**PENALTY))
    model.set_inputs([], inputs, [inputs])
    model.set_outputs([["action"]])
    model.set_data(train)
    model.train()
    seconds = time.process_time() - start
    model.set_data(test)
    model.E_step()
    return {"loss": -model.log_likelihood / sum(map(len, test)), "seconds": seconds}


if __name__ == "__main__":
    iterations = int(sys.argv[1]) if sys.argv[1:] else 10
    figures = {name: measure(name, iterations) for name in OVERCOOKED}
    save_results("outside_peer", {"iterations": iterations, **figures})
    print(figures)
