import json

from hypothesis import given, settings
from hypothesis import strategies as st

from core.codec import decode, encode, to_json
from core.plan import Absent, Plan
from core.verdict import Hold


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.builds(Plan, verify=..., subtasks=..., test_changes=...) | st.from_type(Hold))
def test_what_is_stored_comes_back_equal(value):
    for stored in (to_json(value), json.dumps(encode(value, defaults=False))):
        assert decode(type(value), json.loads(stored)) == value


def test_a_field_can_be_stored_under_a_word_that_python_reserves():
    assert encode(Absent("old", ["src"]), defaults=False) == {"absent": "old", "in": ["src"]}
