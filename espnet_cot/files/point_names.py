"""How the folders of a sweep's points are named: `cot@units.streams=4@seed2`."""

import re

POINT = "@"  # before each change
SEED = "seed"


def plain_name(name: str) -> str:
    """Of a tag, or of a path that holds one."""
    return re.sub(f"{POINT}[^/]*", "", name)


def without_seed(tag: str) -> str:
    return re.sub(rf"{POINT}{SEED}\d+$", "", tag)


def swept_values(tag: str) -> dict[str, str]:
    """By setting."""
    return dict(re.findall(f"{POINT}([^{POINT}=]+)=([^{POINT}]*)", tag))


def point_order(tag: str) -> list[tuple[float, str]]:
    """Numbers go by their size, and a system's first seed before its others."""
    ends = (re.sub(f".*=|^{SEED}", "", change) for change in tag.split(POINT)[1:])
    return [
        (float(end) if re.fullmatch(r"-?[\d.]*\d(e[+-]?\d+)?", end) and end.count(".") < 2 else 0, end) for end in ends
    ]
