"""Names of runs and experiments, which become folder names on any system."""

import re

from harness.errors import InputError
from harness.text import excerpt, printable

MAX_BYTES = 180
_NOT_ON_WINDOWS = re.compile(r'[<>:"/\\|?*\t\n]|[. ]$|^[. ]|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', re.IGNORECASE)


def check_name(name: str) -> str:
    if not name or printable(name) != name or _NOT_ON_WINDOWS.search(name) or len(name.encode()) > MAX_BYTES:
        raise InputError(
            f"'{excerpt(name)}' can't be a name, since it becomes a folder's. Use up to 60 letters or "
            'digits, with none of < > : " / \\ | ? * and no dot or space at either end.'
        )
    return name
