"""A source file as a list of its parts. Nothing is run."""

import ast
import functools
import re
import warnings

from heldapart.prompts import braces
from heldapart.prompts.parts import Import, Kind, Part

PYTHON = (".py", ".pyi", ".pyw")
BRACES = (
    *(".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".cu", ".cs", ".java", ".kt", ".swift", ".go"),
    *(".rs", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".sol", ".circom", ".zig", ".php"),
)
_LARGEST = 4 << 20  # characters; a larger file is treated as plain text


@functools.lru_cache(maxsize=1024)
def outline(name: str, text: str) -> tuple[Part, ...] | None:
    """None if the language is unknown or the text is not valid. It may be indented as a whole."""
    if len(text) > _LARGEST:
        return None
    if name.endswith(BRACES):
        return braces.statements(text)
    if not name.endswith(PYTHON) or "\r" in text:
        return None
    first = re.search(r"^([ \t]*)[^\s#]", text, re.MULTILINE)
    indented = bool(first and first[1])
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(f"if 1:\n{text}" if indented else text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    body = tree.body
    if indented and isinstance(wrapper := ast.increment_lineno(tree, -1).body[0], ast.If):
        body = [*wrapper.body, *body[1:]]
    lines = text.split("\n")
    return tuple(_part(node, lines) for node in body)


def inner_functions(function: Part, lines: list[str]) -> list[Part]:
    """Those inside a Python function, at any depth. An outline leaves them out."""
    source = lines[function.header : function.end]
    wrapper = ["if 1:"] if source[0][0].isspace() else []
    with warnings.catch_warnings(action="ignore"):
        tree = ast.parse("\n".join([*wrapper, *source]))
    nodes = ast.walk(ast.increment_lineno(tree, function.header - len(wrapper)))
    found = [n for n in nodes if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)]
    return [_part(node, lines) for node in found[1:]]


def _part(node: ast.stmt, lines: list[str]) -> Part:
    header, end = node.lineno - 1, node.end_lineno or node.lineno
    start, body, name, takes_self, docstring = header, header + 1, "", False, range(0)
    kind: Kind = "other"
    members: list[ast.stmt] = []
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        name, first = node.name, node.body[0]
        start = min([header, *(decorator.lineno - 1 for decorator in node.decorator_list)])
        opening = [first, *getattr(first, "decorator_list", ())]
        body = max(min(inner.lineno for inner in opening) - 1, header + 1)
        while body > header + 1 and lines[body - 1].lstrip()[:1] in ("", "#"):
            body -= 1
        if _is_string(first) and first.lineno - 1 > header:
            docstring = range(first.lineno - 1, first.end_lineno or first.lineno)
        if isinstance(node, ast.ClassDef):
            kind, members = "class", node.body if first.lineno - 1 > header else []
        else:
            kind, arguments = "function", [*node.args.posonlyargs, *node.args.args]
            takes_self = bool(arguments) and arguments[0].arg in ("self", "cls")
    elif isinstance(node, ast.Import | ast.ImportFrom):
        kind = "import"
    elif isinstance(node, ast.Assign | ast.AnnAssign):
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        if isinstance(target, ast.Name):
            kind, name = "value", target.id
    elif isinstance(node, ast.If):
        members = [*node.body, *node.orelse]
    elif isinstance(node, ast.Try):
        members = [*node.body, *(s for handler in node.handlers for s in handler.body)]
        members += node.orelse
    elif _is_string(node):
        kind = "docstring"
    uses, imports, strings = _scan(node, skip=members if kind == "class" else [])
    parts = tuple(_part(member, lines) for member in members)
    verbatim = strings.union(*(part.verbatim for part in parts)).difference(docstring)
    if kind == "docstring":
        verbatim = frozenset()
    return Part(
        kind, name, start, header, body, end, uses, parts, imports, takes_self, docstring, verbatim
    )


def _is_string(node: ast.stmt) -> bool:
    value = node.value if isinstance(node, ast.Expr) else None
    return isinstance(value, ast.Constant) and isinstance(value.value, str)


def _scan(
    root: ast.stmt, skip: list[ast.stmt]
) -> tuple[frozenset[str], tuple[Import, ...], frozenset[int]]:
    """The names that a statement reads, its imports, and the lines that continue its strings."""
    uses: set[str] = set()
    imports: list[Import] = []
    strings: set[int] = set()
    local: set[str] = set()
    skipped = set(map(id, skip))
    todo: list[ast.AST] = [root]
    while todo:
        node = todo.pop()
        attributes = ""
        while isinstance(node, ast.Attribute):
            attributes = f".{node.attr}{attributes}"
            node = node.value
        if isinstance(node, ast.Name):
            (local if isinstance(node.ctx, ast.Store) else uses).add(node.id + attributes)
            continue
        if attributes:
            uses.add(attributes)
        if isinstance(node, ast.arg):
            local.add(node.arg)
        elif isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                imports.append(Import(alias.asname or top, alias.name if alias.asname else top))
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            imports += [Import(a.asname or a.name, module, a.name) for a in node.names]
        elif isinstance(node, ast.Constant | ast.JoinedStr):
            strings.update(range(node.lineno, node.end_lineno or node.lineno))
        annotation = getattr(node, "annotation", None) or getattr(node, "returns", None)
        if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
            uses.update(re.findall(r"[A-Za-z_][\w.]*", annotation.value))
        todo += (child for child in ast.iter_child_nodes(node) if id(child) not in skipped)
    if isinstance(root, ast.FunctionDef | ast.AsyncFunctionDef):
        local -= {"self", "cls"}
        for node in ast.walk(root):
            local.difference_update(node.names if isinstance(node, ast.Global) else ())
        # Of a local variable only the attributes matter: they may be methods of the project.
        split = (name.partition(".") for name in uses)
        uses = {("" if head in local else head) + dot + rest for head, dot, rest in split} - {""}
    return frozenset(uses), tuple(imports), frozenset(strings)
