"""People's games, from the table in which Carroll and others published them."""

import ast
import reprlib
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from teamenvs.common.errors import InputError
from teamenvs.families.kitchen import rules
from teamenvs.families.kitchen.rules import CELL, CONTENTS, FACING, LOAD, RECIPE
from teamenvs.families.kitchen.task import KitchenTask

if TYPE_CHECKING:
    import pandas as pd

COLUMNS = ("layout_name", "workerid_num", "cur_gameloop", "state", "joint_action", "reward")
STUDY_NAMES = {"random0": "forced_coordination", "random3": "counter_circuit"}
_STUDY_REWARD = 5  # For a soup.
_LONGEST_CELL = 100_000  # Characters. A state of the largest kitchen has far fewer.
_UNREADABLE = SyntaxError, ValueError, TypeError, LookupError, AttributeError, RecursionError, MemoryError
_DIRECTIONS = {(x, y): action for action, (y, x) in enumerate(rules.OFFSETS)}
_MOVES = _DIRECTIONS | {(0, 0): rules.STAY}
_ITEMS = {name: item for item, name in enumerate(rules.ITEMS) if item != rules.NOTHING}


class Game(NamedTuple):
    pair: str
    states: np.ndarray  # [T + 1, F]
    actions: np.ndarray  # [T, 2]
    rewards: np.ndarray  # [T]


def games_of(frame: "pd.DataFrame", task: KitchenTask) -> Iterator[Game]:
    """Yield each pair's game in the task's layout. See `kitchen_v0.read_games`."""
    import pandas as pd

    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"read_games takes a DataFrame, not {type(frame).__name__}: load the file with pandas first")
    if wrong := [name for name in COLUMNS if list(frame.columns).count(name) != 1]:
        raise InputError(f"the games need one column of each of these names: {', '.join(wrong)}")
    # An index that repeats, as after pd.concat, names no row.
    names = [f"row {label}" for label in frame.index] if frame.index.is_unique else None
    table = frame[list(COLUMNS)].reset_index(drop=True)
    table["row"] = names or [f"row {position} by position" for position in table.index]
    layouts = table["layout_name"].astype(object).replace(STUDY_NAMES)
    if (table := table[layouts == task.name]).empty:
        raise InputError(f"there is no game of {task.name}, only of {reprlib.repr(layouts.unique().tolist())}")
    for column in "cur_gameloop", "reward":
        table[column] = pd.to_numeric(table[column], errors="coerce").astype(float)
    for column in "workerid_num", "cur_gameloop", "reward":
        if len(blank := table["row"][table[column].isna()]):
            raise InputError(f"{blank.iloc[0]}: {column} is not a number")
    reader = _GameReader(task)
    for pair, rows in table.groupby("workerid_num", observed=True):
        yield reader.read(str(pair).removesuffix(".0"), rows.sort_values("cur_gameloop", kind="stable"))


class _GameReader:
    """The study gives places as (x, y), and lets a pot's ticks run on once its soup is ready."""

    def __init__(self, task: KitchenTask) -> None:
        self._task, floor = task, task.floor
        self._cells = {(x, y): cell for cell, (y, x) in enumerate(floor.spots.tolist())}
        self._fields = {(x, y): CONTENTS + index for index, (y, x) in enumerate(floor.holders.tolist())}

    def read(self, pair: str, rows: "pd.DataFrame") -> Game:
        def fault(step: int, problem: str) -> InputError:
            return InputError(f"{rows['row'].iloc[step]} (pair {pair}, step {step}): {problem}")

        def parsed(column: str, parse: Callable[[Any], list[int]]) -> np.ndarray:
            found = []
            for step, cell in enumerate(rows[column].tolist()):
                try:
                    found.append(parse(_literal(cell)))
                except _UNREADABLE as error:
                    why = f"{reprlib.repr(cell)} is not as the study logs it"
                    raise fault(step, f"cannot read {column}: {error if type(error) is InputError else why}") from None
            return np.array(found)

        task, steps, stated = self._task, rows["cur_gameloop"].to_numpy(), rows["reward"].to_numpy()
        if len(wrong := np.flatnonzero(steps != np.arange(len(steps)))):
            raise fault(wrong[0], f"cur_gameloop is {steps[wrong[0]]:g}, so a step is missing or repeated")
        recorded, actions = parsed("state", self._state), parsed("joint_action", _actions)
        outcomes = task.outcomes(recorded, actions)
        states, rewards = np.concatenate([task.starts()[0], outcomes.successors[:, 0]]), outcomes.rewards[:, 0]
        paid = rewards / rules.SOUP_REWARD * _STUDY_REWARD
        if len(wrong := np.flatnonzero((recorded != states[:-1]).any(axis=1) | (stated != paid))):
            step = wrong[0]
            for (field, names), found, expected in zip(task.fields.items(), recorded[step], states[step], strict=True):
                if found != expected:
                    rule = "the rules forbid this after the step before" if step else f"{task.name} starts otherwise"
                    raise fault(step, f"{rule}: {field} should be {names[expected]}, not {names[found]}")
            raise fault(step, f"the reward should be {paid[step]:g}, not {stated[step]:g}")
        return Game(pair, states, actions, rewards)

    def _state(self, logged: Any) -> list[int]:
        state, (first, second), objects = [0] * len(self._task.fields), logged["players"], logged["objects"]
        for cook, player in enumerate((first, second)):
            state[CELL + cook] = _among(self._cells, tuple(player["position"]), "a cell of this layout's floor")
            state[FACING + cook] = _among(_DIRECTIONS, tuple(player["orientation"]), "a direction")
            if held := player.get("held_object"):
                state[LOAD + cook] = _among(_ITEMS, held["name"], "a load")
        if state[CELL] == state[CELL + 1]:
            raise InputError("both cooks are on one cell")
        for thing in objects.values() if isinstance(objects, dict) else objects:
            field = _among(self._fields, tuple(thing["position"]), "a pot or a counter that a cook can reach")
            is_pot = field < CONTENTS + len(self._task.floor.pots)
            state[field] = _pot(thing) if is_pot else _among(_ITEMS, thing["name"], "an item")
        return state


def _pot(soup: Any) -> int:
    kind, onions, ticks = soup["state"]
    if kind != "onion" or onions not in range(1, RECIPE + 1) or ticks < 0 or (onions == RECIPE) != (ticks >= 1):
        raise InputError(f"a pot cannot hold {reprlib.repr(soup['state'])}")
    return int(onions if onions < RECIPE else RECIPE - 1 + min(ticks, rules.COOKING_TICKS))


def _actions(logged: Any) -> list[int]:
    first, second = logged
    return [
        rules.INTERACT if str(action).lower() == "interact" else _among(_MOVES, tuple(action), "an action")
        for action in (first, second)
    ]


def _among(known: dict[Any, int], key: Any, what: str) -> int:
    if key not in known:
        raise InputError(f"{reprlib.repr(key)} is not {what}")
    return known[key]


def _literal(cell: Any) -> Any:
    """A cell holds a Python literal as text, or the object itself."""
    if not isinstance(cell, str):
        return cell
    if len(cell) > _LONGEST_CELL:
        raise InputError(f"it has more than {_LONGEST_CELL:,} characters")
    return ast.literal_eval(cell)
