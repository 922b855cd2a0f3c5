"""Who is at the page: a browser, and the participant id in its link."""

import logging
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from coach.web.records import Participant
from coach.web.store import Store
from coach.web.study_file import Study
from teamenvs import InputError

MAX_LINK_ID = 200
RELEASED = ""  # In place of a browser: the next other one to open the participant's link becomes theirs.
_TRACKERS = re.compile(r"utm_\w+|\w+clid")  # What mail and social sites add to any link.


class Visitor(NamedTuple):
    browser: str  # The random token in its cookie.
    link_id: str  # Empty if the link has none.
    former_ids: Sequence[str] = ()  # What the link has under names that the id once had.
    unknown_names: Sequence[str] = ()  # The link's other parameters.

    @classmethod
    def from_link(cls, browser: str, query: Mapping[str, str], id_parameters: Sequence[str]) -> Self:
        link_id, *former_ids = [given for name in id_parameters if (given := query.get(name, "").strip())] or [""]
        unknown = [name for name in query if name not in id_parameters and not _TRACKERS.fullmatch(name)]
        return cls(browser, link_id, former_ids, unknown)


def identify(store: Store, visitor: Visitor, study: Study) -> Participant:
    """Return the record of this browser and id, or a new one, which is not stored before consent."""
    browser, link_id = visitor[:2]
    if len(link_id) > MAX_LINK_ID or not link_id.isprintable():
        raise InputError("The participant id in this link is not valid. Please use the link that you were given")
    if found := store.find(Participant, browser=browser, link_id=link_id):
        return found[0]
    if not link_id:
        _check_link_with_no_id(visitor, study)
    if not link_id or not (found := store.find(Participant, link_id=link_id)):
        return Participant(browser, link_id)
    # Ids are no secret, so knowing one must not open its owner's session.
    if found[0].released_from == browser:
        raise InputError("This participant id was released to go on in another browser. Please open your link there")
    if found[0].browser != RELEASED:
        raise InputError(
            "This participant id has already begun the study in another browser. Please go on there, "
            "or ask the researcher to release it"
        )
    found[0].browser = browser
    store.save(found[0])
    return found[0]


def predecessor(store: Store, visitor: Visitor, participant: Participant) -> Participant | None:
    """Whoever began in this browser with no id, or a former one. Only the visitor can say if that was them."""
    if participant.id and participant.link_id:
        return None
    found = (store.find(Participant, browser=visitor.browser, link_id=each) for each in (*visitor.former_ids, ""))
    return next((records[0] for records in found if records), None)


def _check_link_with_no_id(visitor: Visitor, study: Study) -> None:
    may_be_misnamed = study.id_parameter and visitor.unknown_names
    if may_be_misnamed:
        logging.getLogger(__name__).warning(
            "A link was turned away: it has %.200r, and no id in %r. Correct id_parameter, or make it empty if the "
            "study takes no ids, and restart the server.",
            *(visitor.unknown_names, study.id_parameter),
        )
    if may_be_misnamed or study.require_id:
        raise InputError(
            f"This link has no participant id in “{study.id_parameter}”. Please use the link that you were given. "
            "If you did, please tell the researcher"
        )
