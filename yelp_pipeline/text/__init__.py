"""Review text as token ids, made once and read by every model."""
