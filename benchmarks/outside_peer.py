"""The IOHMM package on the Overcooked games, with the same inputs, split and number of intents as outside.py.

It needs old libraries, and so a virtual environment of its own:
    pip install IOHMM==0.0.7 'numpy<2' 'scikit-learn==1.4.2' 'pandas<2.3' 'scipy<1.14' 'statsmodels<0.15'
"""

import numpy as np
import pandas as pd
from harness import Rows, main, needs, sized, timed
from outside_data import OVERCOOKED, OVERCOOKED_INTENTS, split

ITERATIONS = sized(10, 1)
PENALTY = {"solver": "lbfgs", "reg_method": "l2", "alpha": 1.0}  # With none, one-hot inputs are learned by heart.


def frames(part: dict[str, list[np.ndarray]]) -> list[pd.DataFrame]:
    """A sequence for each player of each game."""
    return [
        pd.DataFrame(seen[:, player]).assign(player=player, action=done[:, player])
        for seen, done in zip(part["observations"], part["actions"], strict=True)
        for player in range(2)
    ]


def iohmm() -> Rows:
    needs("IOHMM")
    from IOHMM import CrossEntropyMNL, DiscreteMNL, UnSupervisedIOHMM, linear_models
    from sklearn.preprocessing import label_binarize

    # It passes `classes` by position, which scikit-learn has refused since 1.0.
    linear_models.label_binarize = lambda labels, classes: label_binarize(labels, classes=classes)

    def fit(train: list[pd.DataFrame]) -> UnSupervisedIOHMM:
        inputs = list(train[0].columns[:-1])
        model = UnSupervisedIOHMM(OVERCOOKED_INTENTS, max_EM_iter=ITERATIONS)
        model.set_models([DiscreteMNL(**PENALTY)], CrossEntropyMNL(**PENALTY), CrossEntropyMNL(**PENALTY))
        model.set_inputs([], inputs, [inputs])
        model.set_outputs([["action"]])
        model.set_data(train)
        model.train()
        return model

    yield "`IOHMM`", "Six intents", "Seconds to fit"
    for name in OVERCOOKED:
        train, test = map(frames, split(f"overcooked_{name}"))
        model, seconds = timed(fit, train)
        model.set_data(test)
        model.E_step()
        yield name, f"{-model.log_likelihood / sum(map(len, test)):.3f}", f"{seconds:.0f}"


if __name__ == "__main__":
    main(iohmm)
