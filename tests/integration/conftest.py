"""These tests need the extra `transformers-test`, and run with `pytest -m transformers`."""


def pytest_ignore_collect(collection_path, config):
    """Leave them out unless asked, since deselecting by marker would first import torch."""
    expression = config.getoption("markexpr")
    asked = "transformers" in expression and "not transformers" not in expression
    return True if collection_path.name.startswith("test_transformers") and not asked else None
