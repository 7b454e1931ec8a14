"""The rules of docs/architecture.md that import-linter cannot see."""

import ast
import re

from tests.support.server import ROOT

FEATURES = [
    folder
    for folder in (ROOT / "app").iterdir()
    if (folder / "__init__.py").exists() and folder.name not in ("api", "cli", "server", "simulator", "web")
]
# These keep the installation and the open transaction in Flask's application context.
CONTEXT = {"context.py", "transactions.py", "engines.py"}


def nodes(kind):
    for path in (path for folder in FEATURES for path in folder.rglob("*.py")):
        yield from ((path, node) for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, kind))


def test_features_know_nothing_of_a_request():
    imported = {
        (str(path.relative_to(ROOT)), alias.name)
        for path, node in nodes(ast.ImportFrom)
        if node.module.split(".")[0] in ("flask", "flask_login", "htmx_flask")
        for alias in node.names
        if not (path.name in CONTEXT and alias.name in ("current_app", "g"))
    }
    assert {name for _, name in imported} == {"Flask"}, imported


def test_a_function_that_is_given_the_time_does_not_read_the_clock():
    given = [
        (path, node)
        for path, node in nodes(ast.FunctionDef)
        if any(one.arg == "now" for one in (*node.args.args, *node.args.kwonlyargs))
    ]
    assert given
    assert [(path.name, node.name) for path, node in given if "datetime.now(" in ast.unparse(node)] == []


def test_rules_never_read_the_clock():
    calls = [(path, ast.unparse(node.func)) for path, node in nodes(ast.Call) if path.parent.name == "rules"]
    assert calls
    assert [path.name for path, call in calls if call in ("datetime.now", "date.today")] == []


def test_the_architecture_names_every_package_and_only_files_that_exist():
    text = (ROOT / "docs/architecture.md").read_text()
    assert [folder.name for folder in FEATURES if f"`{folder.name}/`" not in text] == []
    named = re.findall(r"`([\w/]+/\w+\.(?:py|html|txt|md))`", text)
    assert named
    assert [name for name in named if not ((ROOT / name).exists() or (ROOT / "app" / name).exists())] == []
