"""Draws run times as an SVG bar chart."""

COLOURS = ["#d9480f", "#495057", "#1c7ed6", "#9c6ade"]
LONGEST = 6  # bars stop at this multiple of Larva's time
COLUMNS, COLUMN_WIDTH, LABEL_WIDTH, UNIT, BAR, GAP, TOP = 2, 430, 100, 48, 9, 10, 56


def text(x, y, content, size=12, anchor="start"):
    return f'<text x="{x:.0f}" y="{y:.0f}" font-size="{size}" text-anchor="{anchor}">{content}</text>'


def bar(x, y, width, colour):
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="{BAR - 1}" fill="{colour}"/>'


def relative_times(results):
    """`results` has, for each program, each contender's measurement; the first contender is the unit."""
    names = list(next(iter(results.values())))
    group, rows = len(names) * BAR + GAP, -(-len(results) // COLUMNS)
    shapes = [text(12, 22, f"Run time as a multiple of {names[0]}'s (shorter is faster; bars stop at {LONGEST})", 15)]
    for index, (name, colour) in enumerate(zip(names, COLOURS, strict=False)):
        shapes += [bar(12 + 80 * index, 34, 14, colour), text(30 + 80 * index, 42, name)]
    for position, (program, measured) in enumerate(results.items()):
        left, top = LABEL_WIDTH + position // rows * COLUMN_WIDTH, TOP + position % rows * group
        shapes.append(text(left - 6, top + group / 2, program, anchor="end"))
        for index, (name, colour) in enumerate(zip(names, COLOURS, strict=False)):
            ratio = measured[name].seconds / measured[names[0]].seconds
            width, y = min(ratio, LONGEST) * UNIT, top + index * BAR
            shapes += [bar(left, y, width, colour), text(left + width + 3, y + BAR - 2, f"{ratio:.1f}", 8)]
    size = f'width="{COLUMNS * COLUMN_WIDTH + 10}" height="{TOP + rows * group}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">'
    return "\n".join([head, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"])
