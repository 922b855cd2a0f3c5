"""Against the real BenchMARL: `make test-benchmarl`."""

import json
import runpy

import numpy as np
import pytest

import teamenvs
from tests.support import ROOT

pytestmark = [pytest.mark.benchmarl, pytest.mark.filterwarnings("ignore")]


@pytest.fixture(scope="module")
def example():
    return runpy.run_path(str(ROOT / "examples" / "with_benchmarl.py"))


@pytest.mark.parametrize("algorithm", ["mappo", "qmix"])
def test_it_learns_the_first_rung(algorithm, example, tmp_path):
    rung = teamenvs.rung(teamenvs.ladder()[0])
    curve, team = example["train"](rung.name, algorithm, 0, 120_000, tmp_path)
    assert curve[0][1] < 0.15 and rung.score(team)["score"] > 0.3

    report = json.loads(next(tmp_path.glob("*/*.json")).read_text())["teamenvs"][rung.name][algorithm]["seed_0"]
    assert rung.normalized(report["step_5"]["return"]).mean() == pytest.approx(curve[-1][1], abs=1e-5)


def experiment_of(example, task, folder, *callbacks):
    config = example["dataclasses"].replace(
        example["ExperimentConfig"].get_from_yaml(), **example["SETTINGS"], max_n_iters=1, save_folder=folder,
        evaluation_interval=example["FRAMES"],
    )  # fmt: skip
    parts = example["BenchMARLTask"](task), example["ALGORITHMS"]["ippo"], example["MlpConfig"].get_from_yaml()
    return example["Experiment"](*parts, 0, config, callbacks=list(callbacks))


def test_the_dense_reward_is_learned_from_but_not_reported_and_tests_are_on_other_maps(example, tmp_path):
    experiment = experiment_of(example, "small_yard", tmp_path, example["LadderCallback"]())
    assert experiment.test_env.base_env.batch.task.maps.start == teamenvs.load_task("small_yard").maps.stop
    experiment.run()
    steps = experiment.replay_buffers["agents"][:]["next"]
    assert steps["agents", "dense_reward"].abs().sum() > 0
    assert np.allclose(steps["agents", "reward"], steps["task_reward"][:, None] + steps["agents", "dense_reward"])
    assert experiment.mean_return == pytest.approx(teamenvs.rung("small_yard").random_reward, abs=0.1)
    assert np.allclose(
        10 * steps["agents", "episode_reward"], (10 * steps["agents", "episode_reward"]).round(), atol=1e-3
    )


@pytest.mark.parametrize("task", ["flood", "triage"])
def test_tasks_off_the_ladder_train_but_have_no_protocol(task, example, tmp_path):
    experiment = experiment_of(example, task, tmp_path)
    experiment.run()
    steps = experiment.replay_buffers["agents"][:]["agents"]
    assert steps["action_mask"].gather(2, steps["action"][..., None]).all()
    with pytest.raises(teamenvs.InputError, match="rung"):
        experiment_of(example, task, tmp_path, example["LadderCallback"]())
