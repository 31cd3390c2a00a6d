"""Adds code to finished x86-64 ELF binaries, and reports what instrumented ones executed.

`inject.inject` and `instrument.instrument` both run the steps of `rewriter`; `profile.read_profile` and
`reports.FORMATS` turn the counts into something to read.
"""
