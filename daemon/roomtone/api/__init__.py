"""The Python API, which `roomtone` exports. docs/python.md describes it."""
