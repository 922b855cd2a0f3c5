"""BenchMARL's IPPO, MAPPO or QMIX on a rung of the ladder."""

import argparse
import dataclasses
import tempfile

import torch
from benchmarl.algorithms import IppoConfig, MappoConfig, QmixConfig
from benchmarl.experiment import Experiment, ExperimentConfig
from benchmarl.models import MlpConfig

import teamenvs
from teamenvs.benchmarl import BenchMARLTask, LadderCallback
from teamenvs.torchrl import torchrl_team

FRAMES = 4000  # Between updates.
ALGORITHMS = {
    "ippo": dataclasses.replace(IppoConfig.get_from_yaml(), entropy_coef=0.01),
    "mappo": dataclasses.replace(MappoConfig.get_from_yaml(), entropy_coef=0.01),
    "qmix": dataclasses.replace(QmixConfig.get_from_yaml(), loss_function="smooth_l1"),
}
SETTINGS = {
    "gamma": 0.95,
    "lr": 2e-3,
    "adam_extra_kwargs": {"fused": True},
    "on_policy_collected_frames_per_batch": FRAMES,
    "on_policy_n_envs_per_worker": 50,
    "on_policy_n_minibatch_iters": 2,
    "on_policy_minibatch_size": 500,
    "off_policy_collected_frames_per_batch": FRAMES,
    "off_policy_n_envs_per_worker": 50,
    "off_policy_n_optimizer_steps": 32,
    "off_policy_train_batch_size": 256,
    "off_policy_memory_size": 100_000,
    "polyak_tau": 0.05,
    "exploration_eps_end": 0.05,
    "evaluation_episodes": 20,
    "render": False,
    "loggers": [],
}


def train(name, algorithm, seed, steps, folder):
    """Return the score at each fifth of the training, and the trained team."""
    torch.set_num_threads(1)
    config = dataclasses.replace(
        ExperimentConfig.get_from_yaml(),
        max_n_frames=steps,
        evaluation_interval=max(steps // FRAMES // 5, 1) * FRAMES,
        evaluation_deterministic_actions=algorithm == "qmix",
        save_folder=folder,
        **SETTINGS,
    )
    model = MlpConfig(num_cells=[128, 64], layer_class=torch.nn.Linear, activation_class=torch.nn.ReLU)
    protocol = LadderCallback()
    experiment = Experiment(BenchMARLTask(name), ALGORITHMS[algorithm], model, seed, config, callbacks=[protocol])
    experiment.run()
    return protocol.scores, torchrl_team(experiment.policy)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("algorithm", choices=ALGORITHMS)
    parser.add_argument("task", nargs="?", default=teamenvs.ladder()[0], choices=teamenvs.ladder())
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, help="of the env; by default the rung's budget")
    options = parser.parse_args()
    rung = teamenvs.rung(options.task)
    with tempfile.TemporaryDirectory() as folder:
        curve, team = train(rung.name, options.algorithm, options.seed, options.steps or rung.budget, folder)
    print(*(f"{steps:,} steps: {score:.2f}" for steps, score in curve), sep="\n")
    print("score {score:.2f} ± {score_ci95:.2f}, reward {reward:.2f}".format(**rung.score(team)))
