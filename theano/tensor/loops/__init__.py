"""The ops that run as one generated loop."""
