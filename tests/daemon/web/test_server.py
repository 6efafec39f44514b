import socket
import subprocess
from contextlib import ExitStack
from urllib.parse import urlsplit

from tests.support.commands import start_roomtone
from tests.support.timeouts import TIMEOUT_SECONDS


def test_exit_with_queued_requests_prints_nothing():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with start_roomtone("serve", "--port", 0, **pipes) as process, ExitStack() as stack:
        url = urlsplit(process.stdout.readline().split()[-1])
        # Pipelined requests on more connections than the server has threads keep its queue filled.
        requests = f"GET /places HTTP/1.1\r\nHost: {url.netloc}\r\n\r\n".encode() * 100
        for _ in range(20):
            connection = socket.create_connection((url.hostname, url.port), TIMEOUT_SECONDS)
            stack.enter_context(connection).sendall(requests)
        assert connection.recv(12) == b"HTTP/1.1 200"
        process.terminate()
        assert process.communicate(timeout=TIMEOUT_SECONDS) == ("", "")
        assert process.returncode == 0
