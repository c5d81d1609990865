"""Write, audit, publish: the immutable folders that consumers read."""
