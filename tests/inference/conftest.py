import pytest


@pytest.fixture
def pyplot(monkeypatch):
    """Draws without a screen. `show` renders every figure, so that a fault in drawing surfaces."""
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    monkeypatch.setattr(
        pyplot, "show", lambda: [pyplot.figure(n).canvas.draw() for n in pyplot.get_fignums()]
    )
    yield pyplot
    pyplot.close("all")
