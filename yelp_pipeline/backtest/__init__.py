"""`evaluate`: recommenders and settings, trained as of past dates and scored on what followed."""
