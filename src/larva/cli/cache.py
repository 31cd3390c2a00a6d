"""larva cache"""

from __future__ import annotations

from larva.cli.options import Command
from larva.toolchain import cache

COMMAND = Command("cache", "[clear]", "Show the cache's folder and size, or clear it. LARVA_CACHE chooses the folder.")


def main(arguments: list[str]) -> int:
    words = COMMAND.parse(arguments).words
    if words not in ([], ["clear"]):
        raise COMMAND.error(f"expected `clear` or nothing, not `{' '.join(words)}`")
    sizes = [size for shard in cache.SHARDS for _, size, _ in cache.entries(shard)]
    amount = f"{len(sizes)} entries, {sum(sizes) / (1 << 20):.1f} MB"
    if words:
        cache.clear()
        print(f"{cache.root()}\nremoved {amount}")
    else:
        print(f"{cache.root()}\n{amount} of about {len(cache.SHARDS) * cache.SHARD_BYTES >> 20} MB at most")
    return 0
