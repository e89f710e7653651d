"""Redraw docs/images by running the recipes. From the top of the checkout:

python docs/draw_pictures.py path/to/imports-85.data
"""

import re
import sys
from pathlib import Path
from typing import NamedTuple

import matplotlib.pyplot as plt
from matplotlib.figure import Figure
from PIL import Image

DOCS = Path(__file__).resolve().parent
CARS = "imports-85.data"


class Recipe(NamedTuple):
    code: str
    output: str
    picture: Path

    def run(self, cars: Path | None) -> Figure:
        with plt.rc_context():
            exec(self.code.replace(f'"{CARS}"', repr(str(cars))), {})
        return plt.gcf()


def read_recipes() -> list[Recipe]:
    """One for each section that has code. The code above the first section comes before each."""
    introduction, *sections = (DOCS / "recipes.md").read_text("utf-8").split("\n## ")
    return [
        Recipe(
            _blocks("python", introduction + section),
            _blocks("text", section),
            DOCS / re.findall(r"\((images/.+?)\)", section)[0],
        )
        for section in sections
        if _blocks("python", section)
    ]


def _blocks(language: str, text: str) -> str:
    return "".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))


def redraw(cars: Path) -> None:
    for recipe in read_recipes():
        recipe.run(cars).savefig(recipe.picture, dpi=90)
        # A palette takes a third of the room.
        Image.open(recipe.picture).convert("RGB").quantize(method=Image.Quantize.FASTOCTREE).save(
            recipe.picture, optimize=True
        )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    redraw(Path(sys.argv[1]))
