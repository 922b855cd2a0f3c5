"""One coached step: see, update the beliefs, value advice, decide, and pay."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from coach.advising.strategies import Strategy, default_strategy, make_decider, settings_for
from coach.learning.acceptance import PAccept, acceptance_prior
from coach.learning.filtering import BatchFilter
from coach.learning.tabulated import observer_by_table, uses_table
from coach.model import Model, model_for
from coach.values.interface import View
from teamenvs.common.cache import Recomputes
from teamenvs.common.jit import kernel
from teamenvs.envs.world import Advice, World
from teamenvs.task import NONE


class Coach(Recomputes):
    """Coaches the N episodes of a `world`. After every reset and step, `see`, and then `say` what `decide` returns.

    The arguments are those of `CoachWrapper`.

    Attributes:
        model: for the horizon that is being played.
        filter: the beliefs about intents, or None for a coach that advises actions.
        view: all that the strategy is shown. `see` updates its arrays in place.
        latest: the last decision: `advice[N, A]`, and the `gain[N]` that the best advice promised.
    """

    def __init__(
        self, world: World, model: Model, strategy: Strategy | None = None, p_accept: PAccept = None, **options: Any
    ) -> None:
        self.world, self._planned_cycles = world, world.max_cycles
        self.model = model = model_for(model, world.task, world.max_cycles)
        self.strategy = default_strategy(model) if strategy is None else strategy
        self.settings = settings_for(model, self.strategy, p_accept, **options)
        self._strategy = make_decider(model, self.strategy, self.settings)
        self.latest = self._nothing = world.silence.intents, np.zeros(world.size)
        self._nothing_as_bytes = world.silence.intents.tobytes()

        self.filter, known = None, dict[str, Any](belief=np.zeros((*world.actions.shape, 0)))
        if model.advises == "intents":
            self.filter = BatchFilter(model, world.size, acceptance_prior(model, p_accept))
            known = {name: getattr(self.filter, name) for name in ("belief", "acceptance", "belief_if_ignored")}
            known["row"] = np.zeros(world.size, np.int64) if uses_table(model) else None
        self.view = View(
            world.states, steps_left=world.steps_left, interventions=np.zeros(world.size, np.int64),
            first=world.first, task=model.task, is_live=True, **known,
        )  # fmt: skip

    def see(self) -> None:
        """Take in the last step, or the beginning of an episode."""
        if self.world.begun:
            self.view.interventions[self.world.first] = 0
        if self.filter:
            self._observe()

    def decide(self) -> np.ndarray:
        """Return the strategy's `advice[N, A]`, with -1 for none."""
        world = self.world
        if world.max_cycles != self._planned_cycles:
            self._plan_again()
        advice, _ = self.latest = self._nothing if world.is_over else self._strategy(self.view)
        if self.settings.first_step and not world.is_over:
            advice[world.steps < self.settings.first_step] = NONE
        return advice

    def say(self, advice: np.ndarray) -> Advice:
        """Pay for `advice[N, A]`, of valid int64 indices, and give it to the world, whose next `Step` will hold it."""
        world, settings = self.world, self.settings
        said = world.silence
        if advice.tobytes() != self._nothing_as_bytes:  # The cheapest test for silence.
            messages, cost = np.empty(world.size, np.int64), np.empty(world.size)
            _price(advice, settings.cost, settings.member_cost, self.view.interventions, messages, cost)
            if self.filter:
                self.filter.advise(advice)
                said = Advice(advice, said.actions, messages, cost)
            else:
                said = Advice(said.intents, advice, messages, cost)
        world.advice = said
        return said

    @cached_property
    def _observe(self) -> Callable[[], None]:
        assert self.filter
        if self.view.has_rows:
            return observer_by_table(self.filter, self.model, self.world, self.view.row)
        return partial(self.filter.observe, self.world.states, self.world.last.actions, self.world.first)

    def _plan_again(self) -> None:
        self._planned_cycles = self.world.max_cycles
        model = model_for(self.model, self.world.task, self._planned_cycles)
        if model.task.horizon != self.model.task.horizon:
            self.model, self._strategy = model, make_decider(model, self.strategy, self.settings)


@kernel
def _price(
    advice: np.ndarray, cost: float, member_cost: float, interventions: np.ndarray, messages: np.ndarray,
    costs: np.ndarray,
) -> None:  # fmt: skip
    for env in range(len(advice)):
        count = 0
        for member in range(advice.shape[1]):
            count += advice[env, member] != NONE
        interventions[env] += count > 0
        messages[env], costs[env] = count, cost * (count > 0) + member_cost * count
