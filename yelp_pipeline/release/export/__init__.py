"""Copying the live release to PostgreSQL, a folder or an object store."""
