"""The web UI: server-rendered HTML, with scripts for playback, editing and polling."""
