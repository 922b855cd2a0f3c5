"""Teams of small networks that run without torch: the pretrained ones, and any like them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import teamenvs
from teamenvs import InputError, Team
from teamenvs.catalog import TaskLike
from teamenvs.common.arrays import checked_array, checked_numbers
from teamenvs.common.errors import check_choice, check_count
from teamenvs.common.files import read_arrays
from teamenvs.common.rng import Purpose
from teamenvs.teams import ArrayTeam

FOLDER = Path(__file__).parent / "weights"


class MLPTeam(ArrayTeam):
    """It works in float64, in which a choice does not depend on the size of the batch."""

    is_thread_safe = True

    def __init__(self, task: TaskLike, parameters: Sequence[ArrayLike]) -> None:
        super().__init__()
        self.task, self._layers = teamenvs.load_task(task), []
        if not len(parameters) or len(parameters) % 2:
            raise InputError(f"each layer has a weight and a bias, and there are {len(parameters)} arrays")
        size = self.task.observation_size
        for index, (weight, bias) in enumerate(zip(parameters[::2], parameters[1::2], strict=True), 1):
            outputs = len(self.task.actions) if 2 * index == len(parameters) else np.size(bias)
            weight = checked_numbers(f"the weight of layer {index}", weight, (outputs, size), np.float64)
            self._layers.append((weight.T.copy(), checked_numbers(f"bias {index}", bias, (outputs,), np.float64)))
            size = outputs

    def choose(self, obs: np.ndarray, first: np.ndarray, infos: Mapping[str, Any]) -> np.ndarray:
        task, (weight, bias) = self.task, self._layers[0]
        obs = checked_array(f"observations of {task.name}", obs, ("N", task.num_agents, task.observation_size))
        shown = np.flatnonzero(obs.any(axis=(0, 1)))  # Most columns are 0 throughout.
        values = obs.reshape(-1, obs.shape[2]).take(shown, axis=1) @ weight[shown] + bias
        for weight, bias in self._layers[1:]:
            values = np.maximum(values, 0) @ weight + bias
        logits = np.where(infos.get("action_mask", 1), values.reshape(*obs.shape[:2], -1), -np.inf)
        return self.rng.choose(Purpose.ACTION, np.exp(logits - logits.max(axis=2, keepdims=True)))


def mlp_team(task: TaskLike, parameters: Sequence[ArrayLike]) -> Team:
    """Return a team whose members share a perceptron with ReLUs, and draw legal actions from its logits.

    Args:
        task: a task, a built-in name or a layout.
        parameters: each layer's `weight[outputs, inputs]` and then its `bias[outputs]`, in torch's order. The first
            layer reads the D numbers of an observation, and the last gives K logits.

    Raises:
        InputError: for an array of another shape, or a number that is not finite.
    """
    return MLPTeam(task, parameters)


def pretrained(name: str, seed: int = 0) -> Team:
    """Return a team that `examples/ippo.py` trained by self-play. It needs no torch, and ignores advice.

    Args:
        name: one of the first six tasks of `teamenvs.ladder()`.
        seed: that of its training: 0, 1 or 2. Members of different seeds are strangers; see `teamenvs.mixed_team`.

    Raises:
        InputError: for any other task or seed.
    """
    check_choice("task with pretrained teams", name, [n for n in teamenvs.ladder() if (FOLDER / f"{n}_0.npz").exists()])
    path = FOLDER / f"{name}_{check_count('seed', seed, 0, max(teamenvs.rung(name).seeds))}.npz"
    return MLPTeam(name, [*read_arrays(path, "a pretrained team").values()])
