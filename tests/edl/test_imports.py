"""The order of imported functions, and where imported files are found."""

import random

import pytest

from sgxperf.edl import load_interface
from sgxperf.errors import InputError
from support.edl import (
    also_with_edger8r,
    enclave,
    needs_edger8r,
    numbering,
    real_tables,
    refusal,
    tables,
    write,
)


def library(ocalls, *imports):
    """`library("x y", "a *", "b f,g")`: the imports stand first, which does not matter."""
    lines = ['from "{}.edl" import {};'.format(*statement.split()) for statement in imports]
    declarations = " ".join(f"void {name}();" for name in ocalls.split())
    return "\n".join([*lines, f"untrusted {{ {declarations} }};"])


def project(folder, top, **others):
    files = {f"{name}.edl": f"enclave {{\n{body}\n}};" for name, body in others.items()}
    return write(folder, {"top.edl": enclave(top), **files})


@pytest.mark.parametrize(
    ("top", "others", "expected"),
    [
        (
            library("m", "a *", "b *"),
            {"a": library("a", "c *"), "b": library("b", "c *"), "c": library("c")},
            "m a c b",
        ),
        (library("", "a z,x"), {"a": library("x y z")}, "x z"),
        (library("", "a *"), {"a": library("a", "b y"), "b": library("x y")}, "a y"),
        (library("", "a x"), {"a": library("a", "b y"), "b": library("x y")}, "x"),
        (library("", "a y", "b *", "a *"), {"a": library("x y"), "b": library("b")}, "y b x"),
    ],
    ids=["diamond", "declared order", "star obeys lists", "names override lists", "repeat"],
)
@also_with_edger8r
def test_order(tmp_path, top, others, expected, asks_edger8r):
    path = project(tmp_path, top, **others)
    assert numbering(load_interface(path))[1] == expected.split()
    if asks_edger8r:
        assert real_tables(path)[1] == expected.split()


@pytest.mark.parametrize(
    ("top", "others", "place", "cause"),
    [
        (library("", "a *"), {}, "top.edl:2", 'cannot find "a.edl"'),
        (library("", "a q"), {"a": library("x")}, "top.edl:2", "cannot import `q`"),
        (
            library("", "a x"),
            {"a": library("", "b *", "c *"), "b": library("x"), "c": library("y")},
            "top.edl:2",
            "c.edl does not declare it",
        ),
        (library("", "top *"), {}, "top.edl:2", "circular import"),
        (library("", "a x"), {"a": library("x", "./a *")}, "a.edl:2", "circular import"),
        (library("x", "a *"), {"a": library("x")}, "a.edl:2", "already declared at"),
        (library("", "a x", "a y", "a y"), {"a": library("x y")}, "a.edl:2", "imported twice"),
        (library("", "a *"), {"a": "\nnonsense"}, "a.edl:3", "syntax error"),
    ],
)
@also_with_edger8r
def test_refusals(tmp_path, top, others, place, cause, asks_edger8r):
    path = project(tmp_path, top, **others)
    message = refusal(path)
    assert message.startswith(f"{tmp_path}/{place}: ")
    assert cause in message
    if asks_edger8r:
        assert real_tables(path) is None


def test_search_order(tmp_path, monkeypatch):
    folders = ["first", "second", "third", "top", "work", "lib", "sdk/include"]
    files = {"top/e.edl": enclave(library("", "../lib/middle *"))}
    files["lib/middle.edl"] = f"enclave {{ {library('', 'a *')} }};"
    files |= {f"{name}/a.edl": f"enclave {{ {library(name[:3])} }};" for name in folders}
    path = write(tmp_path, files)
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("SGX_SDK", str(tmp_path / "sdk"))
    search_path = [f"{tmp_path}/first::{tmp_path}/second", tmp_path / "third"]
    for folder in folders:
        interface = load_interface(path, search_path)
        assert numbering(interface)[1] == [folder[:3]]
        # A build could have taken another file unless the order is spelled out or nothing is left.
        in_doubt = folder in ("first", "second", "top", "work")
        assert ["differs" in warning.message for warning in interface.warnings] == [True] * in_doubt
        (tmp_path / folder / "a.edl").unlink()
    assert f"{tmp_path}/sdk/include" in refusal(path, search_path)


def test_identical_copies_and_a_folder_with_a_colon_draw_no_warning(tmp_path):
    copy = f"enclave {{ {library('x')} }};"
    files = {"e.edl": enclave(library("", "a *")), "c:d/a.edl": copy, "other/a.edl": copy}
    interface = load_interface(write(tmp_path, files), [tmp_path / "c:d", tmp_path / "other"])
    assert interface.ocalls[0].location.file == tmp_path / "c:d/a.edl"
    assert interface.warnings == ()


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("sgx_tstdc.edl", "set SGX_SDK"),
        ("", "with -I"),
        ("a\0b", "a\\x00b"),
        ("n" * 5000, "with -I"),
    ],
    ids=["sdk", "empty", "nul", "long"],
)
def test_a_missing_import_gets_a_fitting_hint(tmp_path, monkeypatch, name, hint):
    monkeypatch.delenv("SGX_SDK", raising=False)
    assert hint in refusal(write(tmp_path, {"e.edl": enclave(f'from "{name}" import *;')}))


def random_project(generator):
    """Mostly acyclic. Some files share a base name, as sgx_edger8r then takes them for one."""
    paths = generator.sample(["a", "b", "c", "d", "sub/a", "e-1", "e_1"], generator.randint(2, 5))
    paths = ["top", *paths]
    owned = {
        path: [
            f"{kind}_{path.replace('sub/', '')[0]}{i}"
            for kind in "eo"
            for i in generator.sample(range(5), generator.randint(0, 2))
        ]
        for path in paths
    }
    files = {}
    for position, path in enumerate(paths):
        items = [
            f"{'trusted { public' if name[0] == 'e' else 'untrusted {'} void {name}(); }};"
            for name in owned[path]
        ]
        later = paths[position + 1 :] if generator.random() < 0.98 else paths
        for _ in range(generator.randint(path == "top", 3) if later else 0):
            target = generator.choice(later)
            pool = owned[target if generator.random() < 0.9 else generator.choice(later)]
            names = generator.sample(pool, generator.randint(0, len(pool)))
            names = names if generator.random() < 0.5 else []
            items.append(f'from "{target}.edl" import {", ".join(names) or "*"};')
        generator.shuffle(items)
        body = "\n".join(items)
        files[f"{path}.edl"] = enclave(body) if path == "top" else f"enclave {{\n{body}\n}};"
    return files


@needs_edger8r
def test_random_import_graphs_are_numbered_or_refused_as_by_edger8r(tmp_path, monkeypatch):
    # Without gcc, sgx_edger8r reads the files as they are, and far faster.
    monkeypatch.setenv("PATH", "")
    accepted = 0
    for seed in range(300):
        path = write(tmp_path / str(seed), random_project(random.Random(seed)))
        try:
            ours = tables(load_interface(path))
        except InputError:
            ours = None
        assert ours == real_tables(path), seed
        accepted += ours is not None
    assert 100 < accepted < 280
