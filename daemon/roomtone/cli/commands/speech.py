"""The commands for conversations, and for places that keep no audio."""

from math import isfinite

import click

from roomtone.cli import columns
from roomtone.cli.completion import complete_place
from roomtone.cli.context import get_context
from roomtone.cli.filters import FilterOptions, add_filter_options, add_time_and_source_options
from roomtone.cli.options import limit_option
from roomtone.cli.output import add_output_options, print_records, show_progress
from roomtone.common.times import format_iso
from roomtone.pipeline.reader import open_reader
from roomtone.storage.conversations import iter_conversations
from roomtone.storage.place_audio import list_places_without_audio
from roomtone.storage.places import resolve_place_id
from roomtone.storage.queries import list_episodes
from roomtone.storage.records import Conversation
lazy from roomtone.operations.edits.apply import apply_edit
lazy from roomtone.operations.edits.place_audio import SetPlaceAudio
lazy from roomtone.operations.speech_measurement import measure_speech

_MAX_CHECKED_EPISODES = 1000


@click.command("conversations")
@limit_option
@add_filter_options
@add_output_options
def print_conversations(
    limit: int | None, filters: FilterOptions, output_format: str | None
) -> None:
    """List the spans in which the wearer or a companion speaks."""
    context = get_context()
    with open_reader(context.data_directory) as db:
        query_filter = filters.resolve(db)
        episodes = list_episodes(db, query_filter, limit=_MAX_CHECKED_EPISODES)
        empty_message = "No conversations."
        if not episodes and not filters.places and isfinite(filters.end - filters.start):
            # A weekday means the latest one, which may not be the one that the user intends.
            start, end = (
                format_iso(time, context.timezone) for time in (filters.start, filters.end)
            )
            period = f"{columns.format_iso_time(start)} to {columns.format_iso_time(end)}"
            empty_message = f"No conversations: nothing was recorded from {period}."
        conversations = iter_conversations(db, query_filter, limit=limit)
        print_records(
            Conversation,
            conversations,
            output_format,
            columns.format_conversation_row,
            empty_message,
        )
    if any(episode.speech_seconds is None for episode in episodes):
        click.echo(
            "Speech is not measured for some of this time. "
            "`roomtone measure-speech` reads its audio again.",
            err=True,
        )


@click.command("measure-speech")
@add_time_and_source_options
def measure_stored_speech(filters: FilterOptions) -> None:
    """Read older recordings again, for their conversations and fingerprints.

    With fingerprints, places are told apart better, so their unstated visits may be regrouped.
    """
    context = get_context()
    with open_reader(context.data_directory) as db:
        query_filter = filters.resolve(db)
    with show_progress("Measuring") as report_progress:
        result = measure_speech(context, query_filter, report_progress)
    click.echo(result.describe())


@click.command("place-audio")
@click.argument("place", required=False, shell_complete=complete_place)
@click.argument("setting", required=False, type=click.Choice(["on", "off"], case_sensitive=False))
@click.option("--yes", "-y", "is_confirmed", is_flag=True, help="Do not ask for confirmation.")
def set_place_audio(place: str | None, setting: str | None, is_confirmed: bool) -> None:
    """Set whether a place keeps audio, or list the places that keep none.

    With off, the microphone's stored audio of past visits is permanently deleted, and that of
    future visits as soon as the place is recognised. Frames and uploads are kept.
    """
    context = get_context()
    if place is not None:
        if setting is None:
            raise click.UsageError(f"Give on or off after the place {place!r}.")
        with open_reader(context.data_directory) as db:
            place_id = resolve_place_id(db, place)
        if setting == "off" and not is_confirmed:
            click.confirm(f"Permanently delete the stored audio of {place}?", abort=True)
        apply_edit(context, SetPlaceAudio(place_id, keeps_audio=setting == "on"))
    with open_reader(context.data_directory) as db:
        labels = ", ".join(list_places_without_audio(db).values())
    click.echo(f"No audio is kept at: {labels}." if labels else "Every place keeps audio.")
