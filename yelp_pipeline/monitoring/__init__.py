"""Knowing that all is well, and saying so when it is not."""
