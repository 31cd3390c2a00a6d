"""Builds: `build.py` asks the cache, `pipeline.py` does the work, and `outputs.py` writes the result."""
