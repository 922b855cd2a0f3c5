"""The public data sets in ../shared/reference/outside, for us and for the peer."""

from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parents[2] / "shared" / "reference" / "outside"
DTIL = ("dtil_multijobs3", "dtil_movers", "dtil_flood")
OVERCOOKED = ("overcooked_cramped_room", "overcooked_coordination_ring", "overcooked_forced_coordination")
LABELLED, OVERCOOKED_INTENTS = 10, 6


def split(name: str) -> list[dict[str, list[np.ndarray]]]:
    """Return the training and the test episodes, each as a list of arrays for each column."""
    with np.load(FOLDER / f"{name}.npz") as data:
        keys = [key for key in ("observations", "actions", "intents") if key in data]
        columns, is_train = {key: np.split(data[key], data["offsets"][1:-1]) for key in keys}, data["is_train"]
    return [{key: [columns[key][e] for e in np.flatnonzero(part)] for key in keys} for part in (is_train, ~is_train)]
