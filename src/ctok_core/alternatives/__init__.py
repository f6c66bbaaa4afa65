"""The calls that go past the cache: token lists, n-best, sampling and explanations."""
