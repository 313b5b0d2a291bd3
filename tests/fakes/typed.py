"""Checks JSON against an SDK's `TypedDict`s. Pydantic lets unknown keys and nested faults pass."""

import functools
import types
import typing
from collections.abc import Iterable

import typing_extensions as extended

from .script import Failure, require


@functools.cache
def fields(shape):
    hints = extended.get_type_hints(shape, include_extras=True)
    required = [name for name in hints if typing.get_origin(hints[name]) is extended.Required]
    return hints, required


def conform(value, shape, place="body"):
    origin, arguments = typing.get_origin(shape), typing.get_args(shape)
    if origin in (extended.Required, extended.NotRequired, typing.Annotated):
        conform(value, arguments[0], place)
    elif isinstance(shape, extended.TypeAliasType):
        conform(value, shape.__value__, place)
    elif origin in (typing.Union, types.UnionType):
        conform_to_any(value, arguments, place)
    elif origin in (typing.Literal, extended.Literal):
        require(value in arguments, f"{place}: Input should be one of {arguments}")
    elif extended.is_typeddict(shape):
        require(isinstance(value, dict), f"{place}: Input should be an object")
        hints, required = fields(shape)
        # The tag first, so that the wrong member of a union fails at once.
        for name in sorted(value, key=lambda name: name not in ("type", "role")):
            require(name in hints, f"{place}.{name}: Extra inputs are not permitted")
            conform(value[name], hints[name], f"{place}.{name}")
        for name in required:
            require(name in value, f"{place}.{name}: Field required")
    elif origin is dict:
        require(isinstance(value, dict), f"{place}: Input should be an object")
        for name, item in value.items():
            conform(item, arguments[1], f"{place}.{name}")
    elif isinstance(origin, type) and issubclass(origin, Iterable):
        require(isinstance(value, list), f"{place}: Input should be a list")
        for index, item in enumerate(value):
            conform(item, arguments[0], f"{place}.{index}")
    elif shape not in (object, typing.Any):
        allowed = (int, float) if shape is float else (shape,)
        require(type(value) in allowed, f"{place}: Input should be {shape}")


def conform_to_any(value, shapes, place):
    problems = []
    for shape in shapes:
        try:
            return conform(value, shape, place)
        except Failure as problem:
            problems.append(problem)

    def depth(problem):
        where = problem.message.split(":")[0]
        return where.count("."), not where.endswith((".type", ".role"))

    raise max(problems, key=depth)
