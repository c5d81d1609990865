"""What each restaurant is like, and which others it resembles."""
