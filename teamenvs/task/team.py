"""The first part of a task: who acts, what they can do and intend, and what advice costs."""

from abc import ABC
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

from teamenvs.common.errors import UnsupportedError
from teamenvs.task.fingerprint import Fingerprint, digest, globals_read

NONE = -1  # No action, intent or advice.


class TeamSpec(ABC):
    """The team of a task. It never changes once made.

    Attributes:
        name: what messages and reports call the task.
        agent_names: for display. Environments call the agents agent_0, agent_1, ...
        actions: the names of the K actions, which all agents share.
        intents: the names of the X intents.
        horizon: the most steps in an episode.
        advice_cost: what an intervention costs, unless a coach is told otherwise.
        default_deltas: the further gain that advice must promise, by strategy name; 0 for the others.
        layout: TOML that rebuilds the task, if it has any.
    """

    name: str
    agent_names: tuple[str, ...]
    actions: tuple[str, ...]
    intents: tuple[str, ...]
    horizon: int
    advice_cost: float
    default_deltas: Mapping[str, float] = {}
    layout: str = ""

    # Attributes that have no bearing on what happens in a step.
    not_rules = frozenset({
        "name", "agent_names", "event_names", "member_fields", "horizon", "advice_cost", "default_deltas", "is_trusted",
        "clears_obs", "milestones",
    })  # fmt: skip

    @property
    def num_agents(self) -> int:
        """A, the size of the team."""
        return len(self.agent_names)

    def rule_parameters(self) -> dict[str, Any]:
        """Return all that sets the task apart from others of its class.

        By default that is every attribute of the instance and its classes that holds data, but for its names, its
        horizon and the price of advice, and the globals that its methods read. Override this if the rules read
        anything else, such as a file, or if the task keeps something that changes, such as a cache.
        """
        on_class = {name: value for cls in reversed(type(self).__mro__) for name, value in vars(cls).items()}
        found = {name: value for name, value in on_class.items() if not hasattr(type(value), "__get__")}
        found |= {name: v for name, v in vars(self).items() if not isinstance(on_class.get(name), cached_property)}
        found |= globals_read(on_class.values())
        ignored = {*self.not_rules, "not_rules", "_abc_impl"}
        return {"num_agents": self.num_agents} | {
            name: value for name, value in found.items() if name not in ignored and not name.startswith("__")
        }

    def fingerprint(self, with_horizon: bool = False) -> Fingerprint:
        """Return what identifies the task to every cache, and to every check that a model or a team fits it.

        Args:
            with_horizon: whether another horizon makes another task, as it does for values and plans.
        """
        parameters = tuple(sorted((name, digest(value)) for name, value in self.rule_parameters().items()))
        return Fingerprint(type(self), parameters, self.horizon if with_horizon else None)

    def is_same_world(self, other: "TeamSpec") -> bool:
        """Return whether episodes and models of one task hold for the other: whether their fingerprints are equal."""
        return self is other or self.fingerprint() == other.fingerprint()

    def __repr__(self) -> str:
        if not all(hasattr(self, name) for name in ("name", "agent_names", "actions", "intents", "horizon")):
            return super().__repr__()
        intents = ", ".join(self.intents[:8]) + ", ..." * (len(self.intents) > 8)
        sizes = f"{self.num_agents} agent(s), {len(self.actions)} action(s), {self.horizon} steps"
        return f"<{type(self).__name__} {self.name!r}: {sizes}; {len(self.intents)} intent(s): {intents}>"

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def _lacks(self, part: str) -> UnsupportedError:
        return UnsupportedError(f"the task {self.name!r} has no {part}")
