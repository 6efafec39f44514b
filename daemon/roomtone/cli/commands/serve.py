"""The `serve` command, which runs the web UI."""

from dataclasses import replace

import click

from roomtone.cli.context import get_context
lazy from roomtone.web import server


@click.command("serve")
@click.option("--host", help="Bind address. A non-loopback address requires web.token.")
@click.option(
    "--port", type=click.IntRange(0, 65535), help="0 selects a free port. [default: 8737]"
)
@click.option("--open", "open_browser", is_flag=True, help="Open the web UI in a browser.")
def serve_web_ui(host: str | None, port: int | None, open_browser: bool) -> None:
    """Serve the web UI, to browse, play and edit the diary."""
    context = get_context()
    web = context.config.web
    web = replace(web, host=host or web.host, port=web.port if port is None else port)
    server.run_server(
        replace(context, config=replace(context.config, web=web)), open_browser=open_browser
    )
