"""Who is at the page: a browser, and the participant id in its link."""

from typing import NamedTuple

from coach.web.records import Participant
from coach.web.store import Store
from teamenvs import InputError

MAX_LINK_ID = 200
RELEASED = ""  # In place of a browser: the next to open the participant's link becomes theirs.


class Visitor(NamedTuple):
    browser: str  # The random token in its cookie.
    link_id: str  # Empty if the link has none.


def identify(store: Store, visitor: Visitor, require_id: bool) -> Participant:
    """Return the visitor's record, or a new one, which is not stored before consent."""
    if len(visitor.link_id) > MAX_LINK_ID or not visitor.link_id.isprintable():
        raise InputError("The participant id in this link is not valid. Please use the link that you were given")
    if found := store.find(Participant, browser=visitor.browser, link_id=visitor.link_id):
        return found[0]
    if not visitor.link_id:
        if require_id:
            raise InputError("This link has no participant id. Please use the link that you were given")
        return Participant(*visitor)
    if not (found := store.find(Participant, link_id=visitor.link_id)):
        return Participant(*visitor)
    # Ids are no secret, so knowing one must not open its owner's session.
    if found[0].browser != RELEASED:
        raise InputError(
            "This participant id has already begun the study in another browser. Please go on there, "
            "or ask the researcher to release it"
        )
    found[0].browser = visitor.browser
    store.save(found[0])
    return found[0]
