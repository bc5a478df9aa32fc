"""Training curves and the corruption plot, as SVG."""

import io
from collections import defaultdict
from collections.abc import Mapping

from matplotlib import rc_context
from matplotlib.figure import Figure

from espnet_cot.files.records import Record
from espnet_cot.reporting.names import CORRUPTION
from espnet_cot.reporting.results import SetResults

# Users' names are not formulas, and equal figures give equal bytes.
STYLE = {"text.parse_math": False, "svg.hashsalt": "", "axes.spines.top": False, "axes.spines.right": False}


@rc_context(STYLE)  # type: ignore[arg-type]
def training_curves(histories: Mapping[str, Record]) -> bytes | None:
    """A panel per link, with each model's dev loss and, fainter, its training loss."""
    names = (name for history in histories.values() for point in history["dev"] for name in point)
    links = list(dict.fromkeys(name for name in names if name.endswith("/loss")))
    if not links:
        return None
    figure, handles = Figure(figsize=(3.2 * len(links) + 1.5, 3), layout="constrained"), {}
    for axes, link in zip(figure.subplots(1, len(links), squeeze=False)[0], links, strict=True):
        for number, (tag, history) in enumerate(histories.items()):
            train, dev = ([(p["step"], p[link]) for p in history.get(s, ()) if link in p] for s in ("train", "dev"))
            if dev:
                axes.plot(*zip(*train, strict=True), color=f"C{number}", alpha=0.3, linewidth=1)
                [handles[tag]] = axes.plot(*zip(*dev, strict=True), "o-", color=f"C{number}", markersize=3)
        axes.set(title=link.removesuffix("/loss"), xlabel="step", yscale="log")
        # The usual labels of a log axis are formulas. Within one decade, the minor ticks must carry them.
        low, high = axes.get_ylim()
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter("{x:g}" if high < 10 * low else "")
    figure.axes[0].set_ylabel("loss")
    figure.legend(handles.values(), handles.keys(), loc="outside right center", frameon=False)
    return _svg(figure)


@rc_context(STYLE)  # type: ignore[arg-type]
def corruption(results: SetResults) -> bytes | None:
    """What is heard of the reply, by how wrong a transcript each model was handed."""
    lines = defaultdict(list)
    for tag in results.group(CORRUPTION):
        given, heard = (results.rows.get((tag, metric)) for metric in ("given_transcript_wer", "speech_rouge1"))
        if given and heard:
            bounds = [heard["value"] if heard[end] is None else heard[end] for end in ("low", "high")]
            lines[results.systems[tag].about.against or tag].append((given["value"], heard["value"], *bounds))
    if not lines:
        return None
    figure = Figure(figsize=(5.5, 3.4), layout="constrained")
    axes, handles = figure.subplots(), []
    for points in lines.values():
        errors, values, lows, highs = zip(*sorted(points), strict=True)
        handles += axes.plot(errors, values, "o-")
        axes.fill_between(errors, lows, highs, alpha=0.15)
    axes.set(xlabel="WER of the transcript handed in (%)", ylabel="speech_rouge1 (%)")
    axes.legend(handles, lines.keys(), frameon=False)
    return _svg(figure)


def _svg(figure: Figure) -> bytes:
    figure.savefig(file := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return file.getvalue()
