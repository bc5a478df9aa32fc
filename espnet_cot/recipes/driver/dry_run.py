"""--dry_run: which stages would do something, and why."""

from espnet_cot.console.errors import UserError
from espnet_cot.recipes.driver.checks import require_runnable
from espnet_cot.recipes.driver.run import Run


def dry_run(run: Run, first: int, last: int) -> None:
    busy: int | None = None  # the first stage that has work
    for stage in range(first, last + 1):
        if (name := run.steps[stage]) == "summary":
            break
        work = _work_of(run, stage, is_waiting=busy is not None)
        if name == "report":
            verdict = "writes the tables again"
        elif run.flags.force:
            verdict = "would be redone, for --force says so"
        elif work:
            verdict, busy = "would make", busy or stage
        else:
            verdict = f"depends on what stage {busy} makes" if busy else "up to date"
        print(f"Stage {stage}, {name}: {verdict}", *(work if not run.flags.force else ()), sep="\n    ")
    require_runnable(run, first, last)


def _work_of(run: Run, stage: int, *, is_waiting: bool) -> list[str]:
    try:
        findings = [] if run.steps[stage] == "report" else list(run.survey([stage]))
    except UserError:
        if not is_waiting:
            raise
        return []
    return list({f"{each.plan.folder.relative_to(run.overview.root)}, for {each.reason}": None for each in findings})
