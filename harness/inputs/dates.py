"""Dates as crawlers, Weibo and Excel write them. What a cell leaves open, such as its year, is never guessed."""

import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from harness.text import nfkc

ORDERS = ("dmy", "mdy", "ymd")

_THREE_NUMBERS = re.compile(r"\D{0,12}(\d{1,4} ?[-/.年] ?\d{1,2} ?[-/.月] ?\d{1,4})(?!\d)")
_TIME = re.compile(r"([^\d+]*)(\d{1,2}) ?[:时点][\d:.分秒]* ?([ap]\.?m\b|[上下]午)?", re.IGNORECASE)
_AFTERNOON = re.compile(r"下午|晚上|傍晚|\bp\.?m\b", re.IGNORECASE)
_MORNING = re.compile(r"上午|凌晨|\ba\.?m\b", re.IGNORECASE)
_MONTH = re.compile(r"(?P<year>\d{4})(?: ?[-/年] ?(?P<month>\d{1,2}) ?月?|年)")
_COMPACT = re.compile(r"((?:19|20)\d\d)(?:(\d\d)(?:(\d\d)(?:[T _]?(\d\d)(?::?\d\d){0,2}Z?)?)?)?")
_NUMBER = re.compile(r"(\d{5}|\d{10}|\d{13})(\.\d+)?")
_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NAMED = re.compile("|".join(_MONTH_NAMES), re.IGNORECASE)
_WEIBO_API = re.compile(rf"[a-z]{{3}} ({_NAMED.pattern}) (\d\d) (\d\d):\d\d:\d\d [+-]\d{{4}} (\d{{4}})", re.IGNORECASE)
_MINUTES = re.compile(r"(:\d\d)+(\.\d+)?")
_EXCEL_EPOCH = datetime(1899, 12, 30)
_EXCEL_DAYS = range(32_874, 54_789)  # 1990 to 2049
_YEARS = range(1900, 2100)
_FIRST_MICROBLOG, _LONGEST_CRAWL = 2006, 10


class Moment(NamedTuple):
    """As much of a time as a cell gives, by the clock in which it is written."""

    year: int
    month: int | None = None
    day: int | None = None
    hour: int | None = None


Readings = tuple[tuple[str, Moment], ...]
"""What a cell means in each order of day, month and year that makes it a date."""


def readings(cell: str) -> Readings:
    text = " ".join((cell if cell.isascii() else nfkc(cell)).split())
    if found := _THREE_NUMBERS.match(text):
        time = _TIME.match(text, found.end())
        return _from_three_numbers(found[1], _hour(time[2], f"{time[1]} {time[3] or ''}") if time else None)
    moment = _in_other_forms(text.strip("'\"="))
    return _in_any_order(moment) if moment else ()


def is_timestamp(cell: str) -> bool:
    """Whether the cell counts time since 1970, which names no clock."""
    found = _NUMBER.fullmatch(cell)
    return found is not None and len(found[1]) > 5 and cell.startswith("1")


def fitting_orders(column: Iterable[Readings]) -> list[str]:
    """The orders in which a whole column can be read. There are none where its cells contradict each other."""
    years: dict[str, set[int]] = {order: set() for order in ORDERS}
    for found in map(dict, filter(None, column)):
        if len(found) < len(ORDERS) or len(set(found.values())) > 1:
            years = {order: seen | {found[order].year} for order, seen in years.items() if order in found}
    # Weibo writes 26-3-5. Read with the day first, one month of such posts would spread over thirty years.
    short = {order: seen for order, seen in years.items() if seen and max(seen) - min(seen) <= _LONGEST_CRAWL}
    return list(short if any(min(seen) >= _FIRST_MICROBLOG for seen in short.values()) else years)


@lru_cache(maxsize=65_536)
def _from_three_numbers(text: str, hour: int | None) -> Readings:
    parts = re.findall(r"\d+", text)
    if len(parts[0]) == 4 or "年" in text:
        return _in_any_order(_in_order(parts, "ymd", hour)) if len(parts[2]) <= 2 else ()
    found = ((order, _in_order(parts, order, hour)) for order in ORDERS)
    return tuple((order, moment) for order, moment in found if _exists(moment))


def _in_order(parts: list[str], order: str, hour: int | None) -> Moment:
    year, month, day = (parts[order.index(letter)] for letter in "ymd")
    century = 0 if len(year) != 2 else 2000 if int(year) < 69 else 1900  # as strptime does
    return Moment(century + int(year), int(month), int(day), hour)


@lru_cache(maxsize=65_536)
def _in_any_order(moment: Moment) -> Readings:
    """For a date that can be read in only one way, whatever the rest of its column does."""
    return tuple((order, moment) for order in ORDERS if _exists(moment))


@lru_cache(maxsize=1024)
def _hour(digits: str, words: str) -> int | None:
    hour = int(digits)
    if hour == 12 and "晚上" in words:
        return None  # The midnight that ends this day, or the one that began it.
    if _AFTERNOON.search(words) or ("中午" in words and hour < 3):
        return hour % 12 + 12
    return 0 if hour == 12 and _MORNING.search(words) else hour if hour < 24 else None


def _in_other_forms(text: str) -> Moment | None:
    if found := _WEIBO_API.fullmatch(text):
        return Moment(int(found[4]), _MONTH_NAMES.index(found[1].lower()) + 1, int(found[2]), int(found[3]))
    if is_timestamp(text):
        return _moment(datetime.fromtimestamp(int(text[:10])))
    if _NUMBER.fullmatch(text) and int(days := float(text)) in _EXCEL_DAYS:
        moment = _moment(_EXCEL_EPOCH + timedelta(seconds=round(days * 86_400)))
        return moment._replace(hour=None) if days.is_integer() else moment
    if found := _COMPACT.fullmatch(text.removesuffix(".0")) or _MONTH.fullmatch(text):
        return Moment(*(int(part) for part in found.groups() if part))
    # The parser is slow. Minutes play no part in a period, and without them most cells are found in its cache.
    return _with_month_name(_MINUTES.sub(":00", text)) if len(text) < 60 and _NAMED.search(text) else None


@lru_cache(maxsize=65_536)
def _with_month_name(text: str) -> Moment | None:
    from dateutil.parser import parse

    # The parser fills what is missing from its default, so only the parts on which two defaults agree were written.
    defaults = datetime(2000, 1, 1, 0), datetime(2004, 3, 2, 1)
    try:
        first, second = (_moment(parse(text, default=default, ignoretz=True)) for default in defaults)
    except (ValueError, ArithmeticError):
        return None
    written = []
    for one, other in zip(first, second, strict=True):
        if one is None or one != other:
            break
        written.append(one)
    return Moment(*written) if written else None


def _moment(time: datetime) -> Moment:
    return Moment(time.year, time.month, time.day, time.hour)


def _exists(moment: Moment) -> bool:
    try:
        date(moment.year, 1 if moment.month is None else moment.month, 1 if moment.day is None else moment.day)
    except ValueError:
        return False
    return moment.year in _YEARS and (moment.hour or 0) < 24
