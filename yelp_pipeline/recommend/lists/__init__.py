"""The rules of a list: who gets one, chains and variety, blocks, filling up, and reasons."""
