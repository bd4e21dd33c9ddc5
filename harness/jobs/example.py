"""`harness init`."""

import shutil
from pathlib import Path

import harness
from harness.errors import InputError
from harness.text import listing


def write_example(folder: Path) -> list[Path]:
    package = Path(harness.__file__).parent
    # A wheel holds the example inside the package, a checkout beside it.
    source = package / "example" if (package / "example").is_dir() else package.parent
    files = [source / "exp.yaml", *sorted(source.glob("prompts/*.j2")), *sorted(source.glob("datasets/*.*"))]
    targets = {file: folder / file.relative_to(source) for file in files}
    edited = [new for file, new in targets.items() if new.exists() and new.read_bytes() != file.read_bytes()]
    if edited:
        raise InputError(f"Nothing was written, since it would overwrite {listing(edited)}. Name a new folder.")
    try:
        for file, target in targets.items():
            if not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, target)
    except OSError as error:
        raise InputError(f"Can't write to {folder}: {error.strerror}.") from None
    return list(targets.values())
