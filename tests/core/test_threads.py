import pytest

from shotlab.core.threads import run_ahead


def test_running_ahead_passes_errors_on_and_stops_when_left():
    with run_ahead((1 // n for n in (1, 0)), depth=1) as items, pytest.raises(ZeroDivisionError):
        list(items)
    source = iter(range(1000))
    with run_ahead(source, depth=2) as items:
        assert next(items) == 0
    assert next(source) < 10
