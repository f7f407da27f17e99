"""`lgda predict`, `explain` and `export` use a trained model."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
from rich.color import Color
from rich.style import Style
from rich.text import Text

from lgda import api
from lgda.commands.options import (
    data_argument,
    model_argument,
    model_options,
    new_only_options,
    out_option,
    text_options,
    workspace_option,
)
from lgda.commands.output import Output, command
from lgda.commands.terminal import Block
from lgda_core.console import printable, warn
from lgda_core.errors import InputError
from lgda_core.prediction.explaining import shading
from lgda_core.settings.schema import EXPLAIN_METHODS, ReadSettings

_WHITE = 255


@command
@model_argument
@data_argument
@click.option(
    "--out",
    required=True,
    metavar="FILE",
    help="Where to write. The ending sets the format, and the name may hold {date} and {time}.",
)
@click.option(
    "--precision",
    type=float,
    metavar="SHARE",
    help="Add the column `accepted`. At least this share of accepted rows is right, as in 0.95.",
)
@click.option("--per-label", is_flag=True, help="Meet --precision for each label separately.")
@click.option(
    "--top", type=int, metavar="K", help="Add the K likeliest labels, with their probabilities."
)
@click.option("--probabilities", is_flag=True, help="Add `p_LABEL` even for over 1,000 labels.")
@click.option("--unfamiliar", is_flag=True, help="Mark texts unlike the training texts.")
@click.option("--explain", is_flag=True, help="Add the words for and against each prediction.")
@new_only_options
@text_options
@model_options
def predict(model: str, data: str, out: str, new_only: bool, **flags: Any) -> Output:
    """Write each row of DATA with its prediction, confidence and probabilities."""
    from lgda.tasks.cache.sources import deleting_copies
    from lgda.tasks.registry.loading import open_model
    from lgda.tasks.registry.scoring import Scoring, describe_scoring
    from lgda_core.prediction.routing import Routing

    asked = ("precision", "per_label", "top", "unfamiliar", "probabilities")
    routing = Routing(*map(flags.pop, asked))
    reading, workspace = ReadSettings(**flags["reading"]), flags["workspace"]
    opened = open_model(model, flags["device"], workspace)
    scoring = Scoring(opened, data, out, reading, routing, flags["explain"])
    with deleting_copies():
        result = scoring.score_new_rows(workspace) if new_only else scoring.score_all_rows()
    warn(*result.get("warnings", []))
    return result, [describe_scoring(result)]


@command
@model_argument
@out_option("DIR", "A new folder to write to.", required=True)
@workspace_option
def export(model: str, out: Path, workspace: str | None) -> Output:
    """Write MODEL as ONNX, with a server that needs no torch, a Dockerfile and a model card."""
    from lgda.tasks.registry.loading import open_model
    from lgda.tasks.registry.origins import find_origin
    from lgda_core.serving.deployment import export_deployable

    opened = open_model(model, "cpu", workspace)
    export_deployable(opened.classifier, find_origin(opened, workspace), out)
    files = sorted(path.name for path in out.iterdir() if path.is_file())
    return {"out": str(out), "files": files}, [f"Wrote {', '.join(files)} to {out}"]


@command
@model_argument
@click.argument("text")
@click.option("--label", help="Explain this label, and not the prediction.")
@click.option(
    "--method",
    type=click.Choice(EXPLAIN_METHODS),
    default="auto",
    show_default=True,
    help="How to weigh the words.",
)
@out_option("FILE.html", "Also write a page, with the text shaded by evidence and by attention.")
@click.option("--beside", multiple=True, metavar="MODEL", help="Add this model to that page.")
@click.option("--truth", multiple=True, metavar="LABEL", help="Add this true label to that page.")
@model_options
def explain(model: str, text: str, label: str | None, method: str, **flags: Any) -> Output:
    """Show which words of TEXT speak for the prediction, and which against."""
    out, beside, truth = flags.pop("out"), flags.pop("beside"), flags.pop("truth")
    if (beside or truth) and not out:
        raise InputError("--beside and --truth only affect the page. Add --out FILE.html.")
    models = [api.load(each, **flags) for each in (model, *beside)]
    explanation = models[0].explain(text, label=label, method=method)
    lines = list(_describe(explanation))
    if out:
        from lgda.tasks.registry.loading import model_folder
        from lgda_core.evaluation.reports.case_study import case_study
        from lgda_core.evaluation.reports.page import write_page

        names = [str(model_folder(each, flags["workspace"]) or each) for each in (model, *beside)]
        write_page(
            out, case_study(dict(zip(names, models, strict=True)), text, truth, label, method)
        )
        lines += ["", f"Wrote {out}"]
    return explanation, lines


# A text may well start with a dash.
explain.context_settings = {"ignore_unknown_options": True, "help_option_names": ["--help"]}


def _describe(explanation: shading.Explanation) -> Iterator[Block]:
    prediction, confidence = explanation["prediction"], explanation["confidence"]
    named = explanation.get("prediction_name", prediction)
    if is_single := isinstance(prediction, str):
        yield f"The model predicts {named}, with a probability of {confidence:.0%}."
    else:
        yield f"The model predicts {'these tags: ' + ', '.join(named) if named else 'no tag'}."
        yield f"The chance that no tag is wrong and none is missing is {confidence:.0%}."
    for each in explanation["labels"]:
        yield ""
        if each["label"] != prediction:
            title = f"{each['name']} ({each['label']})" if "name" in each else each["label"]
            noun = "label" if is_single else "tag"
            yield f"The {noun} {title} has a probability of {each['probability']:.0%}."
        cut = shading.segments(*shading.excerpt(explanation.text, each["words"]))
        yield Text.assemble(*(_shade(piece, strength) for piece, strength in cut))
        for heading, sign in (("Words for it", 1), ("Words against it", -1)):
            if words := shading.strongest(each["words"], sign):
                listed = (f"{shading.as_listed(word)} {word['weight']:+.2f}" for word in words)
                yield Text.assemble(_shade(heading, sign), ": ", printable(", ".join(listed)))


def _shade(piece: str, strength: float) -> Text:
    """Both colours are set, so that the text is legible on a light or a dark terminal."""
    if not strength:
        return Text(printable(piece))
    colour = shading.FOR if strength > 0 else shading.AGAINST
    tint = (round(_WHITE + abs(strength) * (channel - _WHITE)) for channel in colour)
    return Text(printable(piece), Style(color="black", bgcolor=Color.from_rgb(*tint)))
