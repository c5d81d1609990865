"""Measuring models on what happened later."""
