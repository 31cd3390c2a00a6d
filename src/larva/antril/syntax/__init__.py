"""Antril source text to syntax trees."""
