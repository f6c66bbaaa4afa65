"""Arranges encoded texts as a model takes them: cut, framed by a template, and padded."""
