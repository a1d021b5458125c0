"""Casework: marks, searches, decisions and their log, kept apart from the references."""
