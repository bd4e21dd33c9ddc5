"""Reading a file that the user named."""

from pathlib import Path

from harness.errors import InputError

MAX_BYTES = 256_000_000
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "gb18030", "cp1252"]


def read_text(path: Path, encoding: str | None = None) -> str:
    """A file's text, with no byte-order mark and with its line ends as they are."""
    return decode(path, read_bytes(path), encoding)


def read_bytes(path: Path) -> bytes:
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise InputError(f"{path} is a {'folder' if path.is_dir() else 'device or pipe'}: name a file.")
        if size > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB. Split the file.")
        return path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the name and the folder.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None


def decode(path: Path, data: bytes, encoding: str | None) -> str:
    if not data:
        return ""
    if encoding is None:
        import chardet

        # chardet names no encoding for a short text with control characters in it.
        found = chardet.detect(data, max_bytes=len(data), include_encodings=_ENCODINGS)
        encoding = found["encoding"] or "utf-8"
    try:
        return data.decode(encoding).lstrip("\ufeff")
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(encoding, "replace").count("\n") + 1
        raise InputError(
            f"{path}, line {line}: this is not {encoding} text. Save the file as UTF-8, or name its real encoding."
        ) from None
    except (LookupError, ValueError):
        raise InputError(f"{path}: the encoding '{encoding}' is unknown. Try utf-8 or gb18030.") from None
