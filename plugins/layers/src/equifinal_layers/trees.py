"""The tree of a formula, and constructors that keep it in one canonical shape.

Sums and products take any number of arguments, and a quotient is a power of -1, as in SymPy. A
*number* is fixed. A *constant* is fitted: its value is NaN until then, and two places that hold the
same node hold the same constant.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from operator import attrgetter
from typing import Any

FUNCTIONS = ("exp", "log", "sin", "cos", "tanh", "atan", "asin")
SINUSOIDS = ("sin", "cos")
Builder = Callable[["Node", tuple["Node", ...]], "Node"]


class Node:
    """An operation and its arguments.

    `op` is "input", "number", "constant", "add", "multiply", "power", one of `FUNCTIONS`,
    "named": a parameter of a form that the user gave, which no simplification reaches across, or
    "level": a constant for each level of a category, whose `value` is that input and a name.
    `key` is the tree as text, without the constants' values, and `inputs` has a bit for each input.
    """

    __slots__ = ("args", "free", "inputs", "key", "op", "size", "value")

    def __init__(self, op: str, args: tuple[Node, ...] = (), value: Any = None) -> None:
        self.op, self.args, self.value = op, args, value
        size, inputs, free = int(op != "named"), 0, op == "constant"
        for arg in args:
            size += arg.size
            inputs |= arg.inputs
            free |= arg.free
        if args:
            key = f"{value or op}({','.join([arg.key for arg in args])})"
        elif op == "input":
            key, inputs = f"x{value}", 1 << value
        else:
            key = "#" if free else f"#{value:.15g}"
        if op == "level":
            size, inputs = 1, 1 << value[0]
        self.key: str = key
        self.size: int = size
        self.inputs: int = inputs
        self.free: bool = free

    @property
    def scalar(self) -> bool:
        return self.op in ("number", "constant")

    def equals(self, fixed: float) -> bool:
        return self.op == "number" and self.value == fixed

    def terms(self) -> tuple[Node, ...]:
        return self.args if self.op == "add" else (self,)

    def factors(self) -> tuple[Node, ...]:
        return self.args if self.op == "multiply" else (self,)

    def split_coefficient(self) -> tuple[Node, Node]:
        """`(2, x*y)` for `2*x*y`."""
        if self.scalar:
            return self, ONE
        if self.op == "multiply" and self.args[0].scalar:
            rest = self.args[1:]
            return self.args[0], rest[0] if len(rest) == 1 else Node("multiply", rest)
        return ONE, self

    def split_exponent(self) -> tuple[Node, Node]:
        return (self.args[0], self.args[1]) if self.op == "power" else (self, ONE)

    def walk(self) -> Iterator[Node]:
        """Every node, parents first."""
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting.extend(reversed(node.args))

    def constants(self) -> list[Node]:
        return list(dict.fromkeys(each for each in self.walk() if each.op == "constant"))

    def used_inputs(self) -> list[int]:
        return [index for index in range(self.inputs.bit_length()) if self.inputs >> index & 1]

    def numeric_inputs(self) -> list[int]:
        return sorted({each.value for each in self.walk() if each.op == "input"})

    def tables(self) -> list[Node]:
        return list(dict.fromkeys(each for each in self.walk() if each.op == "level"))

    def with_args(self, args: tuple[Node, ...]) -> Node:
        """The same operation on other arguments, not simplified."""
        return Node(self.op, args, self.value)

    def substitute(self, changes: Mapping[Node, Node], build: Builder = with_args) -> Node:
        """With some nodes exchanged. Subtrees without a change stay the same objects."""
        done = dict(changes)

        def visit(node: Node) -> Node:
            if node not in done:
                args = tuple([visit(arg) for arg in node.args])
                done[node] = node if args == node.args else build(node, args)
            return done[node]

        return visit(self)

    def replace(self, changes: Mapping[Node, Node]) -> Node:
        """As `substitute`, with the nodes above each change simplified."""
        return self.substitute(changes, rebuilt)

    def transform(self, rule: Callable[[Node], Node] = lambda node: node) -> Node:
        """Simplified from the leaves up, with `rule` applied to each node on the way."""
        done: dict[Node, Node] = {}

        def visit(node: Node) -> Node:
            if node not in done:
                args = tuple([visit(arg) for arg in node.args])
                done[node] = rule(rebuilt(node, args) if args else node)
            return done[node]

        return visit(self)

    def along(self, index: int) -> Node:
        """A function of one input, as a function of input `index`."""
        return self.substitute({x: variable(index) for x in self.walk() if x.op == "input"})

    def copy(self) -> Node:
        """The same formula with constants of its own."""
        if not self.free:
            return self
        return self.substitute({each: constant(each.value) for each in self.constants()})


@cache
def variable(index: int) -> Node:
    return Node("input", value=index)


def number(value: float) -> Node:
    return Node("number", value=float(value))


def constant(value: float = math.nan) -> Node:
    return Node("constant", value=float(value))


def by_level(category: int, values: Iterable[float]) -> Node:
    return Node("level", tuple(map(constant, values)), (category, "k"))


ZERO, ONE = number(0), number(1)
_by_key = attrgetter("key")


def add(*terms: Node) -> Node:
    offsets: list[Node] = []
    alike: dict[object, list[Node]] = {}
    for term in _flattened("add", terms):
        if term.scalar:
            offsets.append(term)
        else:
            rest = term.split_coefficient()[1]
            alike.setdefault(term if rest.free else rest.key, []).append(term)
    merged = [same[0] if len(same) == 1 else _collected(same) for same in alike.values()]
    kept = [term for term in (_folded(sum, offsets), *merged) if not term.equals(0)]
    return _joined("add", kept, ZERO)


def multiply(*factors: Node) -> Node:
    scales: list[Node] = []
    alike: dict[object, list[Node]] = {}
    for factor in _flattened("multiply", factors):
        if factor.scalar:
            scales += [] if factor.equals(1) else [factor]  # a lone constant stays the same object
        elif factor.op == "exp":
            alike.setdefault("exp", []).append(factor)
        else:
            base = factor.split_exponent()[0]
            alike.setdefault(base if base.free else base.key, []).append(factor)
    if any(scale.equals(0) for scale in scales):
        return ZERO
    merged = [same[0] if len(same) == 1 else _gathered(same) for same in alike.values()]
    if any(factor.scalar or factor.op == "multiply" for factor in merged):
        return multiply(*scales, *merged)
    scale = _folded(math.prod, scales)
    return _joined("multiply", merged if scale.equals(1) else [scale, *merged], ONE)


def power(base: Node, exponent: Node) -> Node:
    if exponent.equals(0) or base.equals(1):
        return ONE
    if exponent.equals(1):
        return base
    if base.scalar and exponent.scalar:
        return _computed(math.pow, base, exponent)
    if base.op == "exp":
        return call("exp", multiply(base.args[0], exponent))
    whole = exponent.op == "number" and exponent.value.is_integer()
    root, inner = base.split_exponent()
    if base.op == "power" and (whole or inner.op != "number" or inner.value % 2):
        return power(root, multiply(inner, exponent))
    if base.op == "multiply" and whole:
        return multiply(*(power(factor, exponent) for factor in base.args))
    if base.op == "multiply" and exponent.scalar and base.args[0].scalar:
        scale, rest = base.split_coefficient()
        if not scale.value < 0:
            return multiply(power(scale, exponent), power(rest, exponent))
    return Node("power", (base, exponent))


def call(function: str, argument: Node) -> Node:
    if argument.scalar:
        return _computed(getattr(math, function), argument)
    if function == "log" and argument.op == "exp":
        return argument.args[0]
    terms = argument.terms() if function == "exp" else ()
    if outside := [(term, own) for term in terms if (own := _exponential(term))]:
        inside = add(*(term for term in terms if term not in dict(outside)))
        return multiply(*(own for _, own in outside), call("exp", inside))
    return Node(function, (argument,))


_CONSTRUCTORS: dict[str, Callable[..., Node]] = {"add": add, "multiply": multiply, "power": power}


def rebuilt(node: Node, args: tuple[Node, ...]) -> Node:
    """The operation of `node` on other arguments, simplified."""
    if node.op in _CONSTRUCTORS:
        return _CONSTRUCTORS[node.op](*args)
    return call(node.op, *args) if node.op in FUNCTIONS else node.with_args(args)


def _flattened(op: str, nodes: tuple[Node, ...]) -> list[Node]:
    return [part for node in nodes for part in (node.args if node.op == op else (node,))]


def _joined(op: str, nodes: list[Node], neutral: Node) -> Node:
    if len(nodes) < 2:
        return nodes[0] if nodes else neutral
    return Node(op, tuple(sorted(nodes, key=_by_key)))


def _folded(combine: Callable[[Any], float], scalars: list[Node]) -> Node:
    if len(scalars) == 1:
        return scalars[0]
    return _computed(lambda *values: combine(values), *scalars)


def _computed(function: Callable[..., float], *scalars: Node) -> Node:
    try:
        value = function(*[scalar.value for scalar in scalars])
    except (ValueError, OverflowError):
        value = math.nan
    return constant(value) if any(scalar.free for scalar in scalars) else number(value)


def _collected(terms: list[Node]) -> Node:
    coefficients = [term.split_coefficient()[0] for term in terms]
    return multiply(_folded(sum, coefficients), terms[0].split_coefficient()[1])


def _gathered(factors: list[Node]) -> Node:
    if factors[0].op == "exp":
        return call("exp", add(*(factor.args[0] for factor in factors)))
    exponents = [factor.split_exponent()[1] for factor in factors]
    return power(factors[0].split_exponent()[0], add(*exponents))


def _exponential(term: Node) -> Node | None:
    """Of a number or a multiple of a logarithm, which needs no `exp`."""
    if term.scalar:
        return call("exp", term)
    coefficient, rest = term.split_coefficient()
    return power(rest.args[0], coefficient) if rest.op == "log" else None
