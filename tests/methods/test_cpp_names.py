"""Long C++ names are shortened for summaries."""

import pytest

from sgxperf.analysis.functions.cpp_names import brief

TEXT = "std::__1::basic_string<char, std::__1::char_traits<char>, std::__1::allocator<char> >"


@pytest.mark.parametrize(
    ("name", "short"),
    [
        (f"{TEXT}::append({TEXT} const&)", "std::basic_string::append()"),
        (f"{TEXT}::data() const", "std::basic_string::data()"),
        (f"{TEXT} std::__1::operator+<char>({TEXT}&&, char)", "std::operator+()"),
        (f"Log& operator<< <{TEXT} >(Log&, int)", "operator<<()"),
        (f"Key::operator<({TEXT} const&) const", "Key::operator<()"),
        (f"Handle<{TEXT} >::operator->()", "Handle::operator->()"),
        (f"Handle<{TEXT} >::operator bool() const", "Handle::operator bool()"),
        (f"(anonymous namespace)::parse({TEXT})", "(anonymous namespace)::parse()"),
        (
            f"run({TEXT})::{{lambda(int)#1}}::operator()(int) const",
            "run()::{lambda()#1}::operator()()",
        ),
    ],
)
def test_a_long_name_loses_its_types(name, short):
    assert brief(name) == short


@pytest.mark.parametrize(
    "name", ["ns::parse(int)", "a_plain_c_function_" * 4, f"odd<({TEXT}", f"odd>({TEXT})"]
)
def test_short_plain_and_unbalanced_names_stay(name):
    assert brief(name) == name
