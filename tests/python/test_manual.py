"""Runs the Python of each page that imports bndbm, as one program, on made-up files."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

ROOT = Path(__file__).parents[2]
PROGRAMS = {
    page.stem: code
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]
    if "import bndbm"
    in (code := "".join(re.findall(r"```python\n(.*?)```", page.read_text(), re.S)))
}


@pytest.fixture
def files(random):
    Path("photos").mkdir()
    for number in range(12):
        pixels = random.integers(256, size=(30 + number, 40, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(f"photos/{number}.jpg")

    stripes = random.integers(2, size=(1000, 1, 4), dtype=np.uint8).repeat(4, 1) * 255
    labels = np.arange(1000) % 2
    np.save("images.npy", np.where(labels[:, None, None], stripes, stripes.swapaxes(1, 2)))
    np.save("labels.npy", labels)

    weight = random.integers(1500, 5000, 200)
    mpg = (70000 / weight + random.normal(size=200)).round(1)
    origin = np.where(weight > 3000, "usa", "japan")
    pd.DataFrame({"mpg": mpg, "weight": weight, "origin": origin}).to_csv("cars.csv", index=False)

    family = ["".join(random.choice(list("DEFK"), 6)) for _ in range(200)]
    Path("family.fasta").write_text("".join(f">one\n{one}{one[0]}\n" for one in family))


CLAIMS = {
    "README": "features.shape == (2000, 8)",
    "export": "abs(by_pytorch.numpy() - by_onnx).max() < 1e-4",
    "features": "nearest[:, 0].equal(queries)",
    "few-labels": "ours[-1] > control[-1] + 10",
    "protein": "couplings.argmax() in (6, 42)",
    "python": "model(images).equal(features) and not filled.isnan().any()",
    "scikit-learn": "pipeline.score(test, truth) > 0.9",
    "table": "(guess - truth).abs().mean() < truth.std() / 2",
}


@pytest.mark.parametrize("page", sorted(PROGRAMS))
@pytest.mark.usefixtures("files")
def test_the_pages_program_does_what_it_says(page):
    names = {}
    exec(PROGRAMS[page], names)
    assert eval(CLAIMS[page], names)
    for picture in re.findall(r'savefig\("(.*)"\)', PROGRAMS[page]):
        assert Path(picture).exists() and (ROOT / "docs/pictures" / picture).exists()
