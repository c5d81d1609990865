"""MLflow: the runs, the registered versions, and the gate that decides between them."""
