"""PPO on the four team tasks: plain, shaped, and through IntentWrapper.

    python benchmarks/baselines.py

It tries four settings for each task and variant, trains three seeds with the best, and prints the tables of
docs/baselines.md. Every run is saved as it ends, so the script resumes; delete the folder to start afresh.
The learning curves go to baselines.png in the same folder.
"""

import argparse
import json
import sys
from itertools import product
from pathlib import Path
from typing import Any

from ppo_report import draw_curves, print_tables
from ppo_runs import Settings, coaching, measure_yardsticks, train
from results import save_tables

import teamenvs
from teamenvs.common.files import replacing

TASKS = ("movers", "cleanup", "flood", "blackout")
GRIDS = {
    "plain": [Settings(gamma, entropy) for gamma, entropy in product((0.95, 0.99), (0.01, 0.05))],
    "shaped": [Settings(gamma, entropy) for gamma, entropy in product((0.8, 0.95), (0.01, 0.05))],
    "intent": [Settings(gamma, 0.01, progress) for gamma, progress in product((0.8, 0.95), (0.2, 1.0))],
}
TUNING_ROLLOUTS = 40
FINAL_ROLLOUTS = {"movers": 160, "cleanup": 160, "flood": 80, "blackout": 80}  # Rescue episodes are far shorter.
TUNING_SEED, FINAL_SEEDS = 100, (0, 1, 2)


def run(folder: Path, task: str, variant: str, settings: Settings, rollouts: int, seed: int) -> dict[str, Any]:
    """Return the results of one run, from `folder` if it has them."""
    name = "-".join(map(str, (task, variant, *settings, rollouts, seed)))
    path = folder / f"{name}.json"
    if not path.exists():
        model, results = train(task, variant, settings, rollouts, seed)
        if variant == "intent":
            results |= coaching(model, teamenvs.load_task(task))
        with replacing(folder / f"{name}.zip") as draft:
            model.save(draft)
        with replacing(path) as draft:
            draft.write_text(json.dumps(results))
        print(f"{name}: {results['rewards'][-1]:.2f} after {results['seconds']:.0f} s", file=sys.stderr)
    return json.loads(path.read_text())


def merit(results: dict[str, Any]) -> tuple[float, float]:
    """What tuning maximises. A team with intents is there to be coached, so its merit is its coached J."""
    return results["coached"]["objective"] if "coached" in results else results["rewards"][-1], results["value_left"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-o", "--out", type=Path, default=Path("results/baselines"), help="the folder of results")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=TASKS)
    parser.add_argument("--variants", nargs="+", choices=GRIDS, default=list(GRIDS))
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)

    pairs = list(product(options.tasks, options.variants))
    tuning = {
        (task, variant): {
            settings: merit(run(options.out, task, variant, settings, TUNING_ROLLOUTS, TUNING_SEED))
            for settings in GRIDS[variant]
        }
        for task, variant in pairs
    }
    chosen = {pair: max(tried, key=tried.__getitem__) for pair, tried in tuning.items()}
    finals = {
        pair: [run(options.out, *pair, chosen[pair], FINAL_ROLLOUTS[pair[0]], seed) for seed in FINAL_SEEDS]
        for pair in pairs
    }
    yardsticks = {task: measure_yardsticks(task) for task in options.tasks}
    print_tables(yardsticks, tuning, chosen, finals)
    draw_curves(yardsticks, finals, options.out / "baselines.png")
    if len(pairs) == len(TASKS) * len(GRIDS):
        save_tables("baselines")


if __name__ == "__main__":
    main()
