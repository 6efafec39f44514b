"""Example requests for the access tests."""

from tests.support.sample_diary import TONE_START

TOKEN = "sixteen letters or more"
TONE_QUERY = {"timeline": "source:microphone", "start": TONE_START, "end": TONE_START + 5}
_EXAMPLE_ARGUMENTS = {"date_text": "today", "key": "run", "suffix": "csv"}


def iter_protected_routes(app):
    """Yield (method, path) for each route of `app` that requires authentication."""
    for rule in app.url_map.iter_rules():
        if rule.endpoint not in ("static", "authentication.sign_in"):
            arguments = {name: _EXAMPLE_ARGUMENTS[name] for name in rule.arguments}
            method = "POST" if "POST" in rule.methods else "GET"
            yield method, app.url_map.bind("").build(rule.endpoint, arguments)
