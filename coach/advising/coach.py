"""One coached step: see, update the beliefs, value advice, decide, and pay."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from coach.advising.forecast import forecast
from coach.advising.sensing import Sensing
from coach.learning.acceptance import acceptance_prior
from coach.learning.filtering import BatchFilter
from coach.learning.tabulated import table_observers, uses_table
from coach.model import Model, model_for
from coach.values.interface import Decide, Settings, View
from teamenvs.common.cache import Recomputes
from teamenvs.common.jit import bound, kernel
from teamenvs.common.rng import EPISODE, STEP
from teamenvs.common.simd import Hint, check_shapes, unrolled
from teamenvs.envs.task_world import TaskWorld
from teamenvs.envs.world import Advice, World
from teamenvs.task import NONE


class Coach(Recomputes):
    """Coaches the N episodes of a `world`. After every reset and step, `see`, and then `say` what `decide` returns.

    Args:
        world: the episodes in play.
        model: for the world's task and horizon, as from `model_for`.
        strategy: makes what values advice and decides. `settings.make_coach` makes a coach from a strategy's name.
        settings: the prices and limits, and who listens.

    Attributes:
        filter: the beliefs about intents, or None for a coach that advises actions.
        sensing: what it takes the states to be, if it has a sensor.
        view: all that the coach knows now. `see` updates its arrays in place.
        latest: the last decision: `advice[N, A]`, and the `gain[N]` that the best advice promised.
    """

    def __init__(
        self, world: World, model: Model, strategy: Callable[[Model, Settings], Decide], settings: Settings
    ) -> None:
        self.unshare_keys()
        self.world, self.model, self.strategy, self.settings = world, model, strategy, settings
        self._decide, self._planned_cycles = strategy(model, settings), model.task.horizon
        self.latest = self._nothing = world.silence.intents, np.zeros(world.size)
        self._nothing_as_bytes = world.silence.intents.tobytes()
        self._on_the_way = np.full((settings.delay, *world.actions.shape), NONE)  # The first arrives in this step.

        self.filter, known = None, dict[str, Any](belief=np.zeros((*world.actions.shape, 0)))
        if model.advises == "intents":
            self.filter = BatchFilter(model, world.size, acceptance_prior(model, settings.told_p_accept))
            known = {name: getattr(self.filter, name) for name in ("belief", "acceptance", "belief_if_ignored")}
            # The filter and the values may look states up in a table, but only those that the rules have made.
            if isinstance(world, TaskWorld) and not settings.sensor and uses_table(model):
                known["row"] = np.zeros(world.size, np.int64)
        self.sensing = settings.sensor and Sensing(settings.sensor, world, model, self.filter)
        self.view = View(
            (self.sensing or world).states, steps_left=world.steps_left, interventions=np.zeros(world.size, np.int64),
            first=world.first, task=model.task, is_live=True, **known,
        )  # fmt: skip

    def see(self) -> None:
        """Take in the last step, or the beginning of an episode."""
        world = self.world
        if world.begun:
            self.view.interventions[world.first] = 0
            # Episodes past the last that `record` wants only keep the batch going, so values may skip them.
            self.view.is_spare[:] = world.wanted is not None and world.rng.clock[:, EPISODE] >= world.wanted
            if self.settings.delay:
                self._on_the_way[:, world.first] = NONE
        for observe in self._observers:
            observe()

    def outlook(self) -> View:
        """Return the view of the step in which advice that is decided now would arrive."""
        return forecast(self.model, self.filter, self.view, self._on_the_way) if self.settings.delay else self.view

    def decide(self) -> np.ndarray:
        """Return the strategy's `advice[N, A]`, with -1 for none."""
        world = self.world
        if world.max_cycles != self._planned_cycles:
            self._plan_again()
        self.latest = self._nothing if world.is_over else self._decide(self.outlook())
        return self.latest[0]

    def say(self, advice: np.ndarray) -> Advice:
        """Pay for `advice[N, A]`, and give the world what the members hear now. Its next `Step` will hold both.

        The advice must be valid indices. What the limits forbid is dropped: in place, if it is contiguous int64.
        """
        world, delay = self.world, self.settings.delay
        said = world.silence
        if delay or advice.tobytes() != self._nothing_as_bytes:  # The cheapest test for silence.
            said, heard, pay, tell = self._slips[world.last.advice is self._slips[0][0]]  # Not the one in use.
            pay(world.rng.clock, np.ascontiguousarray(advice, np.int64))
            if delay:  # What was just said joins the queue, and the oldest is heard.
                heard[:], self._on_the_way = self._on_the_way[0], np.concatenate([self._on_the_way[1:], [heard]])
            if tell:
                tell()
        world.advice = said
        return said

    @cached_property
    def _slips(self) -> list[tuple[Advice, np.ndarray, Callable[..., None], Callable[[], int] | None]]:
        """Two records of advice, with calls that fill them and tell the filter. The last `Step` may hold either."""
        settings, world, slips = self.settings, self.world, []
        for _ in range(2):
            said = Advice(*map(np.copy, world.silence))
            heard = said.intents if self.filter else said.actions
            pay = bound(
                _pay, unrolled(world.task.num_agents), settings.cost, settings.member_cost,
                NONE if settings.budget is None else settings.budget, settings.first_step, settings.delay,
                world.steps_left, self.view.interventions, heard, said.messages, said.cost,
                later=(world.rng.clock, heard),
            )  # fmt: skip
            slips.append((said, heard, pay, self.filter.adviser(heard) if self.filter else None))
        return slips

    @cached_property
    def _observers(self) -> list[Callable[[], None]]:
        world = self.world
        if self.sensing or not self.filter:
            return [self.sensing.observe] if self.sensing else []
        if self.view.has_rows:
            return table_observers(self.filter, self.model, world, self.view.row)
        return [partial(self.filter.observe, world.states, world.last.actions, world.first)]

    def _plan_again(self) -> None:
        """Values depend on the horizon. Beliefs do not, so the filter stays."""
        self._planned_cycles = self.world.max_cycles
        model = model_for(self.model, self.world.task, self._planned_cycles)
        if model.task.horizon != self.model.task.horizon:
            self.model, self._decide = model, self.strategy(model, self.settings)


@kernel
def _pay(
    members: Hint, cost: float, member_cost: float, budget: int, first_step: int, delay: int, steps_left: np.ndarray,
    interventions: np.ndarray, heard: np.ndarray, messages: np.ndarray, costs: np.ndarray,
    clock: np.ndarray, advice: np.ndarray,
) -> None:  # fmt: skip
    """Drop advice that is too early, would arrive too late, or is past a `budget` other than -1. Count the rest."""
    for env in range(len(advice) if first_step or delay or budget != NONE else 0):
        if clock[env, STEP] < first_step or steps_left[env] <= delay or interventions[env] == budget:
            advice[env] = NONE
    check_shapes((members,), (advice, heard))
    for env in range(len(advice)):
        count = 0
        for member in range(advice.shape[1]):
            heard[env, member] = advice[env, member]
            count += advice[env, member] != NONE
        interventions[env] += count > 0
        messages[env], costs[env] = count, cost * (count > 0) + member_cost * count
