"""Releases, the immutable folders that consumers read: building them, and which one is live."""
