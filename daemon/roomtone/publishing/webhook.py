"""POSTs events to a webhook from a background thread, with retries."""

import http.client
import logging
import queue
import threading
import time
from contextlib import closing
from urllib.parse import urlsplit

from roomtone.publishing import MAX_QUEUED_EVENTS
from roomtone.publishing.queued_event import QueuedEvent

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 10
_RETRY_DELAYS_SECONDS = 1, 5, 30, 0  # One for each attempt; the event is dropped after the last.


class WebhookClient:
    def __init__(self, url: str, token: str) -> None:
        self._url = urlsplit(url)
        self._headers = {"Content-Type": "application/json", "User-Agent": "roomtone"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
        self._queue: queue.Queue[QueuedEvent] = queue.Queue(MAX_QUEUED_EVENTS)
        threading.Thread(target=self._deliver_events, name="webhook", daemon=True).start()

    def enqueue_event(self, event: QueuedEvent) -> None:
        """Queue `event` without blocking, or drop it if the queue is full."""
        try:
            self._queue.put_nowait(event)
        except queue.Full:
            log.warning("The webhook queue holds %d events; dropping new ones.", MAX_QUEUED_EVENTS)

    def _deliver_events(self) -> None:
        while True:
            event = self._queue.get()
            for delay_seconds in _RETRY_DELAYS_SECONDS:
                if event.is_cancelled:
                    break
                # Only the host is logged, because a webhook's path often contains a secret.
                if (failure := self._send_request(event.encode())) is None:
                    log.debug("Delivered an event to the webhook at %s.", self._url.hostname)
                    break
                log.warning("The webhook at %s failed: %s.", self._url.hostname, failure)
                time.sleep(delay_seconds)

    def _send_request(self, body: bytes) -> str | None:
        """POST `body`, and return a description of the failure, or None for a 2xx response.

        http.client follows no redirects, so the token and the event reach no other host.
        """
        url = self._url
        connection_class = (
            http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        )
        try:
            with closing(connection_class(url.netloc, timeout=_TIMEOUT_SECONDS)) as connection:
                target = url._replace(scheme="", netloc="", fragment="").geturl() or "/"
                connection.request("POST", target, body, self._headers)
                status = connection.getresponse().status
        except OSError as error:
            return str(error)
        except (http.client.HTTPException, ValueError) as error:
            return type(error).__name__
        return None if 200 <= status < 300 else f"status {status}"
