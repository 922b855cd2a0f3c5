"""Fitting a critic of actions by policy iteration, in imagined play.

Real episodes teach only what the members do and, where there are no rules, what their actions lead to.
"""

from functools import partial

import numpy as np

from coach.learning.networks import flattened
from coach.values.actions.critic import NEVER, WIDTH, ActionCritic, perceptron
from coach.values.actions.imagining import DEPTH, ROLLOUTS, Conditions, Lesson, Networks, Rollouts
from coach.values.actions.inputs import Columns, Inputs, legal_actions
from coach.values.actions.regression import BATCH, RATE, Regression, new_perceptron
from coach.values.actions.simulators import LearnedRules, Rules, Steps, batches
from coach.values.interface import Settings
from teamenvs import Episodes, ExternalTask, Task
from teamenvs.common.errors import import_extra
from teamenvs.common.threads import in_threads
from teamenvs.task import NONE

# In a training of the usual effort:
IMAGINED_STEPS, MEMBER_UPDATES, RULE_UPDATES = 1_600_000, 2000, 5000
USUAL_WORK = 16 * 400  # Branches x (inputs + width) x networks. A larger task imagines fewer steps, in the same time.
SHARES = 2  # Of the imagining, for threads. It is fixed, so that results do not depend on the machine.
EXPLORATION, TEMPERATURE = 0.04, 0.3  # At first. The temperature is in usual differences between actions.
# A team that hardly scores needs long runs of advice. So at first messages are cheap, and events pay a bonus.
# The rarer an event is, the more it pays, so that a cycle of them is not worth keeping up.
RAMP = 0.3  # Of the training.
BONUS, RARE, GUIDED = 0.1, 0.005, 0.5  # Prices a step for each kind of event; events a step; a share of the training.
MEMORY_BYTES = 400e6  # Past this, a sample of the real steps is kept.


class ActionFitter:
    """Learns what the members do, what a state is worth to a coach, and from those what each advice gains.

    Args:
        task: one with rules, or somebody else's env.
        settings: the coach's.
        told: how often each member [A] takes advice, or NaN where that is to be estimated.
        rng: of all that is drawn.

    Attributes:
        acceptance: [A], as told or as estimated so far.
    """

    def __init__(
        self, task: Task | ExternalTask, settings: Settings, told: np.ndarray, rng: np.random.Generator
    ) -> None:
        self._task, self._settings, self._told, self._rng = task, settings, told, rng
        self._torch = import_extra("torch", "neural")
        self.acceptance = np.nan_to_num(told, nan=1.0) * settings.advisable
        self._pieces: list[Steps] = []
        self._rollouts: list[Rollouts] = []
        self._hardly_scores = False

    def price(self, done: float) -> float:
        """Return what a message is taken to cost, when that share of the training is `done`."""
        return (self._settings.cost + self._settings.member_cost) * (min(done / RAMP, 1) if self._hardly_scores else 1)

    @property
    def critic(self) -> ActionCritic:
        networks, prices = self._networks, {"cost": self._settings.cost, "member_cost": self._settings.member_cost}
        arrays = {"members": flattened(networks.members.arrays()), "worths": networks.worths.vector()}
        settings = {"horizon": self._task.horizon, "trained_at": prices, "margin": self._margin}
        return ActionCritic(self._task, settings, arrays | {"columns": np.stack(networks.inputs.columns)})

    @property
    def _margin(self) -> float:
        """What a message must gain beyond its price, lest the errors of learned rules pass for gains."""
        return self._networks.simulator.margin * self._networks.worths.unit

    def remember(self, played: Episodes) -> Steps:
        """Keep the steps of real episodes, and return them."""
        rows = played.action_rows
        states, steps_left = played.states[rows], self._task.horizon - played.row_steps[rows]
        steps = Steps(
            states, steps_left, played.actions[rows], played.advised_actions[rows], legal_actions(self._task, states),
            played.rewards[rows].astype(np.float32), played.states[rows + 1], ~played.acted[rows + 1].any(axis=1),
        )  # fmt: skip
        self._pieces.append(steps)
        if (size := sum(column.nbytes for piece in self._pieces for column in piece)) > MEMORY_BYTES:
            share = 0.8 * MEMORY_BYTES / size
            self._pieces = [piece.rows(self._rng.random(len(piece.states)) < share) for piece in self._pieces]
        return steps

    def learn(self, effort: float, start: float, stop: float) -> None:
        """Do the share from `start` to `stop` of a training, whose `effort` is usually 1."""
        self._pieces = [real := Steps(*map(np.concatenate, zip(*self._pieces, strict=True)))]
        if not self._rollouts:
            self._begin(real)
        networks, due = self._networks, effort * (stop - start)
        jobs = (self._learn_members, MEMBER_UPDATES), (networks.simulator.learn, RULE_UPDATES)
        _side_by_side(*(partial(job, real, int(due * each) + 10, self._rng.spawn(1)[0]) for job, each in jobs))
        self._estimate_acceptance(real)
        work = real.legal[0].size * (networks.inputs.size + WIDTH) * (1 if isinstance(self._task, Task) else 2)
        steps = due * IMAGINED_STEPS * min(USUAL_WORK / work, 1)
        for done in np.linspace(start, stop, int(steps / (SHARES * ROLLOUTS * DEPTH)) + 1, endpoint=False):
            self._iterate(real, done)

    def _begin(self, real: Steps) -> None:
        task, rng, choices = self._task, self._rng, real.legal[0].size
        columns = np.zeros((len(Columns._fields), 0)) if isinstance(task, Task) else np.stack(Columns.of(real.states))
        inputs = Inputs(task, task.horizon, columns)
        self._networks = Networks(
            inputs,
            Rules(task) if isinstance(task, Task) else LearnedRules(inputs, real, rng),
            new_perceptron(inputs.size, choices, rng),
            Regression(inputs.size, 1, rng),
            Regression(inputs.size, choices, rng),
            float(real.rewards.mean()),
        )
        self._rollouts = [Rollouts(self._networks, real, own) for own in rng.spawn(SHARES)]
        self._hardly_scores = (real.rewards != np.median(real.rewards)).sum() < real.is_last.sum()
        self._bonus = BONUS * (self.price(1) or 1.0) * self._hardly_scores
        self._event_rates = np.zeros(len(task.event_names))

    def _learn_members(self, real: Steps, updates: int, rng: np.random.Generator) -> None:
        tensor, cross_entropy = self._torch.from_numpy, self._torch.nn.functional.cross_entropy
        members = self._networks.members
        for share, batch in batches(real, 2 * BATCH, updates, rng):
            logits = perceptron(members.weights, tensor(self._networks.inputs(batch.states, batch.steps_left)))
            logits = logits.reshape(batch.legal.shape).masked_fill(tensor(~batch.legal), NEVER).flatten(0, 1)
            is_legal = np.take_along_axis(batch.legal, batch.actions[..., None], 2)[..., 0]
            own = tensor(np.where((batch.advice == NONE) & is_legal, batch.actions, NONE).ravel().astype(np.int64))
            members.set_rate(RATE * share)
            members.step(cross_entropy(logits, own, ignore_index=NONE, reduction="sum") / len(own))

    def _estimate_acceptance(self, real: Steps) -> None:
        """A member who ignores advice may play it by chance."""
        if not (real.advice != NONE).any():
            return
        advised = real.rows(self._rng.permutation(np.flatnonzero((real.advice != NONE).any(axis=1)))[:20_000])
        inputs = self._networks.inputs(advised.states, advised.steps_left)
        probs = self._networks.probs(inputs, advised.legal)
        by_chance, is_told = np.take_along_axis(probs, advised.advice[..., None], 2)[..., 0], advised.advice != NONE
        taken, tried = (((hits - by_chance) * is_told).sum(axis=0) for hits in (advised.actions == advised.advice, 1))
        estimate = np.divide(taken, tried, out=np.ones(len(tried)), where=tried > 0).clip(0, 1)
        self.acceptance = np.where(np.isnan(self._told), estimate, self._told) * self._settings.advisable

    def _iterate(self, real: Steps, done: float) -> None:
        bonuses = self._bonus * max(1 - done / GUIDED, 0) / (self._event_rates + RARE)
        price, exploration = self.price(done) + self._margin, EXPLORATION * (1 - 0.7 * done)
        temperature = TEMPERATURE * max(1 - done, 0.1) * self._networks.worths.unit
        conditions = Conditions(price, self.acceptance, exploration, temperature, bonuses)
        lessons = in_threads(lambda rollouts: rollouts.lesson(real, conditions), self._rollouts)
        lesson = Lesson(*map(np.concatenate, zip(*lessons, strict=True)))
        self._event_rates += 0.2 * (lesson.events.mean(axis=0) - self._event_rates)
        size, rate, networks = len(lesson.inputs), RATE * min(1, 2 * (1 - done) + 0.02), self._networks
        order, weights = self._rng.permutation(size), lesson.weights.reshape(size, -1)
        _side_by_side(
            partial(networks.values.fit, lesson.inputs, lesson.values[:, None], np.ones((size, 1), bool), order, rate),
            partial(networks.worths.fit, lesson.inputs, lesson.worths.reshape(size, -1), weights, order, rate),
        )


def _side_by_side(*jobs: partial[None]) -> None:
    in_threads(lambda job: job(), jobs)
