"""Writes pictures of every kind with Pillow, and beside each the array that a viewer shows."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

rows, columns = np.mgrid[:24, :40]
planes = [6 * columns, 10 * rows, 255 - 3 * (rows + columns), 5 * columns + 2 * rows]
rgba = Image.fromarray(np.stack(planes, 2).astype(np.uint8))
Path("pictures").mkdir()
Path("shown").mkdir()


def write(name, picture, **options):
    picture.save(f"pictures/{name}", **options)
    shown = ImageOps.exif_transpose(Image.open(f"pictures/{name}"))
    if shown.mode == "I;16":
        shown = Image.fromarray((np.asarray(shown) / 257).round().astype(np.uint8))
    white = Image.new("RGBA", shown.size, "white")
    shown = Image.alpha_composite(white, shown.convert("RGBA")).convert("RGB")
    np.save(f"shown/{name}.npy", np.asarray(shown)[None])


for mode in ("1", "L", "LA", "P", "RGB", "RGBA"):
    write(f"{mode}.png", rgba.convert(mode))
write("deep.png", Image.fromarray((1500 * columns + 100 * rows).astype(np.uint16)))
write("keyed.png", rgba.convert("RGB"), transparency=(0, 0, 255))
for mode in ("L", "RGB", "CMYK"):
    write(f"{mode}.JPG", rgba.convert(mode))
write("progressive.jpeg", rgba.convert("RGB"), progressive=True)
write("misnamed.jpg", rgba, format="PNG")
write("unnamed", rgba.convert("RGB"), format="JPEG")
for orientation in range(1, 9):
    exif = Image.Exif()
    exif[0x112] = orientation
    exif.endian = "<>"[orientation % 2]
    write(f"turned-{orientation}.jpg", rgba.convert("RGB"), exif=exif)
    write(f"turned-{orientation}.png", rgba, exif=exif)
large = rgba.convert("RGB").resize((2000, 1200), Image.Resampling.BILINEAR)
large.save("large.jpg")
large.save("large.png")
