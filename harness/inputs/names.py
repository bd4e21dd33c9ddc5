"""Names of runs and experiments, which become folder names on any system."""

import re
from pathlib import Path

from harness.errors import InputError
from harness.language import tr
from harness.text import excerpt, printable

DEFAULT_EXPERIMENT = Path("exp.yaml")
"""What `init` writes, and what a hint means where no experiment is named."""
MAX_BYTES = 180
_NOT_ON_WINDOWS = re.compile(r'[<>:"/\\|?*\t\n]|[. ]$|^[. ]')
_DEVICE = re.compile(r"(con|prn|aux|nul|(?:com|lpt)[0-9])(?:\.|$)", re.IGNORECASE)


def check_name(name: str) -> str:
    if device := _DEVICE.match(name):
        raise InputError(
            tr(
                "'{name}' can't be a name, since it becomes a folder's, and Windows reserves {device} for a device. "
                "Choose another, such as {device}-1.",
                name=excerpt(name),
                device=device[1],
            )
        )
    if not name or printable(name) != name or _NOT_ON_WINDOWS.search(name) or len(name.encode()) > MAX_BYTES:
        raise InputError(
            tr(
                "'{name}' can't be a name, since it becomes a folder's. Use up to 60 letters or "
                'digits, with none of < > : " / \\ | ? * and no dot or space at either end.',
                name=excerpt(name),
            )
        )
    return name
