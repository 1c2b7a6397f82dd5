"""doc_blocks.py ROOT FOLDER: writes each C++ block of the README and the docs as a source file.

A block with a `main` stands as it is. The others get the two includes that docs/api.md names.
"""

import re
import sys
from pathlib import Path

root, folder = map(Path, sys.argv[1:])
folder.mkdir()
for page in [root / "README.md", *root.glob("docs/**/*.md"), *root.glob("examples/**/*.md")]:
    for number, block in enumerate(
        re.findall(r"```(?:cpp|c\+\+)\n(.*?)```", page.read_text(), re.S)
    ):
        whole = "int main(" in block
        includes = "" if whole else "#include <bndbm/bndbm.h>\n#include <torch/torch.h>\n"
        name = f"{'program' if whole else 'part'}_{page.parent.name}_{page.stem}_{number}.cpp"
        (folder / name).write_text(includes + block)
