"""How long each phase of a build took, and which one was running when it failed."""

from __future__ import annotations

from time import perf_counter

_NOTABLE_PARTS = ("region check",)


class Timings:
    """`with timings(name):` times a phase; a phase inside another is one of its parts."""

    __slots__ = ("_open", "_started", "failed_in", "seconds")

    def __init__(self) -> None:
        self.seconds: dict[tuple[str, ...], float] = {}
        self.failed_in: tuple[str, ...] = ()
        self._open: list[tuple[tuple[str, ...], float]] = []
        self._started = perf_counter()

    def __call__(self, name: str) -> Timings:
        path = (*self._open[-1][0], name) if self._open else (name,)
        self.seconds.setdefault(path, 0.0)
        self._open.append((path, perf_counter()))
        return self

    def __enter__(self) -> None:
        self.failed_in = ()

    def __exit__(self, kind: type[BaseException] | None, *rest: object) -> None:
        path, started = self._open.pop()
        self.seconds[path] += perf_counter() - started
        if kind and not self.failed_in:
            self.failed_in = path

    def table(self, with_parts: bool) -> str:
        order = {path: number for number, path in enumerate(self.seconds)}
        paths = sorted(self.seconds, key=lambda path: [order[path[: end + 1]] for end in range(len(path))])
        rows = [
            ("  " * (len(path) - 1) + path[-1], self.seconds[path])
            for path in paths
            if with_parts or len(path) == 1 or path[-1] in _NOTABLE_PARTS
        ]
        rows.append(("total", perf_counter() - self._started))
        width = max(len(name) for name, _ in rows)
        return "".join(f"{name:<{width}} {seconds * 1000:9.1f} ms\n" for name, seconds in rows)
