"""The limit on a wait for a condition. It only ends a failing test, and delays no passing one."""

import os

TIMEOUT_SCALE = float(os.environ.get("TEST_TIMEOUT_SCALE", 1))
TIMEOUT_SECONDS = 120 * TIMEOUT_SCALE
