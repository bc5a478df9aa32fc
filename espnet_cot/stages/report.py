"""Stage 12: `exp/RESULTS.md`, the same tables in LaTeX, and a page to look at and listen to."""

import logging

from espnet_cot.data.manifests import read_exchanges
from espnet_cot.files.atomic import write_text
from espnet_cot.files.markdown import escaped
from espnet_cot.files.records import Record, read_versioned
from espnet_cot.reporting.documents import code_block, latex, markdown, paragraphs
from espnet_cot.reporting.names import CODEC
from espnet_cot.reporting.results import Results
from espnet_cot.reporting.tables import LEGEND, tables_of
from espnet_cot.stages import products
from espnet_cot.stages.clips import corpus_clips
from espnet_cot.stages.phase import HISTORY, HISTORY_FORMAT
from espnet_cot.stages.provenance import method
from espnet_cot.stages.recipe import Recipe
from espnet_cot.stages.results import text_metrics, write_results

log = logging.getLogger(__name__)

PAGE = "index.html"


def run(recipe: Recipe) -> None:
    for tag in (*recipe.systems, CODEC):
        for set_name in recipe.test_sets:
            recipe.require(products.scores(tag, set_name))
    results = write_results(recipe)
    tables, sections = [table for each in results.sets for table in tables_of(each)], method(recipe, results)
    how = "".join(f"## {escaped(title)}\n\n{code_block(text)}" for title, text in sections.items())
    write_text(
        recipe.root / "exp/RESULTS.md", f"# Results\n\n{paragraphs(LEGEND)}{markdown(tables)}{how}".rstrip() + "\n"
    )
    write_text(recipe.root / "exp/results.tex", latex(tables, LEGEND))
    scores = [products.scores(each.about.tag, each.set_name) for each in results.scored]
    work = recipe.work(products.REPORT, {"report": recipe.settings.report, "method": sections}, *scores)
    if recipe.needs_doing(work, is_a_result=False):
        page = _page(recipe, results, sections)
        with work.building() as folder:
            write_text(folder / PAGE, page)
    log.info("Wrote RESULTS.md, results.tex and report/%s in %s", PAGE, recipe.root / "exp")


def _page(recipe: Recipe, results: Results, sections: dict[str, str]) -> str:
    from espnet_cot.reporting.page import Originals, Page

    originals = {
        name: Originals(read_exchanges(recipe.path(products.data(name))), corpus_clips(recipe, name))
        for name in dict.fromkeys(each.set_name for each in results.scored)
    }
    page = Page(recipe.root, text_metrics(recipe.settings.score), recipe.settings.report.exchanges)
    return page.render(results, originals, _histories(recipe, results), sections)


def _histories(recipe: Recipe, results: Results) -> dict[str, Record]:
    tags = dict.fromkeys(["pretrain", *(each.about.tag for each in results.scored)])
    paths = {tag: recipe.path(products.model(tag)) / HISTORY for tag in tags}
    return {tag: read_versioned(path, HISTORY_FORMAT) for tag, path in paths.items() if path.is_file()}
