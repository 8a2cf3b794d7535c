"""The README's chart."""

from matplotlib import rc_context
from matplotlib.figure import Figure


def draw(speedups, path):
    """`speedups` maps a case to (ratio, the leading rival, whether that rival finished in time)."""
    ratios = [ratio for ratio, _, _ in speedups.values()]
    labels = [
        f"{ratio:.1f}x {leader}" if finished else f"over {ratio:.1f}x"
        for ratio, leader, finished in speedups.values()
    ]
    figure = Figure(figsize=(8, 1 + 0.25 * len(ratios)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(list(speedups), [ratio - 1 for ratio in ratios], left=1, height=0.7, color="#2a6fb0")
    axes.bar_label(bars, labels, padding=4, fontsize=8)
    axes.set(xscale="log", xlim=(min(1, *ratios), 4 * max(ratios)))
    axes.set_xlabel("Speed-up over scikit-learn's fastest solver, to within 1e-6 of the optimum")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_ylim(len(ratios) - 0.4, -0.6)
    axes.spines[["top", "right"]].set_visible(False)
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "fastlogreg"}):
        figure.savefig(path, metadata={"Date": None})
