"""Reading that fails with one clear line, and writing that never leaves half a file."""

import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import charset_normalizer

from cellwright.errors import CellwrightError, InputError, UsageError, WriteError, first_line

PARTIAL = ".partial-"
"""How the name of what is still being written begins."""


def existing(path: str | Path) -> Path:
    """Return a path that the user named, if there is something there."""
    found = Path(path).expanduser()
    if not found.exists():
        raise UsageError(f"{found} does not exist. Check the name and the working folder.")
    return found


def safe_name(text: str) -> str:
    """Return text as the name of a file that every system allows, and that stays in its folder."""
    return re.sub(r'[<>:"/\\|?*\x00-\x1f]|^[. ]+|[. ]+$', "_", text)[:150] or "image"


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever a library raises on a bad file into a message that names the file."""
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path.name} is empty. Copy or save it again.")
    try:
        yield
    except CellwrightError:
        raise
    except Exception as error:
        raise InputError(
            f"{path.name} cannot be read as {kind} ({first_line(error)}). "
            "It may be damaged, or of another format."
        ) from error


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write into a message that names the file."""
    try:
        yield
    except OSError as error:
        raise WriteError(
            f"{path} cannot be written ({error.strerror or error}). Close it in other programs, "
            "and check the folder's permissions and free space."
        ) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` once it is written."""
    temporary = path.with_name(
        f"{PARTIAL}{uuid.uuid4().hex[:8]}{''.join(path.suffixes[-2:])[-20:]}"
    )
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


def remove(path: Path) -> None:
    """Delete a file or a folder of ours, if it is there."""
    with writing(path):
        if path.is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)


def read_text(path: Path) -> str:
    """Read text in any encoding. What is valid UTF-8 is that, however odd its words."""
    readings = charset_normalizer.from_path(path, threshold=1)
    return str(min(readings, key=lambda reading: reading.encoding != "utf_8"))


def write_text(path: Path, text: str, *, encoding: str = "utf-8") -> None:
    """Write a text file, whole or not at all."""
    with replacing(path) as temporary:
        temporary.write_text(text, encoding, newline="")
