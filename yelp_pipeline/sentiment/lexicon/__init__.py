"""The words that name dishes and aspects. A sentiment model learns them, and carries them."""
