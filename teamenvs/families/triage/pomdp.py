"""The numbers of Triage, from Lapso and Peterson (FLAIRS 35, 2022). C counts conditions and R readings."""

from typing import NamedTuple

import numpy as np

from teamenvs.common.errors import check_number, unknown
from teamenvs.common.settings import Section

CONDITIONS = ("fair", "serious", "critical")
ACTIONS = ("evaluate", "direct", "treat", "transport")
READINGS = ("minor", "moderate", "serious", "critical")
CLOSED = len(CONDITIONS)  # The condition once the victim has left or died.
EVALUATE, DIRECT, TREAT, TRANSPORT = range(len(ACTIONS))

DEFAULT_ROLES = ("specialist", "generalist")
_EVALUATORS_TO_CONSULT = {"any": 1, "both": 2, "never": 3}

# The chance of each reading, by condition.
_ROLES = {
    "specialist": [[0.60, 0.35, 0.04, 0.01], [0.02, 0.09, 0.80, 0.09], [0.01, 0.02, 0.07, 0.90]],
    # The paper prints .03 for (fair, moderate) and .50 for (critical, minor), with which neither row sums to 1.
    "generalist": [[0.55, 0.30, 0.10, 0.05], [0.10, 0.40, 0.40, 0.10], [0.05, 0.10, 0.30, 0.55]],
}
# From each condition to fair, serious, critical or closed. Every other pair of actions closes the case.
_CHANGES: dict[tuple[int, int], list[list[float]]] = {
    (EVALUATE, EVALUATE): [[1, 0, 0, 0], [0, 0.9, 0.1, 0], [0, 0, 0.75, 0.25]],
    (EVALUATE, TREAT): [[1, 0, 0, 0], [0.5, 0.5, 0, 0], [0, 0.5, 0.25, 0.25]],
    (TREAT, TREAT): [[1, 0, 0, 0], [0.7, 0.3, 0, 0], [0, 0.7, 0.25, 0.05]],
}
# What one agent's action earns, by condition. The team gets the sum.
_EARNINGS = [[-1, 25, -10, -25], [-1, 15, -5, 10], [-1, -100, 5, 25]]
_WORST_REWARD_OF_DIRECTING = -100  # Even if both agents direct: a victim dies once.


class Pomdp(NamedTuple):
    """All that the kernels, the filters and the solvers know of the rules."""

    prior: np.ndarray  # [C]
    changes: np.ndarray  # [K, K, C, C + 1]: the next condition, by both actions and the condition
    payoffs: np.ndarray  # [K, K, C]
    likelihoods: np.ndarray  # [A, C, R]: each agent's reading of the new condition
    consults: np.ndarray  # [K, K] bool: whether the agents swap the readings that follow


def read_pomdp(section: Section) -> tuple[tuple[str, ...], str, Pomdp]:
    """Return a layout's roles, its rule for consulting, and the numbers that follow from them."""
    roles = section.texts("roles", list(DEFAULT_ROLES))
    if len(roles) != len(DEFAULT_ROLES):
        raise section.error(f"roles must name one role for each of the two agents, not {roles!r}")
    consult = section.choice("consult", _EVALUATORS_TO_CONSULT, "any")
    known = _ROLES | _read_new_roles(section)
    if strangers := [role for role in roles if role not in known]:
        raise section.error(unknown("role", strangers[0], known))
    likelihoods = np.array([known[role] for role in roles])

    changes = np.zeros((len(ACTIONS), len(ACTIONS), CLOSED, CLOSED + 1))
    changes[..., CLOSED] = 1
    for (one, other), rows in _CHANGES.items():
        changes[one, other] = changes[other, one] = rows
    earnings = np.array(_EARNINGS, float).T
    payoffs = np.ascontiguousarray(earnings[:, None] + earnings)
    payoffs[DIRECT, DIRECT] = payoffs[DIRECT, DIRECT].clip(_WORST_REWARD_OF_DIRECTING)
    evaluates = (np.arange(len(ACTIONS)) == EVALUATE).astype(int)
    consults = evaluates[:, None] + evaluates >= _EVALUATORS_TO_CONSULT[consult]
    return tuple(roles), consult, Pomdp(np.full(CLOSED, 1 / CLOSED), changes, payoffs, likelihoods, consults)


def _read_new_roles(section: Section) -> dict[str, list[list[float]]]:
    roles: dict[str, list[list[float]]] = {}
    for entry in section.sections("new_roles", []):
        entry.allow("name", *CONDITIONS)
        name = entry.name("name")
        if name in roles or name in _ROLES:
            raise entry.error(f"there is already a role named {name!r}")
        roles[name] = [_read_chances(entry, condition) for condition in CONDITIONS]
    return roles


def _read_chances(entry: Section, key: str) -> list[float]:
    expected = f"a list of the chances of reading {', '.join(READINGS)}"
    chances = [check_number(f"{entry.where}: each of {key}", each, 0, 1) for each in entry.value(key, list, expected)]
    if len(chances) != len(READINGS):
        raise entry.error(f"{key} must be {expected}, not {len(chances)} numbers")
    if abs(sum(chances) - 1) > 1e-6:
        raise entry.error(f"the chances of {key} must sum to 1, not {sum(chances):.7g}")
    return [prob / sum(chances) for prob in chances]
