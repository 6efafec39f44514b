"""`review`: answers the questions that teach the place model the most."""

import sys

import click

from roomtone.cli.columns import format_iso_time
from roomtone.cli.context import get_context
from roomtone.cli.editing import apply_and_print
from roomtone.cli.output import Row, add_output_options, print_rows
from roomtone.common.context import AppContext
from roomtone.common.text import sanitize_text
from roomtone.common.times import format_duration
from roomtone.operations.edits.apply import undo_edit
from roomtone.operations.edits.assignments import AssignSpan, RejectPlace
from roomtone.operations.edits.statements import describe_span
from roomtone.operations.review import (
    DEFAULT_QUESTION_COUNT,
    Question,
    list_atypical_questions,
    list_questions,
)
from roomtone.pipeline.reader import open_reader
from roomtone.storage.timelines import Span
from roomtone_device.errors import RoomtoneError
lazy from roomtone.export.playback import play_sample

_FIELD_NAMES = "start end seconds source place_id suggested alternatives confidence"


@click.command("review")
@click.option(
    "-n",
    "count",
    type=click.IntRange(1, 100),
    default=DEFAULT_QUESTION_COUNT,
    help=f"How many questions. [default: {DEFAULT_QUESTION_COUNT}]",
)
@click.option(
    "--stated",
    "are_stated",
    is_flag=True,
    help="Ask instead about stated visits that do not sound like the rest of their place.",
)
@add_output_options
def review_places(count: int, are_stated: bool, output_format: str | None) -> None:
    """Answer a few questions about recent places, with one key each.

    With --json or --csv, or without a terminal, the questions are only listed.
    """
    context = get_context()
    find_questions = list_atypical_questions if are_stated else list_questions
    if output_format or not sys.stdin.isatty():
        with open_reader(context.data_directory) as db:
            rows = [question.to_dict(context.timezone) for question in find_questions(db, count)]
        print_rows(
            rows,
            output_format,
            format_row=_format_question,
            empty_message="Nothing to review.",
            field_names=_FIELD_NAMES.split(),
        )
        return
    skipped: set[Span] = set()
    answered: list[Span] = []
    while len(answered) + len(skipped) < count:
        # Each answer changes what is uncertain, so the next question is chosen afresh.
        with open_reader(context.data_directory) as db:
            questions = find_questions(db, len(skipped) + len(answered) + 1)
        question = next((q for q in questions if q.span not in {*skipped, *answered}), None)
        if question is None:
            click.echo("Nothing more to review.")
            return
        match _ask_question(context, question, can_undo=bool(answered)):
            case "q":
                return
            case "s":
                skipped.add(question.span)
            case "u":
                click.echo(sanitize_text(f"Undone: {undo_edit(context).description}"))
                answered.pop()
            case _:
                answered.append(question.span)


def _ask_question(context: AppContext, question: Question, *, can_undo: bool) -> str:
    """Apply the user's answer, if it is one. Return the key that was pressed."""
    places = {str(number): name for number, name in enumerate(question.alternatives, 1)}
    actions = {"y": "yes", "n": "no"} if question.suggested else {}
    actions |= places | {"e": "elsewhere", "l": "listen", "s": "skip"}
    actions |= ({"u": "undo"} if can_undo else {}) | {"q": "quit"}
    verb = "was stated to be" if question.confidence == 1 else "sounds like"
    guess = f"{verb} {question.suggested or 'somewhere new. Where was it'}"
    guess += "." if question.suggested else "?"
    click.echo(sanitize_text(f"{describe_span(question.span, context.timezone)} {guess}"))
    click.echo(sanitize_text("  ".join(f"[{key}] {action}" for key, action in actions.items())))
    while True:
        key = click.getchar().lower()
        try:
            if key in actions and key in "squ":
                return key
            if key == "l":
                play_sample(context.data_directory, question.span)
            elif key == "n" and question.suggested_id:
                apply_and_print(RejectPlace(question.span, question.suggested_id))
                return key
            elif key in actions:
                place = question.suggested if key == "y" else places.get(key)
                apply_and_print(AssignSpan(question.span, place or click.prompt("Place")))
                return key
        except RoomtoneError as error:
            click.echo(sanitize_text(str(error)), err=True)


def _format_question(row: Row) -> Row:
    return {
        "from": format_iso_time(row["start"]),
        "until": format_iso_time(row["end"]),
        "length": format_duration(row["seconds"]),
        "stated" if row["confidence"] == 1 else "sounds like": row["suggested"] or "somewhere new",
        "or": ", ".join(row["alternatives"]),
        "source": row["source"],
    }
