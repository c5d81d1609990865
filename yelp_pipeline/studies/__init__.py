"""Both papers' experiments, run on the pipeline's own data and models."""
