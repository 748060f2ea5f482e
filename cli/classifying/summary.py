"""A report of `classify` as a few lines of text."""

import reprlib
import statistics
from collections.abc import Iterable, Iterator, Sequence

from .report import Report

_MOST_CLASSES_LISTED = 30
_WORST_CLASSES_LISTED = 10
_MOST_CLASSES_NAMED = 5
_INDENT = " " * 10

_short = reprlib.Repr()
_short.maxstring = 40


def summary(report: Report) -> Iterator[str]:
    """With folds, a figure that differs among them is shown as a range."""
    if report.get("accuracy") is not None:
        yield f"accuracy  {_share(report['right'], report['labelled'])}"
    if validation := report if "folds" in report else report.get("cross_validation"):
        yield f"folds     {_folds(validation, alone=validation is report)}"
    if report.get("recall"):
        yield from _recall(report)
    if "statuses" in report:
        yield f"answers   {_answers(report)}"
    yield from _design([report] if "config" in report else report["folds"])
    yield f"cycles    {_cycles(report)}"
    if doubt := report.get("shortfall") or report.get("caution"):
        yield f"warning   {doubt}"
    if "statuses" in report:
        yield from _missed_classes(report)


def _share(right: int, rows: int) -> str:
    return f"{right / rows:.2%} ({right:,} of {_counted(rows, 'row')})"


def _counted(count: int, noun: str, plural: str = "s") -> str:
    return f"{count:,} {noun}{plural * (count != 1)}"


def _folds(validation: Report, *, alone: bool) -> str:
    each = [fold["accuracy"] for fold in validation["folds"]]
    whole = "" if alone else f" of the training rows, {validation['accuracy']:.2%} in all"
    deviation = f"standard deviation {100 * statistics.stdev(each):.2f} points"
    return f"{len(each):,}{whole}, from {min(each):.2%} to {max(each):.2%}, {deviation}"


def _recall(report: Report) -> Iterator[str]:
    recall, classes = report["recall"], report["classes"]
    listed, rest = list(recall), []
    if len(listed) > _MOST_CLASSES_LISTED:
        worst = sorted(recall, key=lambda label: (recall[label], -classes[label]["rows"]))
        listed, rest = worst[:_WORST_CLASSES_LISTED], worst[_WORST_CLASSES_LISTED:]
    mean = f"{report['balanced_accuracy']:.2%} on average over {_counted(len(recall), 'class', 'es')}"
    yield f"recall    {mean}" + ("; the lowest are" if rest else "")
    names = [_short.repr(label)[1:-1] for label in listed]
    for name, label in zip(names, listed, strict=True):
        share = _share(classes[label]["right"], classes[label]["rows"])
        yield f"{_INDENT}{name:{max(map(len, names))}}  {' ' * (6 - share.index('%'))}{share}"
    if rest:
        yield f"{_INDENT}the other {len(rest):,} have {recall[rest[0]]:.2%} or more; --report lists them all"


def _answers(report: Report) -> str:
    share = report["identified_accuracy"]
    remarks = {} if share is None else {"identified": f" ({share:.2%} right)"}
    return ", ".join(
        f"{rows:,} {status}{remarks.get(status, '')}" for status, rows in report["statuses"].items()
    )


def _design(designs: Sequence[Report]) -> Iterator[str]:
    def key(name: str) -> str:
        return _range(design["config"][name] for design in designs)

    columns = _range(len(design["columns_used"]) for design in designs)
    columns += " column" if columns == "1" else " columns"
    if outputs := [design["projection"] for design in designs if design["projection"]]:
        columns += f" projected to {_range(outputs)} features"
        columns += f" in {_counted(len(outputs), 'fold')}" * (len(outputs) < len(designs))
    levels = _range(design["levels"] for design in designs)
    engines = " or ".join(dict.fromkeys(design["config"]["engine"] for design in designs))
    yield f"names     {_range(design['names'] for design in designs)} used of {key('names')}"
    yield f"settings  {columns}, {levels} levels, radius {key('radius')}, k = {key('top_k')}"
    yield f"engine    {engines}, lanes = {key('lanes')}"


def _range(numbers: Iterable[int]) -> str:
    least, *others = sorted(set(numbers))
    return f"{least:,} to {others[-1]:,}" if others else f"{least:,}"


def _cycles(report: Report) -> str:
    if report["cycles"] is None:
        return "not counted by the golden model"
    query = f"{report['query_cycles'] / report['rows']:,.0f} a query, " if "rows" in report else ""
    learn = report["learn_cycles"] / len(report.get("folds", [report]))
    return f"{query}{learn:,.0f} to learn, on {report['backend']}"


def _missed_classes(report: Report) -> Iterator[str]:
    if never := report["never_predicted"]:
        yield f"warning   {_classes_are(never)} never predicted"
    if (rare := report["rare_and_missed"]) and not report["balance"]:
        yield (
            f"warning   {_classes_are(rare)} rare and mostly missed; "
            "training with --balance gives each class an equal say"
        )


def _classes_are(labels: Sequence[str]) -> str:
    named = ", ".join(map(_short.repr, labels[:_MOST_CLASSES_NAMED]))
    if len(labels) > _MOST_CLASSES_NAMED:
        named += f" and {len(labels) - _MOST_CLASSES_NAMED:,} more"
    return f"class {named} is" if len(labels) == 1 else f"classes {named} are"
