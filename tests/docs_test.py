"""Checks the docs' links and flags, and that their Python and CMake come from files that run."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")]
SOURCES = [*ROOT.glob("examples/*.*"), *ROOT.glob("tests/consumer/*"), *ROOT.glob("tests/*/*.py")]


def help_of(*command):
    return subprocess.run(
        [sys.argv[1], *command, "--help"], capture_output=True, text=True, check=True
    ).stdout


def flags_of(*command):
    text = help_of(*command)
    commands = re.findall(r"^  ([a-z]+) ", text.upper().partition("SUBCOMMANDS:")[2].lower(), re.M)
    flags = set(re.findall(r"--[a-z][a-z-]+", text))
    return flags.union(*(flags_of(*command, name) for name in commands if name != "bndbm"))


def squeezed(text):
    return "".join(text.split())


code = squeezed("".join(path.read_text() for path in SOURCES))
faults = []
for page in PAGES:
    text = page.read_text()
    # tests/python runs the Python of a page that imports the package.
    languages = "cmake" if "\nimport bndbm\n" in text else "python|cmake"
    for block in re.findall(rf"```(?:{languages})\n(.*?)```", text, re.S):
        faults += [
            f"{page.name}: {line}" for line in block.splitlines() if squeezed(line) not in code
        ]
    for link in re.findall(r"\]\((?!http)([^)#]+)", re.sub(r"(?s)```.*?```", "", text)):
        faults += [] if (page.parent / link).exists() else [f"{page.name}: no file {link}"]

documented = set(re.findall(r"--[a-z][a-z-]+", (ROOT / "docs/commands.md").read_text()))
faults += [f"commands.md: {flag}" for flag in flags_of() ^ documented]
sys.exit("\n".join(faults) or None)
