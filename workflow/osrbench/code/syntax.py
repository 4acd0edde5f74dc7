"""A canonical form of Python statements, for hashing.

It omits what cannot change a result: layout, comments, the text of messages and the names of local
variables. It is equal across Python versions. Stored keys depend on it, so a change here retrains
every user's method: `tests/code/test_fingerprints.py` pins it.
"""

import ast
from collections.abc import Mapping
from typing import Any

IGNORED_FIELDS = {"ctx", "kind", "type_comment"}
MESSAGE_FUNCTIONS = {"print", "warnings.warn"} | {
    f"{logger}.{level}"
    for logger in ("log", "logger", "logging")
    for level in ("debug", "info", "warning", "error", "exception")
}


def number_local_variables(function: ast.FunctionDef) -> dict[str, int]:
    """Number the names that the function binds. Parameters keep theirs, for keyword calls."""
    nodes = list(ast.walk(function))
    bound = [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
    public = {node.arg for node in nodes if isinstance(node, ast.arg)}
    for node in nodes:
        if isinstance(node, ast.Global):
            public.update(node.names)
        elif isinstance(node, ast.ClassDef):  # its attributes are bound like variables
            return {}
    return {name: index for index, name in enumerate(dict.fromkeys(bound)) if name not in public}


def is_message(node: ast.AST) -> bool:
    match node:
        case ast.Raise():
            return True
        case ast.Expr(value=ast.Call(func=function)):
            return ast.unparse(function) in MESSAGE_FUNCTIONS
    return False


def serialize_message(statement: Any, local_variables: Mapping[str, int] | None) -> Any:
    """Keep the exception or function, and the calls in its arguments, which may have effects."""
    call = statement.exc if isinstance(statement, ast.Raise) else statement.value
    if not isinstance(call, ast.Call):
        return serialize_node(call, local_variables)
    nested_calls = [node for node in ast.walk(call) if isinstance(node, ast.Call)][1:]
    return serialize_node([call.func, *nested_calls], local_variables)


def serialize_node(node: Any, local_variables: Mapping[str, int] | None = None) -> Any:
    """Return a syntax tree as nested lists and dicts that JSON can encode."""
    match node:
        case list():
            return [serialize_node(item, local_variables) for item in node]
        case ast.Constant(value=value):
            return ascii(value)
        case ast.Name(id=name):
            return {"Name": (local_variables or {}).get(name, name)}
        case ast.JoinedStr(values=parts):  # some Python versions add empty parts
            parts = [part for part in parts if getattr(part, "value", None) != ""]
            return {"JoinedStr": serialize_node(parts, local_variables)}
        case ast.FunctionDef() if local_variables is None:
            local_variables = number_local_variables(node)
        case ast.AST() if is_message(node):
            return {type(node).__name__: serialize_message(node, local_variables)}
    if not isinstance(node, ast.AST):
        return node
    fields = {
        name: serialize_node(value, local_variables)
        for name, value in ast.iter_fields(node)
        if value and name not in IGNORED_FIELDS  # new Python versions add empty fields
    }
    return {type(node).__name__: fields}
