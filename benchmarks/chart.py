"""How many times as fast afhttp is, as an SVG."""

import math
from html import escape

ROW, LEFT, WIDTH = 34, 400, 360


def _x(ratio):
    """From half as fast to 32 times, on a logarithmic scale."""
    return LEFT + WIDTH * (math.log2(min(max(ratio, 0.5), 32)) + 1) / 6


def chart(targets):
    rows = [target for target in targets if "as fast" in target["goal"]]
    height = ROW * len(rows) + 60
    parts = [
        f'<rect width="100%" height="100%" fill="#fff"/><text x="8" y="{height - 8}" fill="#555">Times as fast as the peer. A black mark is the target; an orange bar misses it.</text>'
    ]
    for tick in (1, 2, 4, 8, 16, 32):
        parts.append(
            f'<path d="M{_x(tick):.0f} 22V{height - 28}" stroke="#ddd"/><text x="{_x(tick):.0f}" y="15" text-anchor="middle" fill="#555">{tick}x</text>'
        )
    for number, row in enumerate(rows):
        y, (start, end) = 28 + ROW * number, sorted((_x(1), _x(row["ratio"])))
        goal = float(row["goal"].split()[2].removesuffix("x"))
        parts += [
            f'<text x="8" y="{y + 10}">{escape(row["work"].rpartition(", ms")[0])}</text>',
            f'<text x="8" y="{y + 24}" fill="#555" font-size="11">{escape(row["ours"])} against {escape(row["peer"])}</text>',
            f'<rect x="{start:.0f}" y="{y + 3}" width="{end - start:.0f}" height="18" fill="{"#2f6fd0" if row["met"] else "#e08a1e"}"/>',
            f'<path d="M{_x(goal):.0f} {y}v24" stroke="#000" stroke-width="2"/>',
            f'<text x="{max(end, _x(goal)) + 6:.0f}" y="{y + 16}">{row["ratio"]:.1f}x</text>',
        ]
    size = f'width="{LEFT + WIDTH + 50}" height="{height}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">\n'
        + "\n".join(parts)
        + "\n</svg>\n"
    )
