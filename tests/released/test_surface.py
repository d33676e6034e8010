"""A program written against a release keeps working."""

import runpy
from pathlib import Path

import pytest

HERE = Path(__file__).parent


def accepts(new, old):
    """Whether every call that suits the `old` arguments suits the `new` ones."""

    def positional(words):
        return [word.rstrip("=") for word in words if word[0] != "*"]

    def named(words, optional):
        return {word.strip("*=") for word in words if word.endswith("=") == optional}

    return (
        positional(new)[: len(positional(old))] == positional(old)
        and named(old, True) <= named(new, True)
        and named(new, False) <= named(old, False) <= named(new, False) | named(new, True)
    )


@pytest.mark.parametrize("release", sorted(HERE.glob("*.txt")), ids=lambda path: path.stem)
def test_every_released_name_argument_flag_and_route_is_there(release):
    now = runpy.run_path(HERE / "surface.py")["surface"]()
    then = [line.split(" |") for line in release.read_text().splitlines()]
    assert len(then) > 100
    assert [name for name, old in then if name not in now] == []
    assert [name for name, old in then if not accepts(now[name], old.split())] == []


@pytest.mark.parametrize("new", ["b a= *c=", "a b *c=", "a b=", "a b= *c= *d", "a *b= *c="])
def test_a_break_is_noticed(new):
    assert accepts(["a=", "b=", "e=", "c="], ["a", "b=", "*c="])
    assert not accepts(new.split(), ["a", "b=", "*c="])
