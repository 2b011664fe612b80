from core.recent import Recent


def test_what_is_in_use_stays_and_the_rest_keeps_within_the_capacity():
    recent = Recent(100)
    recent.keep("in use", "value", 10)
    for number in range(50):
        recent.keep(number, f"value {number}", 10)
        assert recent.get("in use") == "value"
    assert recent.get(49) == "value 49"
    assert [recent.get(number) for number in range(38)] == [None] * 38
