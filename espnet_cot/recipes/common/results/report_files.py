"""`exp/RESULTS.md`, the same tables in LaTeX, a page to share, and one to listen to."""

import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from espnet_cot.files.atomic import write_text
from espnet_cot.files.markdown import escaped
from espnet_cot.files.point_names import swept_values
from espnet_cot.files.records import Record, read_versioned
from espnet_cot.recipes.common import artifacts
from espnet_cot.recipes.common.recipe import BaseRecipe
from espnet_cot.recipes.common.results.gathering import text_metrics, write_results
from espnet_cot.recipes.common.results.provenance import method
from espnet_cot.recipes.common.training_run import HISTORY, HISTORY_FORMAT
from espnet_cot.reporting.documents import code_block, latex, markdown, paragraphs
from espnet_cot.reporting.layout import Layout, Originals
from espnet_cot.reporting.results import Results

log = logging.getLogger(__name__)

PAGE = "index.html"
LISTENING_PAGE = "PRIVATE_listening.html"  # it holds the corpus's words and voices


def write_report(
    recipe: BaseRecipe,
    layout: Layout,
    originals_of: Callable[[str], Originals],
    figures_of: Callable[[Results], Mapping[str, bytes | None]] = lambda _: {},
    corpus_figures_of: Callable[[Results], Mapping[str, bytes | None]] = lambda _: {},
    supplied_by: Callable[[str, str], Mapping[str, Collection[str]] | None] = lambda *_: None,
) -> None:
    """`supplied_by` gives `Scored.supplied`, for a tag and a set."""
    for tag in (*recipe.systems, recipe.floor.tag):
        for set_name in recipe.test_sets:
            recipe.require(artifacts.scores(tag, set_name))
    results = write_results(recipe)
    scored = [replace(each, supplied=supplied_by(each.about.tag, each.set_name)) for each in results.scored]
    if any(each.supplied is not None for each in scored):
        results = Results(scored, results.resamples)
    tables, sections = [table for each in results.sets for table in layout.tables_of(each)], method(recipe, results)
    how = "".join(f"## {escaped(title)}\n\n{code_block(text)}" for title, text in sections.items())
    document = f"# Results\n\n{paragraphs(layout.legend)}{markdown(tables)}{how}"
    write_text(recipe.root / "exp/RESULTS.md", document.rstrip() + "\n")
    write_text(recipe.root / "exp/results.tex", latex(tables, layout.legend))
    scores = [artifacts.scores(each.about.tag, each.set_name) for each in results.scored]
    plan = recipe.plan(artifacts.REPORT, {"report": recipe.settings.report, "method": sections}, *scores)
    if recipe.needs_doing(plan, is_a_result=False):
        from espnet_cot.reporting import plots
        from espnet_cot.reporting.page import Page

        originals = {name: originals_of(name) for name in dict.fromkeys(each.set_name for each in results.scored)}
        page = Page(recipe.root, layout, text_metrics(recipe.settings.score), recipe.settings.report.exchanges)
        swept = {(each, key): None for each in results.sets for tag in each.systems for key in swept_values(tag)}
        sweeps = {f"{key} on {each.name}": plots.sweep(each, key) for each, key in swept}
        figures = {**sweeps, **figures_of(results)}, corpus_figures_of(results)
        plain, listening = page.render(results, originals, _histories(recipe, results), sections, *figures)
        with plan.building() as folder:
            write_text(folder / PAGE, listening if recipe.settings.report.share_corpus else plain)
            write_text(folder / LISTENING_PAGE, listening)
            for title, svg in sweeps.items():
                if svg:
                    (folder / f"{title.replace(' ', '_')}.svg").write_bytes(svg)
    log.info("Wrote RESULTS.md, results.tex and report/ in %s", recipe.root / "exp")


def _histories(recipe: BaseRecipe, results: Results) -> dict[str, Record]:
    tags = dict.fromkeys(["pretrain", *(each.about.tag for each in results.scored)])
    paths = {tag: recipe.path(artifacts.model(tag)) / HISTORY for tag in tags}
    return {tag: read_versioned(path, HISTORY_FORMAT) for tag, path in paths.items() if path.is_file()}
