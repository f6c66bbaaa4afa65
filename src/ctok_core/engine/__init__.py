"""The driver that serves every model: cutting, caching and threads."""
