"""Translating the grammar files and `config.json` of cQube v5 into ordinary specs."""
