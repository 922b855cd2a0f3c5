"""Joint steps a second beside lbforaging and JaxMARL: one core, random actions, observations computed.

Run: pip install -r benchmarks/peers.txt; python benchmarks/speed.py, or with --yard for the yard's figures alone.
"""

import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from typing import Any

import numpy as np
from results import save_results, use_cores

import agents
import coach
import teamenvs
from teamenvs.catalog import ENVIRONMENTS

BATCH, BIG_BATCH, ROUNDS = 1024, 16_384, 9
Run = Callable[[], int]  # Plays for a while, and returns how many joint steps that was.


def lbforaging_run(players: int = 2) -> Run:
    import gymnasium
    import lbforaging  # noqa: F401  (registers the env)

    env = gymnasium.make(f"Foraging-8x8-{players}p-2f-v3", disable_env_checker=True).unwrapped
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(6, size=(2000, players)).tolist()

    def run() -> int:
        for joint in actions:
            if any(env.step(joint)[2:4]):
                env.reset()
        return len(actions)

    return run


def overcooked_run() -> Run:
    """The whole loop is compiled, as JaxMARL's users do it. The observations are carried, so they are computed."""
    import jax

    with redirect_stdout(None):
        import jaxmarl

    env, steps = jaxmarl.make("overcooked"), 100
    keys = jax.random.split(jax.random.key(0), (steps, BATCH))
    actions = jax.random.randint(jax.random.key(1), (steps, 2, BATCH), 0, 6)
    start = jax.vmap(env.reset)(keys[0])

    def step(carried: Any, inputs: Any) -> tuple[Any, None]:
        return jax.vmap(env.step)(inputs[0], carried[1], dict(zip(env.agents, inputs[1], strict=True)))[:2], None

    play = jax.jit(lambda carried: jax.lax.scan(step, carried, (keys, actions))[0])

    def run() -> int:
        jax.block_until_ready(play(start))
        return steps * BATCH

    return run


def single_run(env: Any) -> Run:
    task = env.unwrapped.task
    draws = np.random.default_rng(0).integers(len(task.actions), size=(10_000, task.num_agents))
    actions = [dict(zip(env.possible_agents, joint, strict=True)) for joint in draws.tolist()]
    env.reset(seed=0)

    def run() -> int:
        for joint in actions:
            env.step(joint)
            if not env.agents:
                env.reset()
        return len(actions)

    return run


def batch_run(name: str, size: int) -> Run:
    env = teamenvs.make_vec(name, size)
    shape = max(1_000_000 // size, 150), size, env.task.num_agents
    actions = np.random.default_rng(0).integers(len(env.task.actions), size=shape)
    env.reset(seed=0)

    def run() -> int:
        for joint in actions:
            env.step(joint)
        return len(actions) * size

    return run


def threaded_run(name: str, size: int) -> Run:
    """Kernels release the GIL, so two threads can each step a batch of their own."""
    runs = [batch_run(name, size) for _ in range(2)]

    def run() -> int:
        with ThreadPoolExecutor(2) as pool:
            return sum(pool.map(lambda own: own(), runs))

    return run


def rate(run: Run, clock: Callable[[], float] = time.perf_counter) -> float:
    start = clock()
    return run() / (clock() - start)


def beside(peer: Run, run: Run, clock: Callable[[], float] = time.perf_counter) -> tuple[float, float, float]:
    """Return the median rates of both, and their ratio. They take turns, so both meet the same machine."""
    peer(), run()
    rates = [(rate(peer, clock), rate(run, clock)) for _ in range(ROUNDS)]
    theirs, ours = map(statistics.median, zip(*rates, strict=True))
    return theirs, ours, ours / theirs


def yard(overcooked: Run) -> None:
    """Agent steps a second of CPU time, as the yard has four agents and Overcooked two. Every episode makes a map."""
    figures = {}
    for name, peer, peers_agents, run in (
        ("1,024 envs, beside Overcooked", overcooked, 2, batch_run("yard", BATCH)),
        ("one env, beside lbforaging 8x8-4p-2f", lbforaging_run(4), 4, single_run(teamenvs.TeamEnv("yard"))),
    ):
        theirs, ours, ratio = beside(peer, run, time.process_time)
        figures[name] = own = {"ours": 4 * ours, "theirs": peers_agents * theirs, "ratio": 4 * ratio / peers_agents}
        print(f"Yard, {name}: {own['ours']:,.0f} agent steps to {own['theirs']:,.0f} ({own['ratio']:.1f}x)", flush=True)
    save_results("yard_speed", figures)


def main() -> None:
    use_cores(1)  # Before JAX starts its threads, which inherit this.
    foraging, overcooked = lbforaging_run(), overcooked_run()
    yard(overcooked)
    if "--yard" in sys.argv:
        return
    figures = {}
    print("| Task | Single | Single, coached | 1,024 envs | 16,384 envs | 2 threads x 16,384 |")
    print("|---|--:|--:|--:|--:|--:|")
    for name in ENVIRONMENTS:
        if name == "yard":
            continue
        use_cores(1)
        model = coach.fit(teamenvs.record(name, agents.scripted_team(name)))
        envs = teamenvs.TeamEnv(name), coach.CoachWrapper(teamenvs.TeamEnv(name), model)
        singles = [beside(foraging, single_run(env)) for env in envs]
        batch, large = beside(overcooked, batch_run(name, BATCH)), []
        for threads, make in (1, batch_run), (2, threaded_run):
            use_cores(threads)
            run = make(name, BIG_BATCH)
            large.append(statistics.median(rate(run) for _ in range(3)))
        figures[name] = {"single": singles[0], "coached": singles[1], "batch": batch, "large batch": large}
        cells = [f"{ours / 1e3:.0f}k / {theirs / 1e3:.1f}k = {ratio:.1f}x" for theirs, ours, ratio in singles]
        cells.append(f"{batch[1] / 1e6:.1f}M / {batch[0] / 1e6:.2f}M = {batch[2]:.0f}x")
        print(
            f"| {name.capitalize()} |", " | ".join([*cells, *(f"{each / 1e6:.1f}M" for each in large)]), "|", flush=True
        )
    save_results("speed", figures)


if __name__ == "__main__":
    main()
