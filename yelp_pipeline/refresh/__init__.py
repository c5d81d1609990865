"""Running the graph: planning a refresh, its steps, publishing, and operating releases."""
