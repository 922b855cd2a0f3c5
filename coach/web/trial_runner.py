"""Running stored trials: what a person may do now, in a game or in its review, and what follows."""

from typing import Any, NamedTuple

from coach.web import tutorial
from coach.web.arena import Arena, Game
from coach.web.journal import Journal
from coach.web.records import Names, Step, Trial, state_codes, state_names, to_codes, to_names
from coach.web.stages import TUTORIAL
from coach.web.store import Store
from teamenvs import InputError
from teamenvs.common.errors import check_count
from teamenvs.task import NONE

_KEPT_GAMES = 300
_UNDO_DEPTH = 100


class Live(NamedTuple):
    game: Game
    journal: Journal
    lessons: list[tutorial.Lesson]  # They suit the game's own map.


class TrialRunner:
    """Runs the trials of one task. With `ask_every`, the person reports destinations, at least that often.

    The database is the truth. Games in memory only save replaying it, and are used only if they agree with it.
    """

    def __init__(self, arena: Arena, store: Store, ask_every: int | None) -> None:
        self.arena = arena
        self.store = store
        self.ask_every = ask_every
        self._games: dict[tuple[int | None, int, bool], Live] = {}  # The least recently used first.

    def begin(self, trial: Trial) -> None:
        self.store.save(trial)  # Which gives it its id.
        self._take_stock(trial, self.live(trial))
        self.store.save(trial)

    def live(self, trial: Trial) -> Live:
        """Return the trial's game as it stands, from memory or else by replaying it."""
        key = trial.id, trial.seed, trial.is_coached  # The ids of removed or unsaved trials are given again.
        live = self._games.pop(key, None)
        if live is None or live.game.step != trial.step:
            presenter, is_tutorial = self.arena.presenter, trial.role == TUTORIAL
            game = Game(self.arena, trial.seed, trial.is_coached, tutorial.STEP_LIMIT if is_tutorial else None)
            lessons = tutorial.lessons(presenter, game.state, self.ask_every is not None) if is_tutorial else []
            live = Live(game, Journal(presenter), lessons)
            # Teammates think each step through again, but their stored actions are played, so that a trial
            # resumes where it stood even if an upgrade has changed their script.
            for step in self.store.find(Step, trial=trial.id):
                game.propose()
                self._play(step, game, live.journal)
        self._games[key] = live
        if len(self._games) > _KEPT_GAMES:
            del self._games[next(iter(self._games))]
        return live

    def lesson(self, trial: Trial) -> tutorial.Lesson | None:
        return self.live(trial).lessons[trial.lesson] if trial.role == TUTORIAL and not trial.is_over else None

    def takes_reports(self, trial: Trial) -> bool:
        lesson = self.lesson(trial)
        return self.ask_every is not None and not trial.is_over and (lesson is None or lesson.target != NONE)

    def pause(self, trial: Trial) -> str | None:
        """What play waits for, if not for a step: `next`, `confirm` or `report`."""
        lesson = self.lesson(trial)
        if trial.is_over:
            return "next"
        if lesson and lesson.until in ("confirm", "report"):
            return lesson.until
        if trial.must_confirm:
            return "confirm"
        return "report" if self.takes_reports(trial) and trial.step >= trial.ask_at else None

    def work_refusal(self, trial: Trial) -> str | None:
        """Why the study forbids picking up, dropping or rescuing now, if it does."""
        task, presenter, lesson = self.arena.task, self.arena.presenter, self.lesson(trial)
        here = presenter.workable(state_codes(task, trial.state))
        if lesson and (lesson.until != "work" or here != lesson.target):
            return "Not yet: please follow the tutorial."
        if self.ask_every is not None and (here == NONE or task.intents[here] != trial.destination):
            return "You can do that only at the destination you have chosen."
        return None

    def confirm(self, trial: Trial) -> None:
        if self.pause(trial) != "confirm":
            raise InputError("There is nothing to confirm")
        trial.must_confirm = False
        self._pass_lesson(trial, "confirm")

    def report(self, trial: Trial, intent: Any) -> None:
        if self.ask_every is None or not self.takes_reports(trial):
            raise InputError("No destination is asked for now")
        trial.destination, trial.ask_at = self._intent_name(intent), trial.step + self.ask_every
        if (lesson := self.lesson(trial)) and lesson.target == intent:
            self._pass_lesson(trial, "report")

    def step(self, trial: Trial, action: Any) -> None:
        task, seat, presenter = self.arena.task, self.arena.seat, self.arena.presenter
        if self.pause(trial):
            raise InputError("Play is paused")
        action = check_count("action", action, 0, len(task.actions) - 1)
        game, journal, _ = live = self.live(trial)
        if not game.allows(seat, action):
            raise InputError("There is no road that way")
        if action == presenter.work and (refusal := self.work_refusal(trial)):
            raise InputError(refusal)

        finished = {*journal.finished}
        actions, intents = self._teammates_choices(trial, game)
        actions[seat], labels = action, to_names(intents, task.intents)
        labels[seat] = trial.destination
        step = Step(trial.id, trial.step, trial.state, trial.advice, to_names(actions, task.actions), labels, 0)
        step.reward = reward = self._play(step, game, journal)
        self.store.save(step)
        trial.reward += reward
        self._take_stock(trial, live)

        is_gone = trial.destination in to_names(journal.finished.keys() - finished, task.intents)
        if journal.completed != NONE or is_gone:
            trial.destination, trial.ask_at = None, trial.step
        if journal.completed != NONE:
            self._pass_lesson(trial, "work")
        elif action != presenter.work:
            self._pass_lesson(trial, "wait" if action == presenter.wait else "move")

    def correct(self, trial: Trial, first: Any, last: Any, intent: Any) -> None:
        """Set the person's intent from step `first` to step `last`, both included. No change is no correction."""
        first = check_count("first", first, 0, trial.step - 1)
        last = check_count("last", last, first, trial.step - 1)
        name, stretch = self._intent_name(intent), self.store.find(Step, trial=trial.id)[first : last + 1]
        if any(name != (step.correction or step.intents[self.arena.seat]) for step in stretch):
            trial.undo = [*trial.undo, (first, [step.correction for step in stretch])][-_UNDO_DEPTH:]
            self._write_corrections(trial, first, [name] * len(stretch))

    def undo(self, trial: Trial) -> None:
        """Take back the latest correction that still stands."""
        if not trial.undo:
            raise InputError("There is nothing to undo")
        self._write_corrections(trial, *trial.undo.pop())

    def _write_corrections(self, trial: Trial, first: int, corrections: Names) -> None:
        for step, correction in enumerate(corrections, first):
            self.store.run("UPDATE steps SET correction = ? WHERE trial = ? AND step = ?", correction, trial.id, step)

    def _intent_name(self, intent: Any) -> str:
        names = self.arena.task.intents
        return names[check_count("intent", intent, 0, len(names) - 1)]

    def _play(self, step: Step, game: Game, journal: Journal) -> float:
        task = self.arena.task
        before, actions = game.state, to_codes(step.actions, task.actions)
        reward = game.play(actions)
        journal.record(before, to_codes(step.advice, task.intents)[self.arena.seat], actions, game.state)
        return reward

    def _teammates_choices(self, trial: Trial, game: Game) -> tuple[list[int], list[int]]:
        """In the tutorial, teammates stand still unless the lesson needs their help."""
        if (lesson := self.lesson(trial)) is None:
            return game.propose()
        (actions, intents), wait = game.propose(lesson.target), self.arena.presenter.wait
        return [action if agent in lesson.helpers else wait for agent, action in enumerate(actions)], intents

    def _take_stock(self, trial: Trial, live: Live) -> None:
        task, game = self.arena.task, live.game
        trial.step, trial.state, trial.is_over = game.step, state_names(task, game.state), game.is_over
        trial.advice = to_names(game.advice, task.intents)
        trial.must_confirm = live.journal.is_new(game.advice[self.arena.seat])
        trial.interventions += any(trial.advice)

    def _pass_lesson(self, trial: Trial, deed: str) -> None:
        if (lesson := self.lesson(trial)) and lesson.until == deed:
            trial.lesson += 1
            trial.is_over = trial.lesson == len(self.live(trial).lessons)
