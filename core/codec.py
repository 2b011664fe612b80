"""Dataclasses to JSON values and back. It trusts what it reads, and so starts far quicker than pydantic."""

import json
from collections.abc import Callable, Sequence
from dataclasses import MISSING, Field, fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

# In a field's metadata: its key, where that cannot be a Python name.
STORED_AS = "stored_as"

T = TypeVar("T")
Json = dict[str, Any]
_Decoder = Callable[[Any], Any]
_SCALARS = (str, int, float, bool, NoneType)


def encode(value: Any, *, defaults: bool = True) -> Any:
    """Without `defaults`, a field that has its default value is left out."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, list | tuple):
        return [encode(item, defaults=defaults) for item in value]
    if isinstance(value, dict):
        return {key: encode(item, defaults=defaults) for key, item in value.items()}
    encoded = {}
    for name, key, default in _layout(cast(type, type(value))):
        item = getattr(value, name)
        if defaults or item != default:
            encoded[key] = encode(item, defaults=defaults)
    return encoded


def to_json(value: Any) -> str:
    """As `json.dumps(encode(value))`, but quicker."""
    return json.dumps(value, default=_shallow)


def _shallow(value: Any) -> Json:
    return {key: getattr(value, name) for name, key, _ in _layout(cast(type, type(value)))}


def decode(kind: type[T], value: Any) -> T:
    return cast(T, _decoder(cast(type, kind))(value))


@cache
def _layout(kind: type) -> list[tuple[str, str, object]]:
    return [(each.name, each.metadata.get(STORED_AS, each.name), _default(each)) for each in fields(kind)]


def _default(field: Field[Any]) -> object:
    return field.default if field.default_factory is MISSING else field.default_factory()


def _as_it_is(value: Any) -> Any:
    return value


@cache
def _decoder(kind: Any) -> _Decoder:
    origin, arguments = get_origin(kind), get_args(kind)
    if isinstance(kind, type) and is_dataclass(kind):
        return _dataclass_decoder(kind)
    if isinstance(kind, type) and issubclass(kind, tuple):
        return _record_decoder(list(get_type_hints(kind).values()), lambda items: kind(*items))
    if origin in (Union, UnionType):
        return _union_decoder(arguments)
    if origin is tuple and arguments[-1] is not ...:
        return _record_decoder(arguments, tuple)
    if origin in (list, tuple, Sequence):
        collect, item = tuple if origin is tuple else list, _decoder(arguments[0])
        return collect if item is _as_it_is else lambda value: collect(map(item, value))
    if origin is dict:
        item = _decoder(arguments[1])
        return lambda value: {key: item(part) for key, part in value.items()}
    return _as_it_is


def _dataclass_decoder(kind: type) -> _Decoder:
    hints = get_type_hints(kind)
    by_key = {key: (name, _decoder(hints[name])) for name, key, _ in _layout(kind)}

    def decoded(value: Json) -> Any:
        arguments = {}
        for key, item in value.items():
            name, decoder = by_key[key]
            arguments[name] = decoder(item)
        return kind(**arguments)

    return decoded


def _record_decoder(kinds: Sequence[Any], make: Callable[[list[Any]], Any]) -> _Decoder:
    decoders = [_decoder(kind) for kind in kinds]
    return lambda value: make([decoder(item) for decoder, item in zip(decoders, value, strict=False)])


def _union_decoder(choices: Sequence[Any]) -> _Decoder:
    """JSON tells a scalar from the rest, so a union may hold any scalars and one other type."""
    structured = [decoder for decoder in map(_decoder, choices) if decoder is not _as_it_is]
    if not structured:
        return _as_it_is
    [decoder] = structured
    return lambda value: value if isinstance(value, _SCALARS) else decoder(value)
