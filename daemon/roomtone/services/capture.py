"""The capture service: computes frames from the microphone and spools them for sending."""

import logging
import os
import sys
from contextlib import nullcontext
from typing import NoReturn

from roomtone.common.context import AppContext
from roomtone.services.lifecycle import run_service
from roomtone.transport.client import open_sender
from roomtone_device.capture.errors import MicrophoneError
from roomtone_device.capture.gpio import open_led
from roomtone_device.capture.loop import CaptureLoop
from roomtone_device.capture.recorder import Recorder
from roomtone_device.protocol.messages import FrameMessage, Message
lazy from roomtone.services.button import handle_button

log = logging.getLogger(__name__)


def run_capture_service(context: AppContext) -> NoReturn:
    """Capture until SIGTERM, SIGINT or a microphone error, then exit the process."""
    config, data_directory = context.config, context.data_directory
    exit_code = 1
    with (
        run_service(data_directory, "capture") as service,
        open_sender(context, "capture") as sender,
    ):

        def send_message(message: Message) -> None:
            if isinstance(message, FrameMessage):
                log.debug("Sending the frame at %.0f s of %s.", message.offset, message.recording)
            try:
                sender.send([message], buffer_on_error=True)
            except OSError as error:
                log.error("Dropping frames: %s. Free some disk space.", error.strerror)

        paths = data_directory.capture_paths
        recorder = Recorder(config.microphone, paths, send_message)
        service.notify_ready()
        try:
            with (
                open_led(config.gpio.led_pin) as set_led,
                handle_button(context) if config.gpio.button_pin else nullcontext(),
            ):
                loop = CaptureLoop(config.microphone, paths, context.timezone, recorder, set_led)
                loop.run(service.stop_event, service.reset_watchdog)
            exit_code = 0
        except MicrophoneError as error:
            recorder.end_recording(error.cause, str(error))
            log.error("%s", error)
        except Exception:
            log.exception("Capture failed.")
    sys.stderr.flush()
    os._exit(exit_code)  # PortAudio's exit handler blocks indefinitely on a stalled device.
