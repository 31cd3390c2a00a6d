"""A profile as one HTML page with no script and no outside file.

Each function's graph lists its blocks in address order, with jumps forward on the right and loops on the left. That
stays readable for an interpreter's main loop, where a layered drawing would not.
"""

from __future__ import annotations

import math
import posixpath
from html import escape

from larva.rewrite.profile import Profile, ProfiledBlock, ProfiledFunction

_MOST_BLOCKS = 120  # in one graph; the coldest are left out
_ROW, _BOX_HEIGHT, _BOX_WIDTH, _LANE = 36, 22, 620, 11

_STYLE = """
:root { color-scheme: light dark; --hot: #d9480f; --rule: #8884; --faint: #868e96 }
body { font: 15px/1.45 system-ui, sans-serif; max-width: 72rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem; margin: 0; overflow-wrap: anywhere } h2 { font-size: 1.1rem; margin-top: 2rem }
.row, summary { display: grid; grid-template-columns: 9rem 9rem 8rem 1fr; gap: 1rem; padding: .3rem .5rem;
  border-bottom: 1px solid var(--rule); font-variant-numeric: tabular-nums }
.row > :nth-child(-n+3), summary > :nth-child(-n+3) { text-align: right }
summary { cursor: pointer } summary:hover, details[open] > summary { background: #8882 }
.head, .place, .note { color: var(--faint) } .note { margin: .5rem } .warning { color: var(--hot) }
.share { background: linear-gradient(to right, #d9480f66 var(--share), transparent var(--share)) }
code { overflow-wrap: anywhere } .graph { max-height: 60vh; overflow: auto; padding: 1rem 0; text-align: center }
svg text { font: 12px ui-monospace, monospace; fill: currentColor; white-space: pre }
rect { fill: var(--hot); stroke: var(--faint) } rect.hot { stroke: var(--hot); stroke-width: 2.5 }
.edge { fill: none; stroke: var(--faint); marker-end: url(#cold) }
.edge.hot { stroke: var(--hot); stroke-width: 2.5; marker-end: url(#hot) } .edge:hover { stroke-width: 4 }
#cold { fill: var(--faint) } #hot { fill: var(--hot) }
"""
_MARKER = (
    '<marker id="{}" markerUnits="userSpaceOnUse" markerWidth="8" markerHeight="8" refX="7" refY="4" orient="auto">'
    '<path d="M0 0L8 4L0 8z"/></marker>'
)


def render_page(profile: Profile) -> str:
    functions = profile.hottest_functions()
    has_blocks = profile.mode != "calls"
    weights = [function.instructions if has_blocks else function.calls for function in functions]
    total = sum(weights) or 1
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
        """<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">""",
        f"<title>Profile of {escape(profile.binary)}</title><style>{_STYLE}</style>",
        f'<svg width="0" height="0">{_MARKER.format("hot")}{_MARKER.format("cold")}</svg>',
        f"<h1>Profile of {escape(profile.binary)}</h1><p>{escape(profile.summary())}.</p>",
    ]
    if not profile.is_exact:
        parts.append(f'<p class="warning">Warning: {Profile.INEXACT}.</p>')
    if has_blocks:
        parts.append(
            '<p class="place">Open a function to see the blocks that ran, darker where they ran more often. '
            "The thick line is the hot path: the likeliest way into, and on from, the busiest block.</p>"
        )
    titles = ("share", "instructions" * has_blocks, "calls", "function")
    parts.append(f'<div class="row head">{"".join(f"<span>{title}</span>" for title in titles)}</div>')
    for rank, (function, weight) in enumerate(zip(functions, weights, strict=True)):
        share = f"{weight / total:.1%}"
        place = f' <span class="place">{escape(function.file)}:{function.line}</span>' if function.line else ""
        cells = (
            f'<span class="share" style="--share:{share}">{share}</span><span>{f"{weight:,}" * has_blocks}</span>'
            f"<span>{function.calls:,}</span><span><code>{escape(function.name)}</code>{place}</span>"
        )
        if function.instructions:
            parts.append(f"<details{' open' * (rank == 0)}><summary>{cells}</summary>{_graph(function)}</details>")
        else:
            parts.append(f'<div class="row">{cells}</div>')
    if profile.uncounted:
        parts += ["<h2>Not counted</h2><ul>", *(f"<li>{escape(str(code))}" for code in profile.uncounted), "</ul>"]
    return "\n".join([*parts, "</html>\n"])


def hot_path(blocks: list[ProfiledBlock]) -> list[tuple[int, int]]:
    """The edges met by following the heaviest one backwards, and forwards, from the busiest block."""
    counts = {block.address: block.count for block in blocks}
    forwards: dict[int, list[tuple[int, int]]] = {}
    backwards: dict[int, list[tuple[int, int]]] = {}
    for block in blocks:
        for target, count in block.edges():
            if target in counts and count != 0:
                weight = count or min(block.count, counts[target])
                forwards.setdefault(block.address, []).append((weight, target))
                backwards.setdefault(target, []).append((weight, block.address))
    busiest = max(blocks, key=lambda block: block.count * block.instructions).address
    path = []
    for neighbours in (forwards, backwards):
        at, seen = busiest, set()
        while at not in seen and at in neighbours:
            seen.add(at)
            following = max(neighbours[at])[1]
            path.append((at, following) if neighbours is forwards else (following, at))
            at = following
    return path


def _graph(function: ProfiledFunction) -> str:
    ran = [block for block in function.blocks if block.count]
    path = set(hot_path(ran))
    on_path = {address for edge in path for address in edge}
    shown = sorted(ran, key=lambda block: (block.address not in on_path, -block.count))[:_MOST_BLOCKS]
    shown.sort(key=lambda block: block.address)
    rows = {block.address: row for row, block in enumerate(shown)}
    edges = [(rows[b.address], rows[to], count) for b in shown for to, count in b.edges() if to in rows and count != 0]

    shapes = []
    lanes: tuple[list[int], list[int]] = ([], [])  # left and right: a bit for each row that a lane passes
    for source, target, count in sorted(edges, key=lambda edge: abs(edge[0] - edge[1])):
        if target == source + 1:
            route = f"M{_BOX_WIDTH // 2} {source * _ROW + _BOX_HEIGHT}V{target * _ROW}"
        else:
            is_forward = target > source
            reach = _LANE * (2 + _take_lane(lanes[is_forward], min(source, target), max(source, target)))
            side, lane = (_BOX_WIDTH, _BOX_WIDTH + reach) if is_forward else (0, -reach)
            route = f"M{side} {source * _ROW + _BOX_HEIGHT - 5}H{lane}V{target * _ROW + 5}H{side}"
        is_hot = (shown[source].address, shown[target].address) in path
        title = "" if count is None else f"<title>{count:,} times</title>"
        shapes.append(f'<path class="edge{" hot" * is_hot}" d="{route}">{title}</path>')

    most = max(block.count for block in shown)
    for row, block in enumerate(shown):
        heat = 0.04 + 0.5 * math.sqrt(block.count / most)
        place = f"{posixpath.basename(block.file)[-20:]}:{block.line}" if block.line else ""
        ending = "" if block.ending == "plain" else block.ending
        label = f"{block.address:<#10x}{block.count:>14,} \u00d7 {block.instructions:<3} instr.  {ending:<15}{place}"
        shapes.append(
            f'<rect class="{"hot" * (block.address in on_path)}" y="{row * _ROW}" width="{_BOX_WIDTH}" '
            f'height="{_BOX_HEIGHT}" rx="4" fill-opacity="{heat:.2f}"/>'
            f'<text x="8" y="{row * _ROW + 15}">{escape(label)}</text>'
        )

    margin = _LANE * (2 + max(map(len, lanes)))
    width, height = _BOX_WIDTH + 2 * margin, len(shown) * _ROW - _ROW + _BOX_HEIGHT + 4
    note = f"{len(ran):,} of {len(function.blocks):,} blocks ran"
    if len(shown) < len(ran):
        note += f"; the {len(ran) - len(shown):,} coldest are not drawn"
    return (
        f'<p class="note">{note}.</p><div class="graph">'
        f'<svg width="{width}" height="{height}" viewBox="{-margin} -2 {width} {height}">{"".join(shapes)}</svg></div>'
    )


def _take_lane(lanes: list[int], first: int, last: int) -> int:
    """The innermost lane that is free between two rows."""
    span = (2 << last) - (1 << first)
    index = next((index for index, used in enumerate(lanes) if not used & span), len(lanes))
    if index == len(lanes):
        lanes.append(0)
    lanes[index] |= span
    return index
