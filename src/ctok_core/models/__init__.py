"""The algorithms that turn words into tokens."""
