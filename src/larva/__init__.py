"""Larva: a native toolchain for Antril, Brainfuck and compilers written in Python."""

__version__ = "0.1.0"
