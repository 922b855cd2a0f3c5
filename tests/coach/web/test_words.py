"""What a player is told: news, advice, and what is left."""

import re
from contextlib import closing

import numpy as np
import pytest

import teamenvs
from coach import View
from coach.web import arena as arena_module
from coach.web.arena import Arena, Coaching
from coach.web.journal import Journal
from coach.web.opening import open_play
from coach.web.presenters import presenter_for
from coach.web.records import state_codes
from coach.web.site import Site
from coach.web.store import Store
from coach.web.study_file import Block, Study
from teamenvs.catalog import parse_layout
from teamenvs.task import NONE
from tests.coach.web.follower import Follower
from tests.coach.web.participants import TINY_MOVERS, Simulated, at_step
from tests.support import BARN, SHED, scripted_episodes, state_of

FAN = """
family = "rescue"
agents = [{ start = "top" }]
places = [
    { name = "top", exits = ["a", "b", "c", "d"], at = [0.5, 0] },
    { name = "a", exits = ["top"], at = [0, 0.6] },
    { name = "b", exits = ["top"], at = [0.3, 1] },
    { name = "c", exits = ["top"], at = [0.7, 1] },
    { name = "d", exits = ["top"], at = [1, 0.6] },
]
sites = [{ place = "b", people = 1 }]
"""


def told(task, *steps):
    """Play joint actions such as "up stay". Return seat 0's news and standing after each."""
    presenter, state = presenter_for(task, 0), task.starts()[0][0]
    journal, heard = Journal(presenter), []
    for step in steps:
        actions = [task.actions.index(name) for name in step.split()]
        before, state = state, task.outcomes(state[None], np.array([actions])).successors[0, 0]
        journal.record(before, NONE, actions, state)
        heard.append((journal.news, presenter.standing(state, journal.finished)))
    return heard


def test_a_failed_lift_a_lift_and_a_delivery_are_told_apart():
    walk = ["up up", "stay left", "handle left", "stay left"]
    haul = ["handle stay", "handle handle", "right left", "right right", "right right", "down down", "handle handle"]
    assert [each for each in told(SHED, *walk, *haul) if each[0]] == [
        ("Box A was too heavy for you alone.", "Left: A, B."),
        ("Box A did not move: Rob was not lifting.", "Left: A, B."),
        ("You and Rob picked up box A!", "In hand: A. Left: B."),
        ("Rob did not steer with you.", "In hand: A. Left: B."),
        ("Box A is delivered! You are back at your start.", "Delivered: A. Left: B."),
    ]


def test_what_a_teammate_took_is_known_only_once_it_is_seen():
    heard = told(BARN, "stay up", "stay handle", "up stay", "right stay", "right stay")
    assert [standing for _, standing in heard] == ["Left: A, B, C."] * 4 + ["Taken by Rob: B. Left: A, C."]


@pytest.mark.parametrize("name", ["cleanup", "flood"])
def test_steps_that_a_seat_cannot_tell_apart_teach_it_the_same(name):
    episodes = scripted_episodes(name, 30)
    presenter, lessons = presenter_for(episodes.task, 0), {}
    obs = episodes.task.observations(episodes.states)[0][:, 0]
    for row in episodes.action_rows:
        journal = Journal(presenter)
        journal.record(episodes.states[row], NONE, episodes.actions[row].tolist(), episodes.states[row + 1])
        lesson = journal.news, journal.finished
        assert lessons.setdefault((obs[row : row + 2].tobytes(), episodes.actions[row, 0]), lesson) == lesson
    assert len(lessons) < 0.9 * len(episodes.action_rows)


def test_a_refusal_to_put_back_does_not_tell_of_an_unseen_teammate():
    news, standing = told(BARN, "up up", "handle handle", "handle stay")[-1]
    assert (news, standing) == ("You cannot put it back just now.", "In hand: A. Left: B, C.")


def test_a_crew_that_overrules_a_move_is_said_to():
    yard = parse_layout('family = "yard"\nmap = """\n.@...\n@3@.T\n.....\n"""')
    start = yard.parts(yard.starts()[0][0])
    gather = " ".join(
        {(0, 1): "down", (1, 0): "right", (1, 2): "left"}[at] for at in zip(start.rows, start.columns, strict=True)
    )
    heard = told(yard, gather, "handle handle handle", "left right right", "up up stay")
    assert [news for news, _ in heard] == ["", "You lifted box A!", "Your crew overruled that move.", ""]


@pytest.mark.parametrize(
    ("task", "state", "finished", "hint"),
    [
        (SHED, ("a1", "d2", "home", "home"), {}, "Wait here for Rob, or look for Rob at box B."),
        (SHED, ("a1", "d2", "home", "delivered"), {1: True}, "Wait here for Rob."),
        (BARN, ("a2", "d2", "delivered", "home", "delivered"), {0: True, 2: False}, "Walk onto bag B."),
        (BARN, ("a2", "d2", *["delivered"] * 3), dict.fromkeys(range(3)), "Rob has taken the rest. Press Wait."),
    ],
)
def test_a_hint_names_only_what_is_left(task, state, finished, hint):
    assert presenter_for(task, 0).hint(state_of(task, *state), finished) == hint


@pytest.mark.parametrize(
    ("name", "horizon", "seeds"),
    [
        ("movers", 150, 3),
        *(
            pytest.param(*each, 100, marks=pytest.mark.long)
            for each in [("movers", 150), ("flood", 100), ("yard", 200)]
        ),
    ],
)
def test_a_player_who_strays_and_then_does_as_the_page_says_finishes(name, horizon, seeds):
    """Flood and the yard get more time than their own, which is too short to make up for a detour."""
    task = teamenvs.load_task(name)
    longer = parse_layout(f"horizon = {horizon}\n" + re.sub(r"horizon = \d+", "", task.layout))
    site = open_play(longer, 0, None, Coaching(None, None), seed=0)
    with closing(site.store):
        endings = {Follower(site, seed).play(task.horizon // 3)["speech"] for seed in range(seeds)}
    assert endings == {"All done. Good teamwork!"}


def test_advice_stays_until_it_is_carried_out_and_the_end_explains_the_score(tmp_path):
    (layout := tmp_path / "yard.toml").write_text(TINY_MOVERS)
    site = open_play(layout, 0, None, Coaching("once"), seed=0)
    with closing(site.store):
        player = Simulated(site, "").run(at_step(0))
        advised = player.screen
        site.runners[0]._games.clear()
        player.run(lambda screen: "picked up" in screen["news"])
        *before, lifted = player.screens
        end = player.run(lambda screen: screen["pause"] == "next").screen
    assert "You may ignore this" in advised["speech"] and lifted["step"] > 2
    assert {screen["target"] for screen in before} == {advised["target"]}
    assert {screen["speech"] for screen in before if screen["work"]["refusal"]} == {advised["speech"]}
    assert before[-1]["speech"].endswith("Rob is here. Press Pick up until you both lift.")
    assert lifted["target"] == NONE
    steps = end["step"]
    assert end["breakdown"] == [
        ["Points at the start", 40],
        [f"{steps} steps", -steps],
        ["1 suggestion from the coach", -1],
    ]


@pytest.mark.parametrize(
    ("proposed", "given"),
    [([0, 1], [0, 1]), ([2, 0], [NONE, 0]), ([2, 1], [NONE, NONE]), ([2, 2], [NONE, NONE]), ([NONE, 1], [NONE, 1])],
)
def test_nobody_is_charged_for_being_sent_to_what_is_delivered(monkeypatch, proposed, given):
    monkeypatch.setattr(arena_module, "make_decider", lambda *_: lambda view: (np.array([proposed]), np.ones(1)))
    state = state_of(BARN, "a2", "d2", "home", "home", "delivered")
    view = View(state[None], np.eye(4)[None, [2, 1]], np.array([9]), np.array([0]))
    assert Arena(BARN, 0, Coaching("plan")).advise(None, None)(view)[0].tolist() == [given]


def test_no_arrow_key_drives_against_its_arrow():
    task = parse_layout(FAN)
    keys = [move["key"] for move in presenter_for(task, 0).moves(task.starts()[0][0])]
    assert (keys[0], {*keys[1:3]}, keys[3]) == ("left", {"down", None}, "right")


@pytest.mark.parametrize("name", ["movers", "blackout"])
def test_a_route_is_a_shortest_way(name):
    task = teamenvs.load_task(name)
    state = task.starts()[0][0]
    for intent, steps in enumerate(task.distances(state[None])[0, 0]):
        route = presenter_for(task, 0).route(state, intent)
        assert (route[0], len(route) - 1, route[-1]) == (task.position(state, 0), steps, task.target(intent))


def test_a_town_with_no_table_is_played_to_its_replay():
    site = open_play("village", 0, None, Coaching(None, None), seed=0)
    with closing(site.store):
        *games, replay = Simulated(site, "").run(lambda screen: screen["kind"] == "replay").screens
    assert site.runners[0].arena.strategy == "search"
    assert np.max(replay["advice"]) > NONE and replay["scores"][-1] == games[-1]["score"] > 0
    assert all(screen["route"][0] == screen["at"] for screen in games if screen["route"])


def test_a_yard_is_shown_on_the_map_of_its_own_game():
    study = Study("collection", "Test", (Block("yard", 0, False, 0, 2, "", Coaching()),), id_parameter="participant")
    site, boards = Site(study, [Arena(task := teamenvs.load_task("yard"), 0, Coaching())], Store(), "secret", 0), []
    with closing(site.store):
        for name in "ab":
            player = Simulated(site, name).run(at_step(0))
            places, state = player.reload()["scenery"]["places"], state_codes(task, player.trial().state)
            boards.append([tuple(place["at"]) for place in places])
            assert boards[-1] == [task.target_in(state, intent) for intent in range(len(task.intents))]
    assert boards[0] != boards[1]
