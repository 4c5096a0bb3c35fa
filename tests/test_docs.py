"""The manual names every public name and recipe key, and its links lead somewhere."""

import re
import runpy
from pathlib import Path

import pytest
from pydantic import BaseModel

import nmtsmt
from nmtsmt.nmt.huggingface.settings import FineTuningSettings
from nmtsmt.recipes.loading import load_recipe
from nmtsmt.recipes.parts.llm import Llm
from nmtsmt.recipes.parts.outside import Outside
from nmtsmt.recipes.parts.plugins import Plugin
from nmtsmt.recipes.parts.pretrained import Pretrained
from nmtsmt.recipes.schema import Recipe

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("name", nmtsmt.__all__)
def test_a_public_name_exists_and_is_documented(name):
    assert getattr(nmtsmt, name).__doc__
    assert re.search(rf"\b{name}\b", (ROOT / "docs/api.md").read_text())


def test_the_command_reference_is_current():
    page = runpy.run_path(str(ROOT / "tools/command_reference.py"))["page"]
    assert (ROOT / "docs/commands.md").read_text() == "\n".join(page()) + "\n"


def keys(group, prefix=""):
    for name, field in group.model_fields.items():
        if isinstance(field.default, BaseModel):
            yield from keys(type(field.default), f"{prefix}{name}.")
        else:
            yield prefix + name


def test_each_recipe_key_stands_once_in_the_manual():
    pages = (ROOT / f"docs/{page}.md" for page in ("recipes", "usmt"))
    tables = "".join(page.read_text().partition("## Keys")[2] for page in pages)
    assert sorted(re.findall(r"^\| `([\w.]+)` \|", tables, re.MULTILINE)) == sorted(keys(Recipe))


@pytest.mark.parametrize(
    ("page", "group"),
    [
        ("outside", Outside),
        ("llm", Llm),
        ("extending", Plugin),
        ("pretrained", Pretrained),
        ("pretrained", FineTuningSettings),
    ],
)
def test_the_keys_of_brought_systems_are_documented(page, group):
    text = (ROOT / f"docs/{page}.md").read_text()
    assert [key for key in keys(group) if f"| `{key}` |" not in text] == []


@pytest.mark.parametrize("page", ["guide", "llm", "outside", "pretrained"])
def test_a_pages_recipe_is_valid(page, tmp_path):
    text = (ROOT / f"docs/{page}.md").read_text()
    (tmp_path / "recipe").write_text(re.search(r"(?ms)^base: .*?(?=^END|^```)", text)[0])
    recipe = load_recipe(tmp_path / "recipe")
    assert recipe.pretrained or recipe.outside or recipe.llm


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
