"""What the four registered models have in common."""
