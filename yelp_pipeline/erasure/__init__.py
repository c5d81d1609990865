"""Physically erasing forgotten users from each kind of file in a home."""
