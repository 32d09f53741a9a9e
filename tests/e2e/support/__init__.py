"""Helpers behind the fixtures in conftest.py."""
