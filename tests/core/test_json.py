"""Measuring how deep JSON goes."""

from hypothesis import given
from hypothesis import strategies as st

from cubemill.core.serialization import encode_json, is_nested_past

VALUES = st.recursive(
    st.sampled_from([1, None, "[{"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("a["), inner),
)


def depth(value):
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(depth, value.values() if isinstance(value, dict) else value), default=0)


@given(VALUES, st.integers(1, 4))
def test_depth_is_the_same_with_and_without_the_text(value, limit):
    for text in (None, encode_json(value)):
        assert is_nested_past(value, limit, text) == (depth(value) > limit)
