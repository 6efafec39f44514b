"""Launches the system's Chromium with background networking disabled."""

_CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def launch_chromium(playwright, executable_path):
    return playwright.chromium.launch(executable_path=executable_path, args=_CHROMIUM_FLAGS)
