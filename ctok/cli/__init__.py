"""The `ctok` command."""
