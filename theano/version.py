"""The release number."""

version = "2.0.0"
