"""The Places view, a place's own page, and the Review view."""

from flask import Blueprint, abort, redirect, request, url_for
from flask.typing import ResponseReturnValue

from roomtone.operations.review import DEFAULT_QUESTION_COUNT, Question, list_questions
from roomtone.storage.places import get_place_names, list_places
from roomtone.storage.queries import list_episodes
from roomtone.storage.recordings import list_recordings_in_span
from roomtone.storage.records import Episode
from roomtone.storage.sources import list_sources
from roomtone.storage.timelines import QueryFilter
from roomtone.web.context import get_database
from roomtone.web.parameters import parse_id
from roomtone.web.rendering import render_page, to_local_date

_PAGE_VISIT_COUNT = 50

blueprint = Blueprint("places", __name__)


@blueprint.get("/places")
def show_places() -> str:
    db = get_database()
    places = list_places(db, QueryFilter())
    return render_page("places.html", places=places, place_names=get_place_names(db).values())


@blueprint.get("/place")
def show_place() -> ResponseReturnValue:
    """Show the latest visits to the place `id` that start before the timestamp `before`."""
    db, place_ids = get_database(), (parse_id("id"),)
    places = list_places(db, QueryFilter(place_ids=place_ids))
    if not places:  # It has been merged into another.
        return redirect(url_for(".show_places"))
    end = parse_id("before") if "before" in request.args else QueryFilter().end
    query_filter = QueryFilter(end=end, place_ids=place_ids)
    episodes = list_episodes(db, query_filter, limit=_PAGE_VISIT_COUNT + 1)[::-1]
    return render_page(
        "place.html",
        place=places[0],
        visits=[(episode, _get_episode_url(episode)) for episode in episodes[:_PAGE_VISIT_COUNT]],
        has_more=len(episodes) > _PAGE_VISIT_COUNT and episodes[-1].dated,
        place_names=get_place_names(db).values(),
    )


@blueprint.get("/review")
def show_review() -> str:
    """Show one question. The URL holds the round's state: `answered`, and each `skip`."""
    db, skipped = get_database(), request.args.getlist("skip")
    if len(skipped) > 100:
        abort(400, f"At most 100 questions can be skipped, not {len(skipped)}.")
    answer_count = max(request.args.get("answered", 0, type=int), 0)
    questions = list_questions(db, len(skipped) + 1)
    question = next((q for q in questions if _get_question_key(q) not in skipped), None)
    return render_page(
        "review.html",
        question=question,
        question_key=question and _get_question_key(question),
        skipped=skipped,
        answer_count=answer_count,
        question_count=DEFAULT_QUESTION_COUNT,
        has_several_sources=len(list_sources(db)) > 1,
        place_names=get_place_names(db).values(),
    )


def _get_question_key(question: Question) -> str:
    return f"{question.span.start:.0f}-{question.place_id}"


def _get_episode_url(episode: Episode) -> str:
    anchor = f"episode-{episode.id}"
    if episode.dated:
        day = to_local_date(episode.start)
        return url_for("pages.show_day", date_text=day, source=episode.source, _anchor=anchor)
    key = list_recordings_in_span(get_database(), episode.span)[0].key
    return url_for("pages.show_file", key=key, _anchor=anchor)
