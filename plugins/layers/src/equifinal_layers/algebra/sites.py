"""The sites of a formula: the subtrees that mutation and simplification may replace."""

from collections.abc import Iterator

from ..trees import Node


def sites_of(formula: Node) -> tuple[Node, list[Node]]:
    """The same formula, rebuilt so that each site is an object of its own, and those sites.

    Where the user has given a form, only the insides of its parameters are sites.
    """
    named: dict[Node, Node] = {}

    def separate(node: Node) -> Node:
        if node.op in ("constant", "level"):
            return node
        if node in named:
            return named[node]
        own = node.with_args(tuple([separate(arg) for arg in node.args]))
        if node.op == "named":
            named[node] = own
        return own

    root = separate(formula)
    tabled = {arg for table in root.tables() for arg in table.args}
    sites = dict.fromkeys(_open(root) if named else root.walk())
    return root, [site for site in sites if site not in tabled]


def _open(root: Node) -> Iterator[Node]:
    for node in root.walk():
        if node.op == "named" and not holds_form(node.args[0]):
            yield from node.args[0].walk()


def holds_form(formula: Node) -> bool:
    return any(node.op == "named" for node in formula.walk())
