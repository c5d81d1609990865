"""Interfaces and helpers that the registered models share."""
