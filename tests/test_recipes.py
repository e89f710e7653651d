"""The code in docs/recipes.md runs, prints what the page says, and draws labelled pictures."""

import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
SCRIPT = runpy.run_path(str(ROOT / "docs" / "draw_pictures.py"))
RECIPES = SCRIPT["read_recipes"]()


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe.picture.stem)
def test_recipe(recipe, request, capsys, monkeypatch):
    cars = None
    if SCRIPT["CARS"] in recipe.code:
        cars = request.getfixturevalue("shared") / "real" / SCRIPT["CARS"]
    monkeypatch.chdir(ROOT)
    figure = recipe.run(cars)
    figure.canvas.draw()
    assert capsys.readouterr().out == recipe.output
    assert figure.axes
    assert all(ax.lines and ax.get_xlabel() and ax.get_ylabel() for ax in figure.axes)


def test_each_picture_has_its_recipe():
    assert {recipe.picture for recipe in RECIPES} == set((ROOT / "docs" / "images").glob("*.png"))
