"""Atlases, and the matching of a user's keys to their regions."""
