"""What a review says of its restaurant."""
