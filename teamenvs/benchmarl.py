"""Training with BenchMARL."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from teamenvs.catalog import TaskLike, load_task
from teamenvs.common.errors import check_number, import_extra
from teamenvs.envs.dense import DenseWrapper
from teamenvs.envs.vector import make_vec
from teamenvs.rungs import rung

if not TYPE_CHECKING:
    import_extra("benchmarl", "benchmarl")

from benchmarl.environments.common import TaskClass
from benchmarl.experiment.callback import Callback
from torchrl.data import Composite

from teamenvs.torchrl import GROUP, TorchRLEnv

__all__ = ["BenchMARLTask", "LadderCallback"]

_DENSE = GROUP, "dense_reward"


class _DenseApart(TorchRLEnv):
    """BenchMARL reports whatever it finds under `reward`, so the dense one has an entry of its own."""

    def __init__(self, env: DenseWrapper, seed: int | None, device: Any) -> None:
        super().__init__(env, seed, device=device)
        spec = self.observation_spec.clone()
        spec[_DENSE] = self.full_reward_spec[GROUP, "reward"].clone()
        self.observation_spec = spec

    def _reset(self, tensordict: Any = None, **kwargs: Any) -> Any:
        return super()._reset(tensordict, **kwargs).set(_DENSE, self.observation_spec[_DENSE].zero())

    def _rewards(self, rewards: np.ndarray, infos: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        dense = infos["dense_reward"][..., None].astype(np.float32)
        return {"reward": np.full_like(dense, infos["task_reward"][:, None, None]), "dense_reward": dense}


class BenchMARLTask(TaskClass):
    """Any task, for BenchMARL's `Experiment` or `Benchmark`. Its reward is the task's own; see `LadderCallback`.

    Args:
        task: a task, a built-in name or a layout.
    """

    def __init__(self, task: TaskLike) -> None:
        self.task = load_task(task)
        super().__init__(self.task.name, {"layout": self.task.layout, "horizon": self.task.horizon})

    def get_env_fun(self, num_envs: int, continuous_actions: bool, seed: int | None, device: Any) -> Callable[[], Any]:
        return partial(self._make_env, num_envs, seed, device)

    def _make_env(self, size: int, seed: int | None, device: Any) -> TorchRLEnv:
        batch = make_vec(self.task, size)
        if self.task.milestones:
            return _DenseApart(DenseWrapper(batch), seed, device)
        return TorchRLEnv(batch, seed, device=device)

    @staticmethod
    def env_name() -> str:
        return "teamenvs"

    def supports_continuous_actions(self) -> bool:
        return False

    def supports_discrete_actions(self) -> bool:
        return True

    def max_steps(self, env: Any) -> int:
        return self.task.horizon

    def has_render(self, env: Any) -> bool:
        return True

    def group_map(self, env: Any) -> dict[str, list[str]]:
        return env.group_map

    def observation_spec(self, env: Any) -> Any:
        return _only(env, (GROUP, "observation"))

    def action_mask_spec(self, env: Any) -> Any:
        return _only(env, (GROUP, "action_mask"))

    def state_spec(self, env: Any) -> Any:
        return _only(env, "state")

    def action_spec(self, env: Any) -> Any:
        return env.full_action_spec_unbatched

    def info_spec(self, env: Any) -> None:
        return None


def _only(env: Any, key: str | tuple[str, str]) -> Any:
    """Models read every entry of the spec that they are given."""
    spec = env.full_observation_spec_unbatched.clone()
    for other in set(spec.keys(True, True)) - {key}:
        del spec[other]
    return Composite(state=spec[key]) if key == "state" else spec


class LadderCallback(Callback):
    """Makes a BenchMARL experiment on a rung follow the ladder's protocol.

    It adds the dense reward to each batch once that has been logged, so no reported return holds any. Evaluation is on
    the test maps, with the test seed, and is also logged as `eval/score`.

    Args:
        dense: the scale of the dense reward, which falls to 0 over the second half of the training.

    Attributes:
        scores: for each evaluation, the frames so far and the mean score.

    Raises:
        InputError: as the experiment is made, if its task is not on the ladder.
    """

    def __init__(self, dense: float = 1.0) -> None:
        super().__init__()
        self.dense, self.scores = check_number("dense", dense, least=0), list[tuple[int, float]]()

    def on_setup(self) -> None:
        self._rung, env = rung(self.experiment.task.name), self.experiment.test_env.base_env
        env.batch = DenseWrapper(make_vec(self._rung.test_task, env.batch.num_envs))
        env.set_seed(self._rung.test_seed)

    def on_batch_collected(self, batch: Any) -> None:
        experiment = self.experiment
        left = 1 - experiment.n_iters_performed / experiment.config.get_max_n_iters(experiment.on_policy)
        key = "next", GROUP, "reward"
        batch[key] = batch[key] + self.dense * min(2 * left, 1) * batch["next", _DENSE]

    def on_evaluation_end(self, rollouts: list[Any]) -> None:
        experiment = self.experiment
        score = float(self._rung.normalized([each["next", "task_reward"].sum().item() for each in rollouts]).mean())
        self.scores.append((experiment.total_frames, score))
        experiment.logger.log({"eval/score": score}, step=experiment.n_iters_performed)
        experiment.test_env.set_seed(self._rung.test_seed)
