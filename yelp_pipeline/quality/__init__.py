"""What a review is worth to its readers."""
