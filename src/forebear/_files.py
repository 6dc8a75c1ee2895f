"""Reading text, and writing files and folders whole or not at all."""

import gzip
import hashlib
import io
import math
import os
import re
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, TypeAlias

from forebear.errors import ForebearError, warn

File: TypeAlias = str | os.PathLike[str]

_CHUNK = 2**24
_R_DATA = re.compile(
    rb"(RD[XAB][23]\r?\n)?(X\n\0\0\0[\2\3]|B\n[\2\3]\0\0\0|A\r?\n[23]\r?\n\d{6}\r?\n\d{6}\r?\n)"
)
_R_PACKED = (b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")  # bzip2, xz and zstd


def file_name(file: object) -> str:
    """What to call a path or an open file in a message."""
    return os.fspath(file) if isinstance(file, str | os.PathLike) else str(getattr(file, "name", "The text"))


def is_stream(file: object) -> bool:
    """Whether this is an open file or a pipe, which cannot be read twice."""
    return not isinstance(file, str | os.PathLike) or not os.path.isfile(os.path.expanduser(file))


@contextmanager
def _opened(file: File) -> Iterator[io.BufferedIOBase]:
    """The bytes of a path or an open file, unpacked if they are gzipped."""
    try:
        with ExitStack() as stack:
            if isinstance(file, str | os.PathLike):
                stream = stack.enter_context(open(os.path.expanduser(file), "rb"))
            elif hasattr(file, "read"):
                held = file.read()
                stream = io.BufferedReader(io.BytesIO(held.encode() if isinstance(held, str) else held))
            else:
                raise ForebearError(f"file is a {type(file).__name__}, but must be a path or an open file.")
            yield gzip.GzipFile(fileobj=stream) if stream.peek(2).startswith(b"\x1f\x8b") else stream
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ForebearError(f"{file_name(file)} is damaged or cut off ({error}). Copy it again.") from None
    except OSError as error:
        raise ForebearError(f"Cannot read {file_name(file)[:300]}: {error.strerror}.") from None


def _unless_from_r(raw: bytes, file: File) -> bytes:
    """The first bytes of a file, refusing one of R's by naming the function that reads it."""
    header, suffix = _R_DATA.match(raw), Path(file_name(file)).suffix.lower()
    if header or (suffix in (".rds", ".rdata", ".rda") and raw.startswith(_R_PACKED)):
        workspace = header[1] if header else suffix != ".rds"
        reader, ending = ("load_rdata", ".RData") if workspace else ("read_rds", ".rds")
        raise ForebearError(
            f"{file_name(file)} is in R's own format. Read it with rcompat.{reader}(file)"
            + ("." if suffix == ending.lower() else f" or, for a command, end its name in {ending}.")
        )
    return raw


def read_bytes(file: File) -> bytes:
    """The contents of a file, unpacked if it is gzipped."""
    with _opened(file) as stream:
        return _unless_from_r(stream.read(), file)


def read_chunks(file: File) -> Iterator[bytes]:
    """The text of a file of any size, as UTF-8 in runs of whole lines."""
    with _opened(file) as stream:
        while chunk := _unless_from_r(stream.read(_CHUNK), file):
            # Zero bytes mean UTF-16, which cannot be cut at a newline byte.
            chunk += stream.read() if b"\0" in chunk else stream.readline()
            yield chunk if chunk.isascii() and b"\0" not in chunk else decode(chunk, file).encode()


def decode(raw: bytes, file: File) -> str:
    """The text that a file's bytes spell."""
    from charset_normalizer import from_bytes

    # In order of preference: most bytes are valid cp1252, and it scores well on short runs of Chinese.
    encodings = ["utf_8", "utf_16", "cp1252"]
    matches = from_bytes(raw, cp_isolation=encodings, threshold=math.inf)
    if not matches:
        raise ForebearError(f"{file_name(file)} is not a text file. Save it as UTF-8 text.")
    return str(min(matches, key=lambda match: encodings.index(match.encoding)))


def read_text(file: File) -> str:
    """The text of a file, gzipped or not."""
    return decode(read_bytes(file), file)


def digest(file: Path) -> str:
    """A file's SHA-256, by which a later run can tell that it was not edited."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def keep_aside(file: Path, why: str) -> None:
    """Rename a user's file that is about to be written over, and say so."""
    names = (file.with_stem(f"{file.stem}.kept{n}") for n in count(1))
    kept = next(name for name in names if not name.exists())
    warn(f"{file} {why}, so it is kept as {kept.name}.")
    file.rename(kept)


@contextmanager
def staged_folder(folder: File) -> Iterator[Path]:
    """A scratch folder whose files move into ``folder`` only if the block ends well."""
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".forebear-") as scratch:
            yield Path(scratch)
            for file in sorted(Path(scratch).iterdir()):
                file.replace(Path(folder, file.name))
    except OSError as error:
        raise ForebearError(f"Cannot write in {folder}: {error.strerror or error}.") from None


@contextmanager
def staged_file(file: File) -> Iterator[Path]:
    """A scratch path that takes the place of ``file`` only if the block ends well."""
    if not isinstance(file, str | os.PathLike):
        raise ForebearError(f"file is a {type(file).__name__}, but must be a path.")
    target = Path(file).expanduser().resolve()
    if os.path.exists(file) and not os.path.isfile(file):  # a rename would destroy a pipe or a device
        raise ForebearError(f"Cannot write {file}: it is a folder or a device. Give the name of a file.")
    with staged_folder(target.parent) as scratch:
        yield scratch / target.name


def write_text(file: File, text: str) -> None:
    """Write UTF-8 text, whole or not at all."""
    with staged_file(file) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def write_lines(file: File, lines: Iterable[str]) -> None:
    """Write lines to an open file, or whole or not at all to a path, gzipped if it ends in ``.gz``."""
    if hasattr(file, "writelines"):
        binary = isinstance(file, io.BufferedIOBase | io.RawIOBase)
        file.writelines(f"{line}\n".encode() if binary else f"{line}\n" for line in lines)
        return
    with staged_file(file) as scratch:
        opener: Any = partial(gzip.open, compresslevel=6) if scratch.suffix == ".gz" else open
        with opener(scratch, "wt", encoding="utf-8", newline="\n") as stream:
            stream.writelines(f"{line}\n" for line in lines)
