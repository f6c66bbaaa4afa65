"""Fast, exact tokenization."""
