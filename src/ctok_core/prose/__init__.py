"""Scanners that find the few places in prose where a rule has something to decide."""
