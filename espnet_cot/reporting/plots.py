"""The plots of a report, as SVG."""

import io
import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from espnet_cot.files.point_names import POINT, point_order, swept_values
from espnet_cot.files.records import Record
from espnet_cot.reporting.names import CORRUPTION
from espnet_cot.reporting.results import SetResults
from espnet_cot.reporting.tables import TESTED

# Users' names are not formulas, and equal figures give equal bytes.
STYLE = {"text.parse_math": False, "svg.hashsalt": "", "axes.spines.top": False, "axes.spines.right": False}


@rc_context(STYLE)  # type: ignore[arg-type]
def training_curves(histories: Mapping[str, Record]) -> bytes | None:
    """A panel per link, with each model's dev loss and, fainter, its training loss."""
    names = (name for history in histories.values() for point in history["dev"] for name in point)
    links = list(dict.fromkeys(name for name in names if name.endswith("/loss")))
    if not links:
        return None
    columns = min(len(links), 4)
    rows = -(-len(links) // columns)
    figure, handles = Figure(figsize=(3.2 * columns + 1.5, 3 * rows), layout="constrained"), {}
    for place, link in enumerate(links, 1):
        axes = figure.add_subplot(rows, columns, place)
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


@rc_context(STYLE)  # type: ignore[arg-type]
def sweep(results: SetResults, key: str) -> bytes | None:
    """A panel for each main metric, with a line through each system's points."""
    lines: dict[str, dict[str, str]] = defaultdict(dict)  # tags, by the rest of the tag and by this setting's value
    for tag in sorted(results.systems, key=point_order):
        if value := swept_values(tag).get(key):
            lines[tag.replace(f"{POINT}{key}={value}", "")][value] = tag
    tags = [tag for line in lines.values() for tag in line.values()]
    if not (metrics := [m for m in reversed(TESTED) if any((tag, m) in results.rows for tag in tags)][:4]):
        return None
    values = list(dict.fromkeys(value for line in lines.values() for value in line))
    figure, handles = Figure(figsize=(3 * len(metrics) + 1.5, 3.2), layout="constrained"), {}
    for axes, metric in zip(figure.subplots(1, len(metrics), squeeze=False)[0], metrics, strict=True):
        for number, (name, line) in enumerate(lines.items()):
            rows = {values.index(v): row for v, tag in line.items() if (row := results.rows.get((tag, metric)))}
            if rows:
                [handles[name]] = axes.plot([*rows], [row["value"] for row in rows.values()], "o-", color=f"C{number}")
            for place, row in rows.items():
                axes.plot([place] * 2, [row["low"], row["high"]], color=f"C{number}", alpha=0.4)
        axes.set(title=metric, xlabel=key, xticks=range(len(values)), xticklabels=values)
    figure.legend(handles.values(), handles.keys(), loc="outside right center", frameon=False)
    return _svg(figure)


@rc_context(STYLE)  # type: ignore[arg-type]
def passes(curves: Mapping[str, Record]) -> bytes | None:
    """Each system's dev WER after each pass, for `stt` and for `tts`. A ring marks the chosen one."""
    if not any(curve.get(task) for curve in curves.values() for task in ("stt", "tts")):
        return None
    figure, handles = Figure(figsize=(9, 3.2), layout="constrained"), {}
    titles = {"stt": "transcripts", "tts": "speech, as the dev judge hears it"}
    for axes, (task, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        for number, (tag, curve) in enumerate(curves.items()):
            if values := curve.get(task):
                [handles[tag]] = axes.plot(range(1, len(values) + 1), values, "o-", color=f"C{number}", markersize=4)
                axes.plot(values.index(min(values)) + 1, min(values), "o", color=f"C{number}", ms=11, mfc="none")
        axes.set(title=title, xlabel="passes", ylabel="dev WER (%)", ylim=(0, 1.1 * axes.get_ylim()[1]))
        axes.xaxis.get_major_locator().set_params(integer=True)
    figure.legend(handles.values(), handles.keys(), loc="outside right center", frameon=False)
    return _svg(figure)


@rc_context(STYLE)  # type: ignore[arg-type]
def spectrograms(rows: Sequence[tuple[str, Mapping[str, Any]]], frame_rate: float) -> bytes | None:
    """For each text, log-mel [frames, bins] by its source, all on the scale of the first."""
    if not rows:
        return None
    figure = Figure(figsize=(4.2 * len(rows[0][1]), 1.9 * len(rows)), layout="constrained")
    for panels, (text, mels) in zip(figure.subplots(len(rows), len(rows[0][1]), squeeze=False), rows, strict=True):
        top = next(iter(mels.values())).max()
        for axes, (source, mel) in zip(panels, mels.items(), strict=True):
            extent = 0, len(mel) / frame_rate, 0, mel.shape[1]
            axes.imshow(mel.T, origin="lower", aspect="auto", extent=extent, cmap="magma", vmin=top - 3.5, vmax=top)
            axes.set_title(f"{source}: {textwrap.shorten(text, 40)}", fontsize=9, loc="left")
    figure.supxlabel("seconds", fontsize=10)
    figure.supylabel("mel bin", fontsize=10)
    return _svg(figure)


def _svg(figure: Figure) -> bytes:
    figure.savefig(file := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return file.getvalue()
