"""Graph traversal."""

from collections.abc import Callable, Iterable


def find_closure[Node](
    nodes: Iterable[Node], get_neighbors: Callable[[Node], Iterable[Node]]
) -> set[Node]:
    """Return `nodes` and all that can be reached from them."""
    visited, stack = set(), list(nodes)
    while stack:
        if (node := stack.pop()) not in visited:
            visited.add(node)
            stack += get_neighbors(node)
    return visited
