"""An EDL names the functions of its own image, or is refused."""

import pytest

from sgxperf.edl import load_interface
from sgxperf.errors import InputError
from sgxperf.trace.edl_binding import bind_interfaces
from sgxperf.trace.reading import open_trace
from support.traces import TraceBuilder


@pytest.fixture
def edl(tmp_path):
    """Writes an EDL with one call a line, the first ecall on line 2. `-name` is private."""

    def write(name, ecalls, ocalls=""):
        lines = ["enclave { trusted {"]
        lines += [f"{'public ' * (e[0] != '-')}void {e.lstrip('-')}();" for e in ecalls.split()]
        lines += ["}; untrusted {"]
        for ocall in ocalls.split():
            ocall_name, _, allowed = ocall.partition(">")
            lines += [f"void {ocall_name}() allow({allowed});"]
        (tmp_path / name).write_text("\n".join([*lines, "}; };"]))
        return load_interface(tmp_path / name)

    return write


@pytest.fixture
def record(tmp_path):
    """Writes a trace with an enclave for each dictionary of `TraceBuilder.image` arguments."""

    def write(first, *others):
        builder = TraceBuilder(tmp_path / "trace.db", **first)
        for image in others:
            builder.enclave(builder.image(**image))
        return builder

    return write


def bind(builder, *edls):
    with open_trace(builder.close()) as trace:
        return bind_interfaces(trace, edls)


def labels(binding):
    return [function.label for function in binding.trace.functions.values()]


def files(binding):
    return {image_id: each.path.name for image_id, each in binding.interfaces.items()}


def refusal(builder, *edls):
    with pytest.raises(InputError) as raised:
        bind(builder, *edls)
    return f"{raised.value}\n{raised.value.hint}"


def test_a_stripped_program_gets_names_flags_and_allow_lists(record, edl):
    builder = record({"ecalls": [0, 1], "ocalls": [0, 1]})
    builder.ecall(0x7FFFFFFF, 10)
    builder.ecall(5, 10, status=0x1001)
    binding = bind(builder, edl("a.edl", "put -back", "write notify>back"))
    assert labels(binding) == ["put", "back", "write", "notify", "ecall#2147483647", "ecall#5"]
    functions = binding.trace.functions
    assert (functions[1].is_private, functions[2].is_private) == (False, True)
    assert (functions[3].allowed_ecall_indices, functions[4].allowed_ecall_indices) == ((), (1,))
    assert {i: each.location.line for i, each in binding.declarations.items()} == {
        1: 2,
        2: 3,
        3: 5,
        4: 6,
    }
    assert binding.notes == ()


@pytest.mark.parametrize(
    ("image", "ecalls", "ocalls", "cause"),
    [
        ({"ecalls": ["put", "get"]}, "get put", "", "2: .*ecall 0 is get here, but 'put' in"),
        (
            {"ecalls": [0, 1]},
            "a b c",
            "",
            "4: .*number of ecalls is 3 here, with imports, but 2 in",
        ),
        ({"ecalls": [0, 1]}, "a", "", "2: .*number of ecalls is 1 here"),
        ({"ecalls": [0], "ocalls": [0]}, "a", "", "1: .*number of ocalls is 0 here"),
        ({"ecalls": [0], "ocalls": [0, "wait"]}, "a", "wait x", "5: .*ocall 1 is x here"),
        ({"ecalls": [0, 1], "private": [0]}, "a -b", "", "2: .*a, is public here, but private in"),
    ],
)
def test_a_stale_edl_is_refused_with_file_line_and_cause(record, edl, image, ecalls, ocalls, cause):
    with pytest.raises(InputError, match=f"a.edl:{cause}"):
        bind(record(image), edl("a.edl", ecalls, ocalls))


@pytest.mark.parametrize(
    ("ecalls", "ocalls", "cause"),
    [
        ("a -b", "o>b", None),
        ("-a b", "o>b", "2: .*ecall 0, a, is private here, but it succeeded outside any ocall"),
        ("a b", "o>b", "3: .*ecall 1, b, is public here, but it was refused outside any ocall"),
        ("a -b", "o>a", "5: .*b, is not allowed in o here, but it succeeded inside ocall 0"),
    ],
)
@pytest.mark.parametrize("paused", [False, True])
def test_the_run_disproves_an_edl_that_no_name_checks(record, edl, ecalls, ocalls, cause, paused):
    builder = record({})
    with builder.ecall(0), builder.ocall(0):
        builder.ecall(1, 10)
    builder.ecall(1, 10, status=0x1007)
    if paused:
        builder.mark("pause")
    if cause and not paused:
        with pytest.raises(InputError, match=f"a.edl:{cause}"):
            bind(builder, edl("a.edl", ecalls, ocalls))
    else:
        assert labels(bind(builder, edl("a.edl", ecalls, ocalls))) == ["a", "o", "b"]


def test_without_counts_only_a_successful_call_proves_an_index(record, edl):
    builder = record({})
    builder.ecall(0, 10)
    builder.ecall(0x7FFFFFFE, 10)
    builder.ecall(2, 10, status=0x1001)
    binding = bind(builder, edl("a.edl", "a b"))
    assert labels(binding) == ["a", "ecall#2147483646", "ecall#2", "b"]
    assert "could not be checked" in binding.notes[0]

    builder.path.unlink()
    builder = record({})
    builder.ecall(2, 10)
    assert "but the trace has ecall 2" in refusal(builder, edl("a.edl", "a b"))


def test_an_ecall_made_private_since_the_recording_is_only_noted(record, edl):
    binding = bind(record({"ecalls": ["a", "b"]}), edl("a.edl", "a -b"))
    assert binding.notes[0].endswith("a.edl:3: b was public when the trace was recorded")
    assert binding.trace.functions[2].is_private is False


def test_one_edl_serves_every_build_whose_names_match(record, edl):
    builder = record({"ecalls": ["a"]}, {"ecalls": ["b"]}, {"ecalls": ["a"]}, {"ecalls": [0]})
    assert files(bind(builder, edl("a.edl", "a"))) == {1: "a.edl", 3: "a.edl"}


def test_stripped_images_are_told_apart(record, edl):
    builder = record(
        {"ecalls": [0, 1, 2]},
        {"ecalls": [0, 1], "private": [1]},
        {"ecalls": [0, 1], "private": [0]},
        {"ecalls": [0]},
        {"ecalls": [0], "interface": "keys"},
    )
    edls = [
        edl("rest.edl", "a"),
        edl("keys.edl", "b"),
        edl("p0.edl", "-a b"),
        edl("p1.edl", "a -b"),
    ]
    binding = bind(builder, *edls, edl("three.edl", "a b c"))
    assert files(binding) == {
        1: "three.edl",
        2: "p1.edl",
        3: "p0.edl",
        4: "rest.edl",
        5: "keys.edl",
    }


TWINS = (
    {"file": "/x/one/e.so", "ecalls": [0], "ocalls": ["print"], "interface": "a"},
    {"file": "/x/two/e.so", "ecalls": [0], "ocalls": ["print"], "interface": "a"},
)


@pytest.mark.parametrize("file", [None, "e.so"])
def test_an_ambiguous_match_is_refused_with_the_way_to_say_which(record, edl, file):
    interface = edl("a.edl", "a", "print")
    message = refusal(record(*TWINS), (file, interface) if file else interface)
    assert "fits more than one enclave" in message
    assert f"--edl /x/one/e.so={interface.path}" in message


def test_saying_which_settles_the_other_too(record, edl):
    edls = edl("a.edl", "a", "print"), ("one/e.so", edl("b.edl", "b", "print"))
    assert labels(bind(record(*TWINS), *edls)) == ["b", "print", "a", "print"]


def test_two_edls_for_one_image(record, edl):
    assert "both fit" in refusal(record({"ecalls": [0]}), edl("a.edl", "a"), edl("b.edl", "b"))


def test_the_same_edl_twice(record, edl):
    assert labels(bind(record({"ecalls": [0]}), edl("a.edl", "a"), edl("a.edl", "a"))) == ["a"]


def test_a_named_enclave_must_exist(record, edl):
    message = refusal(record({"ecalls": ["a"]}), ("signed.so", edl("a.edl", "a")))
    assert "no enclave is named signed.so\nIt has: enclave.signed.so." in message


def test_a_named_enclave_must_match(record, edl):
    assert "a.edl:2:" in refusal(record({"ecalls": ["a"]}), ("image#1", edl("a.edl", "b")))


def test_an_enclave_that_was_never_called_does_not_absorb_a_stale_edl(record, edl):
    assert "is b here" in refusal(record({"ecalls": ["a"]}, {}), edl("b.edl", "b"))


def test_an_enclave_that_was_never_called_may_have_its_edl_given(record, edl):
    binding = bind(record({"ecalls": ["a"]}, {}), edl("b.edl", "b"), edl("a.edl", "a"))
    assert files(binding) == {1: "a.edl"}


def test_a_wrongly_guessed_bridge_prefix_is_corrected(record, edl):
    builder = record({"ecalls": ["a"], "ocalls": ["app_write"], "interface": "my"})
    assert labels(bind(builder, edl("my_app.edl", "a", "write"))) == ["a", "write"]


def test_folded_bridges_get_their_own_names(record, edl):
    builder = record({"ecalls": ["a", "b"]})
    builder.update("functions", 2, name="a")
    assert labels(bind(builder, edl("a.edl", "a b"))) == ["a", "b"]
