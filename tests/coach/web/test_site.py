"""The rules of a study, as a participant meets them."""

import json
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from itertools import pairwise

import numpy as np
import pytest

import coach
import teamenvs
from coach.web.arena import Arena, Coaching
from coach.web.opening import open_play
from coach.web.records import now, state_names
from coach.web.screens import game_screen
from coach.web.site import Site
from coach.web.store import Store
from coach.web.study_file import Block, Study
from tests.coach.web.participants import TINY_MOVERS, Simulated, at_step, in_game, stored_steps, write_study
from tests.support import TEAM_TASKS, scripted_episodes


def uncoached_site(task, kind, seat=0, tutorial=True, seed=0):
    """A study in memory, which ends in a practice game."""
    study = Study(kind, "Test", (Block(task, seat, tutorial, 1, 1, "", Coaching()),), id_parameter="participant")
    return Site(study, [Arena(teamenvs.load_task(task), seat, Coaching())], Store(), "secret", seed)


def coached(site):
    """Of any two participants in a row, one is coached."""
    pair = [Simulated(site, name).run(in_game) for name in ("a", "b")]
    return max(pair, key=lambda participant: participant.record().is_coached)


@pytest.mark.parametrize("kind", ["collection", "trial"])
@pytest.mark.parametrize(("task", "seat"), [("movers", 0), ("cleanup", 1), ("flood", 1), ("blackout", 2), ("yard", 1)])
def test_following_the_tutorial_passes_every_lesson(task, seat, kind):
    site = uncoached_site(task, kind, seat)
    with closing(site.store):
        screen = Simulated(site, "a").run(lambda screen: screen.get("pause") == "next").screen
    assert screen["lessons"][0] == screen["lessons"][1]
    assert screen["step"] < 60


@pytest.mark.parametrize("seed", range(2))
def test_the_yards_tutorial_teaches_destinations_and_lifting_together(seed):
    site = uncoached_site("yard", "collection", seed=seed)
    with closing(site.store):
        pupil = Simulated(site, "a").run(lambda screen: screen.get("pause") == "next")
        last = stored_steps(pupil)[-1]
    words = " ".join(screen.get("speech", "") + screen.get("news", "") for screen in pupil.screens)
    assert re.search("Choose Box .* It takes more than one.*You lifted.* Steer together", words)
    assert "Choose Truck" in words and last.reward > 1


def test_the_yard_asks_for_a_destination_after_a_delivery_and_when_it_is_gone():
    site = uncoached_site("yard", "collection", tutorial=False)
    with closing(site.store):
        screens = Simulated(site, "a").run(lambda screen: screen.get("pause") == "next").screens
    screens = [screen for screen in screens if in_game(screen) and screen["pause"] != "next"]
    arrivals = [
        after for before, after in pairwise(screens) if "delivered" in after["news"] and after["step"] > before["step"]
    ]
    assert {(screen["pause"], screen["destination"]) for screen in arrivals} == {("report", -1)}
    for screen in screens:
        assert screen["destination"] in (-1, 6) or "ABCDEF"[screen["destination"]] in screen["standing"][5:]


@pytest.mark.parametrize("name", TEAM_TASKS)
def test_states_that_a_seat_cannot_tell_apart_give_the_same_screen(name):
    site = uncoached_site(name, "collection", seat=1, tutorial=False)
    with closing(site.store):
        trial, runner = Simulated(site, "a").run(at_step(0)).trial(), site.runners[0]
    task = runner.arena.task
    states = np.unique(scripted_episodes(name, 30).states, axis=0)
    screens = {}
    for state, obs in zip(states, task.observations(states)[0], strict=True):
        trial.state, trial.advice = state_names(task, state), [task.intents[0]] * task.num_agents
        screen = json.dumps(game_screen(runner, trial))
        assert screens.setdefault(obs[1].tobytes(), screen) == screen
    assert len(screens) < 0.9 * len(states)


def test_both_groups_are_sent_the_same_until_advice_is_given(tmp_path, serve):
    heard = []
    for is_coached in (False, True):
        (folder := tmp_path / str(is_coached)).mkdir()
        site = serve(write_study(folder, "trial", 'task = "yard.toml"\ntrials = 1\nstrategy = "none"'))
        participant = Simulated(site, "a").run(in_game)
        site.store.run("UPDATE participants SET is_coached = ?", is_coached)
        heard.append(participant.run(lambda screen: screen["kind"] == "survey").screens)
        assert participant.trial().is_coached == is_coached
    assert heard[0][:-1] == heard[1][:-1]
    assert [[each["id"] for each in screens[-1]["questions"]] for screens in heard] == [
        ["fluent", "comments"],
        ["fluent", "comments", "trusted"],
    ]


def test_groups_stay_balanced_and_their_order_is_random(trial):
    groups = [Simulated(trial, str(number)).run(in_game).record().is_coached for number in range(24)]
    assert np.add(groups[::2], groups[1::2]).tolist() == [1] * 12
    assert 0 < sum(groups[::2]) < 12


def test_only_test_trials_of_the_coached_group_get_advice(tmp_path, serve):
    site = serve(write_study(tmp_path, "trial", 'task = "yard.toml"\ntrials = 1\nstrategy = "once"'))
    for name in "ab":
        Simulated(site, name).run()
    advised = site.store.run(
        "SELECT role, participants.is_coached, interventions FROM trials "
        "JOIN participants ON participant = participants.id WHERE interventions > 0"
    )
    assert list(map(tuple, advised)) == [("test", 1, 1)]


def test_advice_pauses_play_costs_a_point_and_may_be_ignored(trial):
    participant = coached(trial)
    screen = participant.screen
    assert (screen["pause"], screen["score"]) == ("confirm", 39)
    assert f"Please go to box {'AB'[screen['target']]} and pick it up with Rob" in screen["speech"]
    assert participant.post(do="step", action=screen["wait"]).json == {"error": "Play is paused"}
    participant.send(do="confirm")
    assert participant.send(do="step", action=screen["wait"])["score"] == 40 - 1 - 2


def test_advice_that_is_repeated_is_charged_but_pauses_nothing(trial):
    participant = coached(trial)
    participant.run(lambda screen: screen["pause"] == "next")
    advice = [step.advice[0] for step in stored_steps(participant)]
    paused = {screen["step"] for screen in participant.screens if screen.get("pause") == "confirm"}
    assert paused == {step for step, given in enumerate(advice) if given != [None, *advice][step]}
    assert len(paused) < len(advice) / 2 and participant.screen["score"] == 40 - 2 * len(advice)


def test_the_destination_is_asked_for_first_and_after_five_silent_steps(collection):
    participant = Simulated(collection, "a").run(in_game)
    wait = participant.screen["wait"]
    assert participant.post(do="step", action=wait).status_code == 400
    participant.send(do="report", intent=0)
    assert [participant.send(do="step", action=wait)["pause"] for _ in range(2)] == [None, None]
    participant.send(do="report", intent=1)
    assert [participant.send(do="step", action=wait)["pause"] for _ in range(5)] == [None] * 4 + ["report"]
    assert [step.intents[0] for step in stored_steps(participant)] == ["box_a"] * 2 + ["box_b"] * 5


def test_work_is_allowed_only_at_the_destination(collection):
    participant = Simulated(collection, "a").run(in_game)
    actions = collection.runners[0].arena.task.actions
    participant.send(do="report", intent=1)
    for move in ("up", "up", "left"):
        participant.send(do="step", action=actions.index(move))
    assert "only at the destination" in participant.post(do="step", action=actions.index("handle")).json["error"]
    participant.send(do="report", intent=0)
    assert participant.send(do="step", action=actions.index("handle"))["step"] == 4


@pytest.mark.parametrize(
    "command",
    [
        {},
        {"do": "next"},
        {"do": "confirm"},
        {"do": "consent"},
        {"do": ["step"]},
        {"do": "correct", "first": 0, "last": 0, "intent": 0},
        *({"do": "step", "action": action} for action in (None, -1, 6, True, 1.5, "up", [0], 10**400)),
        *({"do": "report", "intent": intent} for intent in (None, -1, 3, "box_a")),
    ],
    ids=lambda command: str(command)[:50],
)
def test_a_bad_command_is_refused_and_changes_nothing(collection, command):
    participant = Simulated(collection, "a").run(at_step(1))
    before = participant.reload()
    assert participant.post(**command).status_code == 400
    assert participant.reload() == before


@pytest.mark.parametrize(
    "answers", [None, {}, {"age": 17}, {"age": "30"}, {"age": float("nan")}, {"age": 10**400}, {"age": 30, "x": 1}]
)
def test_bad_answers_are_refused(collection, answers):
    participant = Simulated(collection, "a").run(lambda screen: screen["kind"] == "demographics")
    assert participant.post(do="answer", answers=answers).status_code == 400
    assert participant.reload()["kind"] == "demographics"


def test_a_command_sent_many_times_at_once_is_taken_once(collection):
    participant = Simulated(collection, "a").run(at_step(0))
    with ThreadPoolExecutor(6) as pool:
        replies = list(pool.map(lambda _: participant.post(do="step", action=0), range(6)))
    assert sorted(reply.status_code for reply in replies) == [200] + [409] * 5
    assert {reply.json["step"] for reply in replies} == {1}
    assert len(stored_steps(participant)) == 1


def test_a_command_whose_answer_was_lost_is_answered_again_but_taken_once(collection):
    participant = Simulated(collection, "a").run(at_step(0))
    replies = [participant.post(do="step", action=0, receipt=receipt) for receipt in ("r1", "r1", "r2")]
    assert [(reply.status_code, reply.json["step"]) for reply in replies] == [(200, 1), (200, 1), (409, 1)]


def test_corrections_can_be_undone_one_by_one_even_after_a_reload(collection):
    participant = Simulated(collection, "a").run(lambda screen: screen["kind"] == "review")
    reported = participant.screen["intents"]
    once = participant.send(do="correct", first=0, last=5, intent=2)["intents"]
    for _ in range(2):  # A double tap.
        assert participant.send(do="correct", first=3, last=9, intent=1)["intents"][:10] == [2] * 3 + [1] * 7
    participant.reload()
    assert [participant.send(do="undo")["intents"] for _ in range(2)] == [once, reported]
    assert participant.post(do="undo").json == {"error": "There is nothing to undo"}
    assert {step.correction for step in stored_steps(participant)} == {None}


@pytest.mark.parametrize(("top", "made_up"), [("", 0), ("dropout_minutes = 30", 3)])
def test_newcomers_can_make_up_for_people_who_have_long_since_left(tmp_path, serve, top, made_up):
    task = 'task = "yard.toml"\ntutorial = false\npractice = 0\ntrials = 1\nstrategy = "none"'
    site = serve(write_study(tmp_path, "trial", task, top=f"seed = 1\n{top}"))
    for participant in [Simulated(site, str(number)).run(in_game) for number in range(6)]:
        if not participant.record().is_coached:  # They count, though they never answer the survey.
            participant.run(lambda screen: screen["pause"] == "next")
    site.store.run("UPDATE participants SET last_active = ?", now(ago=timedelta(minutes=31)))
    groups = [Simulated(site, f"new{number}").run(in_game).record().is_coached for number in range(5)]
    assert all(groups[:made_up]) and sum(groups[made_up : made_up + 2]) == 1


def test_restarting_before_every_command_changes_no_game(tmp_path, serve):
    histories = []
    for restarts in (False, True):
        (folder := tmp_path / str(restarts)).mkdir()
        path = write_study(folder, "trial", 'task = "yard.toml"\ntutorial = false\npractice = 0\ndelta = -0.9')
        participant = coached(site := serve(path))
        while participant.screen["pause"] != "next":
            if restarts:
                arenas = [site.runners[0].arena]
                participant.move_to(Site(site.study, arenas, site.store, site.secret, site.study.seed))
            participant.send(**participant.choose(participant.screen))
        histories.append([(step.state, step.actions, step.intents, step.advice) for step in stored_steps(participant)])
        assert participant.trial().interventions
    assert histories[0] == histories[1]


def test_a_step_that_cannot_be_stored_did_not_happen(collection, monkeypatch):
    participant = Simulated(collection, "a").run(at_step(2))
    before, save = participant.reload(), collection.store.save

    def save_until_full(record):
        if hasattr(record, "turn"):
            raise sqlite3.OperationalError("database or disk is full")
        save(record)

    with monkeypatch.context() as patch:
        patch.setattr(collection.store, "save", save_until_full)
        assert participant.post(do="step", action=before["wait"]).status_code == 503
    assert participant.reload() == before
    assert participant.send(do="step", action=before["wait"])["step"] == 3
    assert [step.step for step in stored_steps(participant)] == [0, 1, 2]


def test_the_replay_shows_what_the_live_coach_believed(tmp_path):
    (layout := tmp_path / "yard.toml").write_text(TINY_MOVERS)
    site = open_play(layout, 0, None, Coaching("once", 0.9), seed=0)
    with closing(site.store):
        player = Simulated(site, "").run(lambda screen: screen["kind"] == "replay")
        steps, seed, arena = stored_steps(player), player.trial().seed, site.runners[0].arena
    env = coach.CoachWrapper(teamenvs.TeamEnv(arena.task), arena.model, "once", p_accept=[0.9, 1])
    env.reset(seed=seed)
    for step, beliefs in zip(steps, player.screen["beliefs"][:-1], strict=True):
        np.testing.assert_allclose(beliefs, env.decision.belief, atol=1e-3)
        env.step(dict(zip(env.agents, map(arena.task.actions.index, step.actions), strict=True)))
    assert player.screen["score"] == 40 - len(steps) - 1
    assert player.screen["scores"] == [39 - step for step in range(len(steps) + 1)]


@pytest.mark.parametrize("name", ["flood", "blackout"])
def test_every_exit_has_an_arrow_key_of_its_own_that_points_its_way(name):
    arena = Arena(teamenvs.load_task(name), 0, Coaching())
    arrows = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}
    state = arena.task.starts()[0][0]
    for state[0] in range(arena.task.field_sizes[0]):
        moves = arena.presenter.moves(state)
        assert len({move["key"] for move in moves}) == arena.task.observations(state[None])[1][0, 0, :4].sum()
        assert all(np.subtract(move["at"], arena.presenter.spot(state)) @ arrows[move["key"]] > 0 for move in moves)
