"""Topics, clusters and embeddings of restaurants, and similarity search."""
