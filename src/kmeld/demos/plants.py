"""Find or download the USDA Plants data, which is too large to ship."""

from pathlib import Path

from platformdirs import user_cache_path

from kmeld.errors import InputError

ADDRESS = "https://archive.ics.uci.edu/ml/machine-learning-databases/plants/"
CHECKSUMS = {
    "plants.data": "sha256:3fc4fdd9afcbacf51916913109e94e8bb90afeae681c9122ad9042feba9a47b7",
    "stateabbr.txt": None,
}


def plants_folder(given: Path | None = None) -> Path:
    """A folder with both files: the given one, or the cache, filled if need be."""
    folder = given or user_cache_path("kmeld") / "plants"
    missing = [name for name in CHECKSUMS if not (folder / name).is_file()]
    if given is not None and missing:
        raise InputError(f"{given} has no {' or '.join(missing)}. {_how_to_get(missing)} there.")
    for name in missing:
        try:
            _download(name, folder)
        except (OSError, ValueError) as error:  # A wrong checksum is a ValueError.
            cause = "it arrived altered" if type(error) is ValueError else type(error).__name__
            raise InputError(
                f"Could not download {name} ({cause}). {_how_to_get(missing)} in {folder}, "
                "or in any folder that you pass with --data."
            ) from error
    return folder


def _download(name: str, folder: Path) -> None:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(timeout=20)
    pooch.retrieve(ADDRESS + name, CHECKSUMS[name], name, folder, downloader=downloader)


def _how_to_get(names: list[str]) -> str:
    addresses = " and ".join(ADDRESS + name for name in names)
    return f"Download {addresses}, and put {'them' if len(names) > 1 else 'it'}"
