"""pages.py FOLDER: gathers the Markdown there, and adds the contents and the references' pages."""

import re
import shutil
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
# Up to the end of its class, or to an option, whose macro makes it public again.
PRIVATE_PART = r"(?s)\n private:\n.*?(?=\n};|\n\n  ///[^;]*TORCH_ARG)"
# Sphinx cannot parse a string that is written in pieces.
SEAM_OF_A_STRING = r'"\n +"'

PYTHON = {
    "Boltzmann machines": "Model DBM Classifier ConvDBM load pictures_in PRETRAINED Error",
    "scikit-learn": "DBMTransformer DBMClassifier DBMImputer",
    "Directed models": "_directed.Directed SBN GaussianNetwork BayesianNetwork Variable",
    "Options": "ReadOptions DBMOptions ConvOptions TrainOptions DBMTrainOptions "
    "DirectedTrainOptions FinetuneOptions",
    "Reports": "Verdict FinetuneResult Progress",
}


def heading(title: str, line: str = "=") -> str:
    return f"{title}\n{line * len(title)}\n\n"


def python_entry(name: str) -> str:
    if name.isupper() and name not in ("DBM", "SBN"):
        return f".. autodata:: bndbm.{name}\n   :no-value:\n\n"
    if name.islower():
        return f".. autofunction:: bndbm.{name}\n\n"
    signature = "()" if name.endswith("Options") or name in PYTHON["Reports"].split() else ""
    return (
        f".. autoclass:: bndbm.{name}{signature}\n   :members:\n   :show-inheritance:\n"
        "   :exclude-members: extra_repr, train, set_score_request\n\n"
    )


def write_reference(folder: Path, language: str, pages: dict[str, str], lead: str) -> None:
    folder.mkdir(parents=True)
    names = [re.sub(r"\W+", "-", title.lower()) for title in pages]
    for name, (title, body) in zip(names, pages.items(), strict=True):
        (folder / f"{name}.rst").write_text(heading(title) + body)
    listed = "".join(f"   {name}\n" for name in names)
    contents = f".. toctree::\n   :maxdepth: 1\n\n{listed}"
    (folder / "index.rst").write_text(f"{heading(f'{language} reference')}{lead}\n\n{contents}")


def cpp_pages(copies: Path) -> dict[str, str]:
    """Breathe finds a header by its bare name, so Doxygen gets copies whose names all differ."""
    copies.mkdir()
    pages = {}
    for header in sorted(ROOT.glob("include/bndbm/**/*.h")):
        if header.name not in ("bndbm.h", "export.h"):
            title = str(header.relative_to(ROOT / "include/bndbm"))
            name = title.replace("/", "-")
            text = header.read_text()
            (copies / name).write_text(re.sub(f"{PRIVATE_PART}|{SEAM_OF_A_STRING}", "", text))
            lead = " ".join(re.findall(r"^// (.*)", text.partition("#pragma")[0], re.M))
            pages[title] = f"{lead.replace('`', '``')}\n\n.. doxygenfile:: {name}\n"
    return pages


def contents(readme: str) -> str:
    """Each table under the README's last heading is a part of the sidebar."""
    parts = re.split(r"^\| ([A-Z][^|]+) \| topic \|$", readme, flags=re.M)[1:]
    listed = {
        title: re.findall(r"^\| \[[^]]+\]\(([^)]+)\.md\)", table, re.M)
        for title, table in zip(parts[::2], parts[1::2], strict=True)
    }
    listed["From the source"] = ["reference/python/index", "reference/cpp/index"]
    return "".join(
        f"\n```{{toctree}}\n:hidden:\n:caption: {title}\n\n" + "\n".join(pages) + "\n```\n"
        for title, pages in listed.items()
    )


def main() -> None:
    site = Path(sys.argv[1])
    for folder in "docs", "examples":
        shutil.copytree(ROOT / folder, site / folder)
    shutil.copy(ROOT / "LICENSE", site)
    readme = (ROOT / "README.md").read_text()
    (site / "index.md").write_text(readme + contents(readme))
    python = {
        title: ".. currentmodule:: bndbm\n\n" + "".join(map(python_entry, names.split()))
        for title, names in PYTHON.items()
    }
    write_reference(site / "reference/python", "Python", python, "These come from the docstrings.")
    lead = (
        "Each page is a header of ``bndbm/``. A field of options stands for its setter and getter."
    )
    write_reference(site / "reference/cpp", "C++", cpp_pages(site / "headers"), lead)


if __name__ == "__main__":
    main()
