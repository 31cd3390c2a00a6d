"""Seeded, well-typed Antril programs, each with a twin in Python that says what it must print."""
