"""The words that each participant saw, where the consent or a question was edited while the study ran."""

from collections import defaultdict

from coach.web.results import Results

CONSENT = "consent text"  # No question's id has a space.


def wordings(results: Results, item: str) -> dict[str, list[int | None]]:
    """Each text in which a question, or `CONSENT`, was put to somebody, oldest first, with those participants."""
    if item == CONSENT:
        seen = {participant.id: participant.version for participant in results.participants}
        texts = {number: study.consent for number, study in results.versions.items()}
    else:
        seen = results.answer_versions[item]
        texts = {
            number: question.text
            for number, study in results.versions.items()
            for question in study.questions
            if question.id == item
        }
    readers = defaultdict(list)
    for participant in sorted(seen, key=seen.__getitem__):
        readers[texts[seen[participant]]].append(participant)
    return dict(readers)
