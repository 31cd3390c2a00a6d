"""C layout and calling conventions."""
