"""Holds the package to api/python.txt. Run as a script, it adds what is new to that record."""

import inspect
from pathlib import Path

import winnow

RECORD = Path(__file__).parents[2] / "api" / "python.txt"
PROTOCOLS = {"__iter__", "__arrow_c_schema__", "__arrow_c_stream__"}


def promises_of_function(name, function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    # One line has all that are required, since another would break every caller.
    required = [p.name for p in parameters if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    yield f"{name}({', '.join(required)})"
    for position, p in enumerate(parameters):
        place = f"position {position}" if p.kind is p.POSITIONAL_OR_KEYWORD else p.kind.description
        yield f"{name}: {p.name}, {place}" + ("" if p.default is p.empty else f", by default {p.default!r}")


def promises():
    for name in winnow.__all__:
        export = getattr(winnow, name)
        if not inspect.isclass(export):
            yield from promises_of_function(name, export)
            continue
        yield from (f"{name}: subclass of {base.__name__}" for base in export.__mro__ if base.__module__ == "builtins")
        for attribute, member in inspect.getmembers(export):
            if attribute.startswith("_") and attribute not in PROTOCOLS:
                continue
            if isinstance(member, property):
                yield f"{name}.{attribute}"
            elif inspect.isfunction(member):
                yield from promises_of_function(f"{name}.{attribute}", member)


def recorded():
    return set(RECORD.read_text().splitlines())


def test_no_promise_is_broken():
    assert not recorded() - set(promises()), "this change breaks users"


def test_additions_are_recorded():
    assert not set(promises()) - recorded(), "if these are to be kept for good, run api/record"


if __name__ == "__main__":
    RECORD.write_text("".join(f"{line}\n" for line in sorted(recorded() | set(promises()))))
    test_no_promise_is_broken()
