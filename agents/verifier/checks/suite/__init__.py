"""Checks that the tests, and the settings that decide them, are as strong as they were."""
