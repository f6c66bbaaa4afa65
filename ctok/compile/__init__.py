"""Turns a spec into the tables and stages that the engine applies."""
