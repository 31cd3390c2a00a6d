"""Back ends: each turns expanded IR into object bytes."""
