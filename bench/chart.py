"""Draws the summaries that `plait bench --markdown` writes as one SVG chart, with a panel for each."""

import argparse
import math
import sys
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

PANEL_WIDTH = 480
LABEL_WIDTH = 190
AXIS_WIDTH = 250
ROW_HEIGHT = 15
TOP = 62
# The axis is logarithmic, and ratios past its ends are drawn at them.
TICKS = (0.25, 0.5, 1, 2, 4, 8, 16)
AHEAD, BEHIND, INK, GRID = "#3b82c4", "#d9772b", "#222222", "#dddddd"


@dataclass(frozen=True)
class Race:
    name: str
    mean: float
    worst: float


@dataclass(frozen=True)
class Summary:
    title: str
    races: list[Race]


def read_summary(path: Path) -> Summary:
    """Races that had no peer are left out."""
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    table = [[cell.strip() for cell in line.split("|")[1:]] for line in lines if line.startswith("| ")]
    if not table or not {"race", "mean", "worst row"} <= set(table[0]):
        raise ValueError("it holds no summary of plait bench")
    rows = [dict(zip(table[0], cells, strict=False)) for cells in table[1:]]
    races = [
        Race(row["race"], float(row["mean"]), float(row["worst row"].partition(":")[0]))
        for row in rows
        if row["mean"] != "-"
    ]
    return Summary(lines[0].partition(" on ")[2].partition(", seed")[0], races)


def add(parent: ElementTree.Element, tag: str, text: str = "", **attributes: object) -> ElementTree.Element:
    named = {key.replace("_", "-"): str(value) for key, value in attributes.items()}
    element = ElementTree.SubElement(parent, tag, named)
    element.text = text
    return element


def place_of(ratio: float) -> int:
    shown = min(max(ratio, TICKS[0]), TICKS[-1])
    return LABEL_WIDTH + round(AXIS_WIDTH * math.log(shown / TICKS[0], TICKS[-1] / TICKS[0]))


def draw_panel(panel: ElementTree.Element, summary: Summary) -> None:
    bottom = TOP + ROW_HEIGHT * len(summary.races)
    add(panel, "text", summary.title, x=PANEL_WIDTH // 2, y=38, text_anchor="middle", font_weight="bold")
    for tick in TICKS:
        x = place_of(tick)
        add(panel, "path", d=f"M{x} {TOP - 4}V{bottom}", stroke=INK if tick == 1 else GRID)
        add(panel, "text", f"{tick:g}", x=x, y=TOP - 8, text_anchor="middle")
    for number, race in enumerate(summary.races):
        y = TOP + ROW_HEIGHT * number + ROW_HEIGHT // 2
        colour = AHEAD if race.mean >= 1 else BEHIND
        add(panel, "text", race.name, x=LABEL_WIDTH - 8, y=y + 4, text_anchor="end")
        add(panel, "path", d=f"M{place_of(1)} {y}H{place_of(race.mean)}", stroke=colour, stroke_width=9)
        add(panel, "circle", cx=place_of(race.worst), cy=y, r=2.5, fill="white", stroke=INK)


def draw(summaries: list[Summary]) -> ElementTree.ElementTree:
    width = PANEL_WIDTH * len(summaries)
    height = TOP + ROW_HEIGHT * (max(len(summary.races) for summary in summaries) + 1)
    svg = ElementTree.Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {width} {height}")
    add(svg, "rect", width=width, height=height, fill="white")
    page = add(svg, "g", font_family="sans-serif", font_size=11, fill=INK)
    caption = "The best peer's time over Plait's. A bar is the mean, and a dot the worst row."
    add(page, "text", caption, x=width // 2, y=16, text_anchor="middle")
    for number, summary in enumerate(summaries):
        draw_panel(add(page, "g", transform=f"translate({PANEL_WIDTH * number})"), summary)
    ElementTree.indent(svg, space="")
    return ElementTree.ElementTree(svg)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("summary", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, required=True, help="the SVG file to write")
    arguments = parser.parse_args()
    summaries = []
    for path in arguments.summary:
        try:
            summaries.append(read_summary(path))
        except (OSError, ValueError) as error:
            sys.exit(f"{parser.prog}: cannot read {path}: {error}")
    try:
        draw(summaries).write(arguments.out, encoding="utf-8")
    except OSError as error:
        sys.exit(f"{parser.prog}: {error}")


if __name__ == "__main__":
    main()
