"""The chart of every loop's speed over its peer's, as SVG."""

import math
from collections.abc import Mapping
from html import escape

WIDTH, ROW, TOP, LEFT, RIGHT = 760, 17, 66, 190, 50
INK, FAINT, FASTER, SLOWER = "#1f2328", "#d8dee4", "#1a7f72", "#c2571a"


def text(x: float, y: float, words: str, anchor: str = "start", more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"{more}>{escape(words)}</text>'


def draw(title: str, note: str, speeds: Mapping[str, float]) -> str:
    """Bars go out from 1 on a scale of logarithms, the fastest first."""
    least, most = (math.floor(math.log2(min(*speeds.values(), 0.5))), math.log2(max(*speeds.values(), 2)))
    bottom = TOP + ROW * len(speeds)

    def at(speed: float) -> float:
        return LEFT + (math.log2(speed) - least) / (most - least) * (WIDTH - LEFT - RIGHT)

    parts = [text(16, 24, title, more=' font-size="15" font-weight="600"'), text(16, 42, note)]
    for speed in (2.0**power for power in range(least, math.floor(most) + 1)):
        parts.append(f'<path d="M{at(speed):.1f} {TOP - 6}V{bottom}" stroke="{INK if speed == 1 else FAINT}"/>')
        parts.append(text(at(speed), bottom + 16, f"{speed:g}\N{MULTIPLICATION SIGN}", "middle"))
    for row, (name, speed) in enumerate(sorted(speeds.items(), key=lambda each: -each[1])):
        (start, end), y = sorted([at(1), at(speed)]), TOP + ROW * row
        colour = FASTER if speed >= 1 else SLOWER
        parts.append(f'<rect x="{start:.1f}" y="{y}" width="{end - start:.1f}" height="{ROW - 5}" fill="{colour}"/>')
        parts += [text(LEFT - 8, y + 10, name, "end"), text(end + 5, y + 10, f"{speed:.{1 if speed >= 2 else 2}f}")]
    size = f'width="{WIDTH}" height="{bottom + 30}"'
    style = f'font-family="sans-serif" font-size="12" fill="{INK}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} role="img" {style}><title>{escape(title)}</title>'
    return "\n".join([head, f'<rect {size} rx="6" fill="white"/>', *parts, "</svg>\n"])
