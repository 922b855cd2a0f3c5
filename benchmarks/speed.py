"""Joint steps a second beside lbforaging and JaxMARL: one core, random actions, observations computed.

The peers are in peers.txt. The yard has four agents, so it meets lbforaging with four, and each of its steps counts as
two of Overcooked's.
"""

import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from typing import Any

import numpy as np
from harness import Rows, main, needs, on_cores, sized

import agents
import coach
import teamenvs
from teamenvs.catalog import ENVIRONMENTS

BATCH, BIG_BATCH, ROUNDS = sized((1024, 16_384, 9), (4, 8, 1))
TASKS = sized([name for name in ENVIRONMENTS if name != "kitchen"], ["flood"])  # kitchen.py times that.
Run = Callable[[], int]  # Plays for a while, and returns how many joint steps that was.


def lbforaging_run(players: int) -> Run:
    needs("lbforaging")
    import gymnasium
    import lbforaging  # noqa: F401  (registers the env)

    env = gymnasium.make(f"Foraging-8x8-{players}p-2f-v3", disable_env_checker=True).unwrapped
    env.reset(seed=0)
    actions = np.random.default_rng(0).integers(6, size=(sized(2000, 10), players)).tolist()

    def run() -> int:
        for joint in actions:
            if any(env.step(joint)[2:4]):
                env.reset()
        return len(actions)

    return run


def overcooked_run(layout: str = "cramped_room") -> Run:
    """The whole loop is compiled, as JaxMARL's users do it. The observations are carried, so they are computed."""
    needs("jaxmarl")
    import jax

    with redirect_stdout(None):
        import jaxmarl
        from jaxmarl.environments.overcooked import overcooked_layouts

    env, steps = jaxmarl.make("overcooked", layout=overcooked_layouts[layout]), 100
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
    draws = np.random.default_rng(0).integers(len(task.actions), size=(sized(10_000, 10), task.num_agents))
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
    shape = sized(max(1_000_000 // size, 150), 10), size, env.task.num_agents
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


def rate(run: Run) -> float:
    start = time.perf_counter()
    return run() / (time.perf_counter() - start)


def beside(peer: Run, run: Run) -> tuple[float, float]:
    """Return our median rate, and the peer's. They take turns, so both meet the same machine."""
    peer(), run()
    ours, theirs = zip(*((rate(run), rate(peer)) for _ in range(ROUNDS)), strict=True)
    return statistics.median(ours), statistics.median(theirs)


def single() -> Rows:
    yield "One env", "Steps a second", "lbforaging's", "Ratio", "Coached", "Its ratio"
    with on_cores(1):
        for name in TASKS:
            peer = lbforaging_run(4 if name == "yard" else 2)
            ours, theirs = beside(peer, single_run(teamenvs.TeamEnv(name)))
            coached_cells = "", ""
            if name != "yard":  # Its coach searches, and towns.py times that.
                model = coach.fit(teamenvs.record(name, agents.scripted_team(name), sized(500, 5)))
                coached, again = beside(peer, single_run(coach.CoachWrapper(teamenvs.TeamEnv(name), model)))
                coached_cells = f"{coached / 1e3:.0f}k", f"{coached / again:.1f}x"
            yield (
                name.capitalize(),
                f"{ours / 1e3:.0f}k",
                f"{theirs / 1e3:.1f}k",
                f"{ours / theirs:.1f}x",
                *coached_cells,
            )


def batch() -> Rows:
    yield "1,024 envs", "Steps a second", "Overcooked's", "Ratio"
    with on_cores(1):  # Before JAX starts its threads, which inherit this.
        peer = overcooked_run()
        for name in TASKS:
            ours, theirs = beside(peer, batch_run(name, BATCH))
            ratio = ours / theirs * (2 if name == "yard" else 1)
            yield name.capitalize(), f"{ours / 1e6:.1f}M", f"{theirs / 1e6:.2f}M", f"{ratio:.1f}x"


def large() -> Rows:
    def median_rate(threads: int, run: Run) -> str:
        with on_cores(threads):
            return f"{statistics.median(rate(run) for _ in range(3)) / 1e6:.1f}M"

    names = [name for name in TASKS if name != "yard"]
    yield "16,384 envs a thread", *map(str.capitalize, names)
    for title, threads, make in ("One thread", 1, batch_run), ("Two", 2, threaded_run):
        yield title, *(median_rate(threads, make(name, BIG_BATCH)) for name in names)


if __name__ == "__main__":
    main(single, batch, large)
