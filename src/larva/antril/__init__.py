"""The Antril front end."""
