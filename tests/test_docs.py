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
PAGES = sorted(ROOT.glob("docs/*.md"))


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
        ("outside", Llm),
        ("api", Plugin),
        ("recipes", Pretrained),
        ("recipes", FineTuningSettings),
    ],
)
def test_the_keys_of_brought_systems_are_documented(page, group):
    text = (ROOT / f"docs/{page}.md").read_text()
    assert [key for key in keys(group) if f"| `{key}` |" not in text] == []


@pytest.mark.parametrize("page", ["tutorial", "parallel-text", "outside", "recipes"])
def test_a_pages_recipes_are_valid(page, tmp_path):
    recipes = re.findall(r"(?ms)^base: .*?(?=^END|^```)", (ROOT / f"docs/{page}.md").read_text())
    assert recipes
    for text in recipes:
        (tmp_path / "recipe").write_text(text)
        load_recipe(tmp_path / "recipe")


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    """What GitHub makes of the headings."""
    headings = re.findall(r"(?m)^#+ (.+)", prose(page))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def links(text):
    return re.findall(r"\]\((?!https?:)([^)]+)\)", text)


def leads_somewhere(link, page):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchors(target).count(anchor) == 1)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", ROOT / "CHANGELOG.md", *PAGES], ids=lambda p: p.name
)
def test_links_lead_to_files_and_headings(page):
    assert [link for link in links(prose(page)) if not leads_somewhere(link, page)] == []


def test_the_links_in_the_keys_descriptions_lead_there_too():
    sources = "".join(path.read_text() for path in ROOT.glob("nmtsmt/recipes/**/*.py"))
    found = [link for link in links(sources) if ".md" in link]
    assert found
    assert [link for link in found if not leads_somewhere(link, ROOT / "docs/recipes.md")] == []


def test_the_readme_lists_every_page():
    listed = {ROOT / link for link in links(prose(ROOT / "README.md"))}
    assert [page.name for page in PAGES if page not in listed] == []
