"""Turns ids back into text."""
