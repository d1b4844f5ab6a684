"""The Typer application and its entry point."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option, Typer

from harmonize.cli.apply import apply
from harmonize.cli.compare import compare
from harmonize.cli.console import exit_with_error
from harmonize.cli.evaluate import evaluate
from harmonize.cli.look import look
from harmonize.cli.options import Json
from harmonize.cli.palette import palette
from harmonize.cli.ratings import ratings
from harmonize.cli.score import score
from harmonize.cli.studio import studio
from harmonize.cli.study import study
from harmonize.errors import HarmonizeError, describe_missing_extra

_HYDRA_CONTEXT = {"allow_extra_args": True, "ignore_unknown_options": True}
Resume = Annotated[
    Path | None,
    Option(help="Resume from another run's last.ckpt, after an upgrade or with other settings."),
]

app = Typer(
    help="Recolor photos, posters, illustrations and UI designs toward a color harmony.",
    no_args_is_help=True,
    rich_markup_mode=None,  # Importing rich would delay --help.
    pretty_exceptions_enable=False,
)
app.command()(apply)
app.command()(look)
app.command()(studio)
app.command()(evaluate)
app.command(context_settings=_HYDRA_CONTEXT)(compare)
app.command()(study)
app.command()(score)
app.add_typer(ratings, name="ratings")
app.add_typer(palette, name="palette")


@app.command(context_settings=_HYDRA_CONTEXT, options_metavar="[OVERRIDE]...")
def train(context: Context, resume: Resume = None, as_json: Json = False) -> None:
    """Train the mapping network on any images. The same command resumes a stopped run.

    Overrides are Hydra's. Its groups are mode, data, model, attention, loss, trainer and
    experiment; --cfg job prints the settings, and --multirun sweeps them.

    Example: harmonize train data.root=photos/ trainer=cpu trainer.max_steps=20
    """
    from harmonize.cli.train import run_training_jobs

    run_training_jobs("train", context.args, resume, as_json)


@app.command(context_settings=_HYDRA_CONTEXT, options_metavar="[OVERRIDE]...")
def train_attention(context: Context, resume: Resume = None, as_json: Json = False) -> None:
    """Train an attention network on images with masks.

    Overrides are Hydra's, as for train. Its groups are masks@data, network and trainer.

    Example: harmonize train-attention data.root=subjects/ network=basnet trainer=gpu
    """
    from harmonize.cli.train import run_training_jobs

    run_training_jobs("train_attention", context.args, resume, as_json)


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="harmonize")
    except HarmonizeError as error:
        exit_with_error(error)
    except ModuleNotFoundError as error:
        if install_hint := describe_missing_extra(error):
            exit_with_error(install_hint)
        raise
