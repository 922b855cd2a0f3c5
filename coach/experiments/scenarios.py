"""The benchmark's scenarios, as frozen data. Any change to a released one raises its version."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from types import MappingProxyType
from typing import Any

import agents
from agents.scripted.population import partners_in_turn
from agents.scripted.team import PerMember, ScriptedTeam
from coach import Sensor
from teamenvs import InputError, Task, Team, load_task
from teamenvs.catalog import TaskLike
from teamenvs.common.errors import unknown
from teamenvs.teams import AllSeeingTeam


@dataclass(frozen=True)
class Members:
    """The habits of a scripted team, as in `agents.scripted_team`.

    Attributes:
        temperature: how much at random they act: one number, or one for each member.
        distraction: the probability in each step of turning to another sensible intent.
    """

    temperature: PerMember = 0.3
    distraction: PerMember = 0.0

    def team(self, task: Task, p_accept: PerMember = 1.0) -> ScriptedTeam:
        """Return the scripted team of `task` with these habits, which takes advice with probability `p_accept`."""
        return agents.scripted_team(task, p_accept, self.temperature, self.distraction)


@dataclass(frozen=True)
class Partners:
    """The teams of `agents.partners`, which take turns by the episode.

    Attributes:
        split: `train`, `test` or `all`.
        mixed: whether an episode seats two different teams, rather than one that plays with itself.
    """

    split: str = "train"
    mixed: bool = False

    def team(self, task: Task, p_accept: PerMember = 1.0) -> ScriptedTeam:
        """Return them as one team of `task`, which takes advice with probability `p_accept`."""
        return partners_in_turn(task, self.split, self.mixed, p_accept)


def make_team(members: Members | Partners | Team, task: Task, p_accept: PerMember | None = None) -> Team:
    """Return a team that has not played in the benchmark. A `Team` is copied, and takes advice as it always does."""
    if isinstance(members, Members | Partners):
        return members.team(task, 1.0 if p_accept is None else p_accept)
    if isinstance(members, AllSeeingTeam):
        raise members.wrong_env()
    if isinstance(members, type) or not (hasattr(members, "reset") and hasattr(members, "act")):
        raise InputError(f"expected Members, Partners, or a team with reset() and act(), not {members!r}")
    try:
        team = copy.deepcopy(members)
    except Exception as error:
        raise InputError(f"each cell plays a copy of the team, and copy.deepcopy failed: {error}") from error
    team.reset(0)
    return team


@dataclass(frozen=True)
class Training:
    """The uncoached episodes that a coach learns from.

    Attributes:
        members: who plays them.
        episodes: how many there are.
        labelled: the share that keep their intents.
    """

    members: Members | Partners | Team = Members()
    episodes: int = 500
    labelled: float = 0.3


@dataclass(frozen=True)
class Scenario:
    """One test of the leaderboard: whom a coach learns from, whom it then coaches, and on what terms.

    Attributes:
        name: such as `flood/standard`.
        task: a built-in name, a layout file or a `Task`.
        cost: of an intervention.
        training: what the coach learns from.
        coached: the team that it then coaches.
        p_accept: how often that team takes advice, which the coach is told. None is 1 for `Members` and `Partners`. A
            `Team` takes advice in its own way, and the coach then infers it.
        advisable: the members who can be advised. None is all.
        first_step: the first step at which advice may be given.
        episodes: how many are scored for each training set.
        seeds: each gives one training set, and the episodes that are scored with it.
        version: raised by any change to a released scenario.
        limits: the coach's `budget`, `member_cost`, `delay` or `sensor`, as `CoachWrapper` takes them.
    """

    name: str
    task: TaskLike
    cost: float
    training: Training = Training()
    coached: Members | Partners | Team = Members()
    p_accept: PerMember | None = None
    advisable: tuple[int, ...] | None = None
    first_step: int = 0
    episodes: int = 1000
    seeds: tuple[int, ...] = (0, 1, 2, 3, 4)
    version: int = 1
    limits: Mapping[str, Any] = field(default_factory=dict, hash=False)

    def acceptance(self, members: Members | Partners | Team) -> PerMember | None:
        """Return what the coach is told of `members`."""
        return 1.0 if self.p_accept is None and isinstance(members, Members | Partners) else self.p_accept


def terms_of(scenario: Scenario) -> dict[str, Any]:
    """The settings that a scenario gives every coach, whoever plays."""
    return dict(cost=scenario.cost, first_step=scenario.first_step, advisable=scenario.advisable, **scenario.limits)


def _variations(task: str, cost: float, papers_cost: float) -> list[Scenario]:
    standard, distracted = Scenario(f"{task}/standard", task, cost), Members(distraction=0.05)
    return [
        replace(standard, name=f"{task}/paper", cost=papers_cost, first_step=1),
        standard,
        replace(standard, name=f"{task}/no_labels", training=Training(labelled=0.0)),
        replace(standard, name=f"{task}/few_episodes", training=Training(episodes=50)),
        replace(standard, name=f"{task}/reluctant", p_accept=0.7),
        replace(standard, name=f"{task}/distracted", training=Training(distracted), coached=distracted),
        replace(standard, name=f"{task}/unfamiliar", coached=Members(temperature=0.6, distraction=0.05)),
        replace(standard, name=f"{task}/one_member", advisable=(0,)),
        replace(standard, name=f"{task}/partners", training=Training(Partners()), coached=Partners("test", mixed=True)),
    ]


def _yard(name: str, agents: int) -> Scenario:
    """With so many maps, the scored episodes are on none that the coach has learned from."""
    layout = f'family = "yard"\nagents = {agents}\nmaps = {{ stop = {10**15} }}\n'
    return Scenario(f"yard/{name}", layout, cost=0.2, training=Training(labelled=0.0), episodes=200)


SCENARIOS = MappingProxyType(
    {
        scenario.name: scenario
        for scenario in (
            *_variations("movers", cost=1.0, papers_cost=1.0),
            *_variations("cleanup", cost=1.0, papers_cost=1.0),
            *_variations("flood", cost=0.1, papers_cost=0.0),
            *_variations("blackout", cost=0.1, papers_cost=0.0),
            Scenario("warehouse/standard", "warehouse", cost=1.0),
            Scenario("wildfire/standard", "wildfire", cost=0.1),
            *(
                Scenario(f"{town}/standard", town, cost=1.0, training=Training(labelled=0.0), episodes=200)
                for town in ("village", "city", "county")
            ),
            *(
                Scenario(f"city/{name}", "city", 1.0, Training(labelled=0.0), episodes=200, limits={name: limit})
                for name, limit in {"budget": 3, "member_cost": 0.3, "delay": 2, "sensor": Sensor(0.1, 0.5)}.items()
            ),
            _yard("standard", agents=4),
            _yard("eight_agents", agents=8),
        )
    }
)


def select(patterns: Sequence[str] = (), quick: bool = False) -> list[Scenario]:
    """Return the scenarios that any pattern names: `flood/paper`, `flood`, `paper`, or with wildcards. None is all.

    The path of a layout file, ending in `.toml`, is a standard scenario on that layout, at its own cost of advice.
    `quick` ones have three training sets and at most 500 scored episodes, and are by default those of Movers and Flood.
    """
    chosen, own = set(), {}
    for pattern in patterns or (["movers", "flood"] if quick else ["*"]):
        if pattern.endswith(".toml"):
            own[pattern] = Scenario(pattern, pattern, load_task(pattern).advice_cost)
            continue
        found = [name for name in SCENARIOS if any(fnmatchcase(part, pattern) for part in (name, *name.split("/")))]
        if not found:
            raise InputError(unknown("scenario", pattern, SCENARIOS))
        chosen.update(found)
    scenarios = [scenario for name, scenario in SCENARIOS.items() if name in chosen] + list(own.values())
    if quick:
        return [replace(each, episodes=min(each.episodes, 500), seeds=each.seeds[:3]) for each in scenarios]
    return scenarios
