"""Top-N lists: `recommenders` rank, `lists` applies the rules, and `lookup` reads a release."""
