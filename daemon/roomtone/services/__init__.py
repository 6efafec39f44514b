"""The long-running processes, and the supervisor that restarts them."""
