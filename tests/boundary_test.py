"""Checks that the program sees only public headers, and that the library exports only those."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def own_includes(path):
    found = re.findall(r'#\s*include\s*(?:"([^"]+)"|<((?:src|torch_ops)/[^>]+)>)', path.read_text())
    return [quoted or angled for quoted, angled in found]


headers = list(ROOT.glob("include/**/*.h"))
faults = [f"{path.name} includes {name}" for path in headers for name in own_includes(path)]
faults += [
    f"{path.name} includes {name}"
    for path in ROOT.glob("src/cli/**/*.*")
    for name in own_includes(path)
    if not name.startswith("src/cli/") or ".." in name
]

public = set(re.findall(r"\w+", "".join(path.read_text() for path in headers)))
symbols = output_of("nm", "--dynamic", "--defined-only", "--demangle", sys.argv[1]).splitlines()
for symbol in symbols:
    name = re.search(r"bndbm(::\w+)+", symbol)
    if not name or not public.issuperset(name[0].split("::")):
        faults.append(f"exported: {symbol}")
if not 0 < len(symbols) < 700:
    faults.append(f"{len(symbols)} symbols are exported")
if not re.search(r"SONAME +libbndbm\.so\.\d", output_of("objdump", "-p", sys.argv[1])):
    faults.append("the SONAME has no version")
sys.exit("\n".join(faults) or None)
