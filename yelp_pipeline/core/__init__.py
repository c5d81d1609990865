"""Plumbing that every other package stands on. Nothing here knows about restaurants."""
