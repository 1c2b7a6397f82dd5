"""fetch.py FOLDER NAME...: gets libraries, named as CMake names them, from conda-forge."""

import asyncio
import sys

import rattler

PACKAGES = {
    "CLI11": ["cli11 2.*"],
    "JPEG": ["libjpeg-turbo 3.*"],
    "PNG": ["libpng 1.6.*"],
    "ZLIB": ["zlib 1.*", "libzlib"],
    "fmt": ["fmt 12.*"],
    "hwy": ["libhwy 1.*"],
    "nlohmann_json": ["nlohmann_json 3.*"],
}


async def fetch(folder: str, specs: list[str]) -> None:
    found = await rattler.solve(
        ["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect()
    )
    # The rest is conda's own C++ runtime, which must not stand in for the compiler's.
    names = {spec.split()[0] for spec in specs}
    wanted = [record for record in found if record.name.normalized in names]
    await rattler.install(wanted, folder, show_progress=False)


if __name__ == "__main__":
    target, *missing = sys.argv[1:]
    print(f"-- Fetching {', '.join(missing)} from conda-forge", flush=True)
    try:
        asyncio.run(fetch(target, [spec for name in missing for spec in PACKAGES[name]]))
    except Exception as error:
        sys.exit(
            f"bndbm needs {', '.join(missing)}, and could not fetch them: {error}\n"
            "Install them as docs/building.md says, and try again."
        )
