"""Putting a rescue task to a person."""

from collections.abc import Sequence

import numpy as np

from coach.web.presenters.base import MOST_NAMED, Finished, Presenter, counted, descend, listed, title
from teamenvs.drawing.scene import Point
from teamenvs.families.rescue.geometry import geometry
from teamenvs.families.rescue.rules import CELL, EXITS, GROUP, MAX_EXITS, NEEDS, OPEN, PEOPLE
from teamenvs.families.rescue.task import RescueTask
from teamenvs.task import NONE


class RescuePresenter(Presenter):
    """Everybody sees which sites are done."""

    task: RescueTask
    work_name = "rescue"
    ring = 0.72
    has_fog = False

    def __init__(self, task: RescueTask, seat: int) -> None:
        super().__init__(task, seat)
        self._town, self._spots = task.town, geometry(task.town).cells
        self._firsts = np.unique(task.town.sites[:, GROUP], return_index=True)[1]  # A site of each group.

    def exits(self, state: np.ndarray) -> dict[int, Point]:
        cell = self._town.cells[state[self.seat]]
        return {action: self._spots[to] for action, to in enumerate(cell[: cell[EXITS]])}

    def route(self, state: np.ndarray, intent: int) -> list[Point]:
        cells = descend(state[self.seat], self._town.cells[:, :MAX_EXITS], self._town.distances[:, intent])
        return [self._spots[cell] for cell in cells]

    def workable(self, state: np.ndarray) -> int:
        site = super().workable(state)
        return site if site != NONE and state[self.task.num_agents + site] == OPEN else NONE

    def missing(self, state: np.ndarray) -> int:
        needs, cell = self._town.sites[self.workable(state), [NEEDS, CELL]]
        return max(int(needs - (state[: self.task.num_agents] == cell).sum()), 0)

    def recall(self, finished: Finished, before: np.ndarray, after: np.ndarray) -> Finished:
        return dict.fromkeys(np.flatnonzero(self.task.saved(after)).tolist(), False)

    def is_moot(self, intent: int, agent: int, state: np.ndarray) -> bool:
        return bool(self.task.saved(state)[intent])

    def exercise(self, start: np.ndarray) -> tuple[list[int], list[int]]:
        needs = self._town.sites[:, NEEDS]
        return [self._nearest(np.flatnonzero(needs == needs.max()), start)], self.others[: needs.max() - 1]

    def briefing(self) -> dict[str, str]:
        goal = f"Rescue as many people as you can in {self.task.horizon} steps."
        groups = (np.flatnonzero(self._town.sites[:, GROUP] == group).tolist() for group in range(len(self._firsts)))
        shared = [sites for sites in groups if len(sites) > 1]
        for ways in shared[:MOST_NAMED]:
            goal += f" Either {listed(list(map(self.place, ways)), 'or')} saves {self._people(ways[0])}."
        needs = sorted({*self._town.sites[:, NEEDS].tolist()} - {1})
        teamwork = "One vehicle is enough at any site, so it pays to split up."
        if needs:
            marks, many = listed([f"x{count}" for count in needs], "or"), needs[0] if len(needs) == 1 else "that many"
            teamwork = f"A site marked {marks} needs {many} vehicles to press Rescue at once."
        return {
            "Goal": goal,
            "Teamwork": teamwork,
            "Sight": "You see a teammate only at a lit place or right where you are, and you cannot talk.",
            "Score": "You get one point for each person rescued.",
        }

    def instruction(self, intent: int, state: np.ndarray) -> str:
        needs = self._town.sites[intent, NEEDS]
        helpers = {1: "", 2: ", with a teammate"}.get(needs, f", with {needs - 1} teammates")
        people = self._people(intent).replace(f"at {self.place(intent)}", "there")
        return f"go to {self.place(intent)} and rescue {people}{helpers}"

    def news(self, before: np.ndarray, actions: Sequence[int], after: np.ndarray) -> str:
        newly_saved, site = self.task.saved(after) & ~self.task.saved(before), self.workable(before)
        if (done := self.completed(before, actions, after)) != NONE:
            return f"You rescued {self._people(done)}!" if newly_saved[done] else "Those people were already safe."
        if len(saved := self._firsts[newly_saved[self._firsts]]):
            count = counted(self._town.sites[saved, PEOPLE].sum(), "person", "people")
            return f"Your team rescued {self._people(saved[0]) if len(saved) == 1 else count}."
        if actions[self.seat] == self.work and site != NONE:
            return f"Nobody was rescued: {self._town.sites[site, NEEDS]} vehicles must press Rescue at once."
        return ""

    def hint(self, state: np.ndarray, finished: Finished) -> str:
        site, saved = self.workable(state), self.task.saved(state)
        left = [self.place(other) for other in np.flatnonzero(~saved).tolist() if other != site]
        elsewhere = listed(left, "or") if len(left) <= MOST_NAMED else "people who need help"
        if site == NONE or saved[site]:
            return f"Drive to {elsewhere}." if left else "Everybody is safe. Press Wait."
        if missing := self.missing(state):
            wait = f"{self.place(site)} needs {counted(missing, 'more vehicle')}. Wait here"
            return wait + f", or drive to {elsewhere}" * bool(left) + "."
        return f"You are at {self.place(site)}. Press Rescue."

    def standing(self, state: np.ndarray, finished: Finished) -> str:
        left = [title(name) for name, site in zip(self._town.groups, self._firsts, strict=True) if site not in finished]
        places = ", ".join(left) if len(left) < MOST_NAMED else f"{len(left)} places"
        return f"{self.outcome(state)}." + f" Left: {places}." * bool(left)

    def outcome(self, state: np.ndarray) -> str:
        people = self._town.sites[self._firsts, PEOPLE]
        return f"{people @ self.task.saved(state)[self._firsts]} of {counted(people.sum(), 'person', 'people')} rescued"

    def earnings(self, steps: int, reward: float) -> list[tuple[str, float]]:
        return [("People rescued", reward)]

    def _people(self, site: int) -> str:
        count, group = self._town.sites[site, [PEOPLE, GROUP]]
        return f"the {'person' if count == 1 else f'{count} people'} at {title(self._town.groups[group])}"
