"""The public data sets in ../shared/reference/outside, for us and for the peer."""

import numpy as np
from harness import SHARED, needs, sized

FOLDER = SHARED / "reference" / "outside"
DTIL = {"Multi-Jobs-3, with continuous actions": "dtil_multijobs3", "Movers": "dtil_movers", "Flood": "dtil_flood"}
OVERCOOKED = sized(("cramped_room", "coordination_ring", "forced_coordination"), ("cramped_room",))
LABELLED, OVERCOOKED_INTENTS = 10, 6


def split(name: str) -> list[dict[str, list[np.ndarray]]]:
    """Return the training and the test episodes, each as a list of arrays for each column."""
    needs(FOLDER)
    with np.load(FOLDER / f"{name}.npz") as data:
        keys = [key for key in ("observations", "actions", "intents") if key in data]
        columns, is_train = {key: np.split(data[key], data["offsets"][1:-1]) for key in keys}, data["is_train"]
    return [{key: [columns[key][e] for e in np.flatnonzero(part)] for key in keys} for part in (is_train, ~is_train)]
