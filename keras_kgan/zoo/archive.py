"""A preset as one zip file."""

import contextlib
import hashlib
import re
import shutil
import tempfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from keras_kgan import _files
from keras_kgan.zoo import download

CONFIG = "preset.json"
MAX_BYTES = 2**30
_PARTS = re.compile(r"preset\.json|weights-[0-9a-f]{12}\.npz|README\.md|samples\.png")


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write(folder: Path, path: Path) -> None:
    """Packs a preset's folder. The same files give the same bytes."""
    with _files.replacing(path) as partial, zipfile.ZipFile(partial, "w") as archive:
        for part in sorted(each for each in folder.iterdir() if _PARTS.fullmatch(each.name)):
            archive.writestr(zipfile.ZipInfo(part.name), part.read_bytes(), zipfile.ZIP_DEFLATED)


def unpacked(place: str, sha256: str | None) -> Path:
    """The cached folder of the archive at a URL or a path. It appears whole, or not at all."""
    remote = download.is_url(place)
    if remote and sha256 is None:
        raise ValueError(f"A URL needs its SHA-256. Pass `sha256`, or write {place}#sha256=HASH.")
    sha256 = (sha256 or digest(Path(place))).lower().removeprefix("sha256:")
    if not re.fullmatch("[0-9a-f]{64}", sha256):
        raise ValueError(f"{sha256!r} is not a SHA-256, which has 64 hexadecimal digits.")
    folder = download.cache() / sha256
    if (folder / CONFIG).is_file():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=_files.PARTIAL, dir=folder.parent) as aside:
        path = Path(aside, "archive.zip") if remote else Path(place)
        if remote:
            download.fetch(place, path, MAX_BYTES)
        if (found := digest(path)) != sha256:
            raise ValueError(f"{place} has the SHA-256 {found}, not {sha256}. Nothing was kept.")
        try:
            _extract(path, Path(aside, "preset"))
        except (ValueError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise ValueError(f"{place} is not a preset's archive: {error}.") from None
        # If another process got there first, its folder has the same files.
        with contextlib.suppress(OSError):
            Path(aside, "preset").rename(folder)
    return folder


def _extract(path: Path, folder: Path) -> None:
    with zipfile.ZipFile(path) as archive:
        members = {PurePosixPath(m.filename.replace("\\", "/")): m for m in archive.infolist()}
        if stray := [name for name in members if name.is_absolute() or ".." in name.parts]:
            raise ValueError(f"{stray[0]} lies outside its folder")
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise ValueError(f"it unpacks past the limit of {MAX_BYTES >> 20:,} MiB")
        roots = [name.parent for name in members if name.name == CONFIG]
        if len(roots) != 1:
            raise ValueError(f"it has {len(roots)} files named {CONFIG}, and needs one")
        folder.mkdir()
        for name, member in members.items():
            if name.parent == roots[0] and _PARTS.fullmatch(name.name):
                with archive.open(member) as source, (folder / name.name).open("wb") as target:
                    shutil.copyfileobj(source, target)
