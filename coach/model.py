"""The public model: how a team behaves, with the values and the file that follow from that."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from coach.learning import model_files
from coach.learning.acceptance import PAccept
from coach.learning.behaviour import Behaviour, Learned, Reader, check_same_world
from coach.learning.fitting import LEARNERS, learn
from coach.learning.relative.model import Relative
from coach.learning.updating import updated
from coach.values.actions.critic import ActionCritic
from coach.values.backup import uncoached_values
from coach.values.critic import Critic
from coach.values.interface import table_rows
from teamenvs import Episodes, ExternalTask, Features, InputError, Task, load_task
from teamenvs.catalog import TaskLike
from teamenvs.common.files import PathLike
from teamenvs.task.arguments import checks_arguments

_FURTHEST_LOOK = 1000  # A huge max_cycles means no deadline, and planning for all of it would never end.


class Model(Behaviour):
    """How each member of a team picks its first intent, acts on an intent, and changes it.

    It is an input-output hidden Markov model for each member, and never changes once made. For a learner of your
    own, subclass this and write `policy` and `dynamics`: the filter, values and strategies then work with it.

    Args:
        task: the task that the team plays.
        first_intents: each member's distribution [A, X] of intents at the start of an episode.
        settings: how it was fitted, as plain data.

    Attributes:
        trained_critic: what `coach.train` learned of the worth of advice, or None.
        advises: what a coach with this model advises: `intents` or `actions`.

    Raises:
        InputError: if `first_intents` has another shape, or its rows are not distributions.
    """

    advises = "intents"
    trained_critic: Critic | ActionCritic | None = None

    def values(self, states: np.ndarray) -> np.ndarray:
        """Return V as [N, X, ..., X]: the learned team's reward over a whole horizon, from each joint intent.

        V is solved on the task's table, by finite-horizon policy evaluation, when it is first asked for.

        Args:
            states: [N, F].

        Raises:
            InputError: for a state that cannot occur.
            TooBigError: if the table would pass the memory limit.
        """
        table, rows = self.value_table, table_rows(self.task, states)
        return table[rows].reshape(len(rows), *[len(self.task.intents)] * self.task.num_agents)

    @property
    def value_table(self) -> np.ndarray:
        """V as [S, joint intents], in the order of `teamenvs.tabulate`."""
        return uncoached_values(self)

    def update(self, episodes: Episodes, *, forget: float = 0.0, p_accept: PAccept = None) -> "Model":
        """Return a new model, fitted as this one was, to its own episodes followed by `episodes`.

        A model's file holds no episodes. So a loaded model plays as many as it learned from, to stand in for them.

        Args:
            episodes: of the same task, coached or not, with any share of them labelled.
            forget: the share of the earlier episodes that is dropped, oldest first.
            p_accept: as for `fit`. It holds for the earlier episodes too.

        Raises:
            InputError: for episodes of another task, a model of your own class, or a loaded model of a task that has
                no rules.
        """
        raise InputError(f"only the built-in learners' models can be updated; fit this {type(self).__name__} again")

    def save(self, path: PathLike) -> None:
        """Write the model at `path`, as an .npz file with no pickles, whole or not at all. `coach.load` reads it.

        Raises:
            InputError: for a model of your own class, which needs its own `save`.
        """
        raise InputError(f"only the built-in learners' models can be saved; give {type(self).__name__} its own save()")


class FittedModel(Model):
    """What a built-in learner found."""

    def __init__(self, behaviour: Learned) -> None:
        super().__init__(behaviour.task, behaviour.first_intents, behaviour.settings)
        self.behaviour, self.learner, self.arrays = behaviour, behaviour.learner, behaviour.arrays

    def __repr__(self) -> str:
        return f"<Model by the {self.learner} learner{_about_critic(self)}, of {self.task!r}>"

    @checks_arguments
    def policy(self, states: np.ndarray) -> np.ndarray:
        return self.behaviour.policy(self._possible(states))

    @checks_arguments
    def dynamics(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        return self.behaviour.dynamics(self._possible(before), actions, self._possible(after))

    @checks_arguments
    def summary(self, states: np.ndarray) -> np.ndarray:
        return self.behaviour.summary(states)

    def action_contexts(self) -> tuple[np.ndarray, np.ndarray] | None:
        return self.behaviour.action_contexts()

    @checks_arguments
    def initial_beliefs(self, states: np.ndarray) -> np.ndarray:
        return self.behaviour.initial_beliefs(states)

    @checks_arguments
    def action_likelihoods(self, states: np.ndarray, actions: np.ndarray) -> np.ndarray:
        return self.behaviour.action_likelihoods(states, actions)

    @checks_arguments
    def intent_transitions(self, before: np.ndarray, actions: np.ndarray, after: np.ndarray) -> np.ndarray:
        return self.behaviour.intent_transitions(before, actions, after)

    def update(self, episodes: Episodes, *, forget: float = 0.0, p_accept: PAccept = None) -> Model:
        behaviour = copy.copy(self.behaviour)
        behaviour.settings = self.settings  # With what `train` has added.
        model = FittedModel(updated(behaviour, episodes, forget, p_accept))
        model.settings |= {name: self.settings[name] for name in self.settings.keys() & {"training", "critic_gains"}}
        model.trained_critic = self.trained_critic  # It reads only states and beliefs, whose meaning is the same.
        return model

    def filter_reader(self) -> Reader | None:
        return self.behaviour.filter_reader()

    def save(self, path: PathLike) -> None:
        arrays = {"learner": self.learner, "first_intents": self.first_intents, **self.arrays}
        model_files.write(self.task, path, self.settings, arrays, self.trained_critic)

    def _possible(self, states: np.ndarray) -> np.ndarray:
        if (is_impossible := self.task.impossible_states(states)).any():
            raise InputError(f"state {is_impossible.argmax()} cannot occur in {self.task.name}")
        return states


class ActionModel(Model):
    """What `coach.train` learned for advice about actions. It knows nothing of intents."""

    advises, learner = "actions", "actions"
    task: Task | ExternalTask
    trained_critic: ActionCritic | None

    def __init__(self, task: Task | ExternalTask, settings: dict[str, Any], critic: ActionCritic | None = None) -> None:
        self.task, self.settings, self.trained_critic = task, settings, critic

    def __repr__(self) -> str:
        return f"<Model that advises actions{_about_critic(self)}, of {self.task!r}>"

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise InputError("this model advises actions, and knows nothing of intents: coach.fit makes one that does")

    policy = dynamics = update = _refuse
    first_intents: Any = property(_refuse)

    def save(self, path: PathLike) -> None:
        model_files.write(self.task, path, self.settings, {"learner": self.learner}, self.trained_critic)


def _about_critic(model: Model) -> str:
    critic = model.trained_critic
    return "" if critic is None else ", with a trained critic" + " that stays silent" * critic.is_silent


def fit(
    episodes: Episodes,
    learner: str | Callable[[Episodes], Model] | None = None,
    *,
    p_accept: PAccept = None,
    ignore_labels: bool = False,
    **options: Any,
) -> Model:
    """Learn how a team behaves from its episodes, with any share of them labelled.

    Args:
        episodes: from `teamenvs.record`, `teamenvs.read_episodes` or `Episodes.from_arrays`.
        learner: `pooled` (EM with hierarchical Dirichlet back-off), `guided` (the same, from a prior that members head
            for their targets), `relative` (EM on how they move relative to them), `btil` (the published variational
            Bayes), `neural` (a network, which needs that extra), `cloning` (likewise, with a memory of the episode), or
            your own `(episodes) -> Model`. None is `cloning` for episodes that are labelled by hindsight, as people's
            games are, and `neural` for an `ExternalTask` or a data set. For a task that describes its sub-tasks it is
            `guided` if the table is small, and else `relative`. Otherwise it is `pooled`.
        p_accept: how often the members of coached episodes took advice: one number, or one for each member. None is
            estimated: `model.settings["p_accept"]` has the result, and a coach with this model starts from it.
        ignore_labels: learn as if no intent were recorded.
        **options: for the learner: `rounds` for `pooled`, `guided` and `relative`; `max_updates` and `tolerance` for
            `btil`; `max_updates` and `seed` for `neural` and `cloning`.

    Raises:
        InputError: for an unknown learner or option, too few labels, or a label that contradicts certain advice.
    """
    found = learn(episodes, learner, p_accept, ignore_labels, options)
    if isinstance(found, Learned):
        return FittedModel(found)
    if not isinstance(found, Model):
        raise InputError(f"a learner must return a coach.Model, not {type(found).__name__}")
    return found


def load(path: PathLike, task: TaskLike | None = None) -> Model:
    """Read a model that `Model.save` wrote, in this release or an earlier one.

    Args:
        path: the .npz file.
        task: needed only for a `Task` of your own or an `ExternalTask`. If given, it must be the same world.

    Raises:
        InputError: if the file is damaged or too new, or the task is missing or another.
    """
    with model_files.opened(path, task) as (world, settings, entries):
        if (learner := str(entries["learner"])) == ActionModel.learner:
            return ActionModel(world, settings, ActionCritic.from_entries(world, entries))
        kind = LEARNERS[learner]
        arrays = {name: entries[name] for name in (*kind.array_names, *entries.keys() & kind.optional_names)}
        model = FittedModel(kind(world, entries["first_intents"], settings, **arrays))
        model.trained_critic = Critic.from_entries(world, entries)
        return model


def transfer(models: Model | Sequence[Model], task: TaskLike) -> Model:
    """Make a model for a task that was never recorded, from what was learned on others.

    What members do relative to their targets carries over, to any map and any size of team. Each member's own
    habits, such as a favourite site, do not.

    Args:
        models: one or more from the `relative` learner, on tasks of the same family. They count by their data.
        task: a task, a built-in name or a layout.

    Raises:
        InputError: for a model of another learner, or of another family.
    """
    task, found = load_task(task), []
    for model in models if isinstance(models, Sequence) else [models]:
        if not (isinstance(model, FittedModel) and isinstance(model.behaviour, Relative)):
            raise InputError("only models of the relative learner carry over: use coach.fit(episodes, 'relative')")
        if model.task.actions != task.actions:
            raise InputError(f"the model was learned on {model.task.name!r}, whose actions are not {task.name!r}'s")
        found.append(model.behaviour)
    if not found:
        raise InputError("transfer needs at least one model")
    return FittedModel(Relative.transferred(found, task))


def model_for(model: Model, task: Features, max_cycles: int = 0) -> Model:
    """Return the model as it serves in `task`: the same world, but perhaps with another horizon to plan for.

    That is the task's own or, for episodes that may run past it, `max_cycles`.
    """
    check_same_world(model, task)
    if (horizon := min(max_cycles, _FURTHEST_LOOK)) > task.horizon:
        task = copy.copy(task)
        task.horizon = horizon
    if model.task.horizon != task.horizon:
        model = copy.copy(model)
        model.task = task
    return model
