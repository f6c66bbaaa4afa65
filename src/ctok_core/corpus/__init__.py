"""Texts from files and Arrow arrays, and ids for corpus files."""
