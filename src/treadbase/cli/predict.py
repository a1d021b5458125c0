from pathlib import Path
from typing import Annotated

import typer

from treadbase.cli.console import AnyView, Augment, Out, Weights, group, pictures_in, say, working
from treadbase.errors import InputError, NotASoleError
from treadbase.files import distinct_stems, write_atomically

app = group()


@app.command()
def predict(
    photos: Annotated[list[Path], typer.Argument(help="Photos of soles, or folders of them.")],
    out: Out,
    mesh: Annotated[
        bool, typer.Option("--mesh", help="Also write the relief as a textured glTF.")
    ] = False,
    augment: Augment = False,
    any_view: AnyView = False,
    weights: Weights = None,
) -> None:
    """Predict the depth and print of each photo.

    Example: treadbase predict photos --out prints
    """
    from treadbase.images import read_image, write_image
    from treadbase.parallel import run_jobs
    from treadbase.soles.predictor import DECOMPOSER, Predictor

    predictor = Predictor(weights or DECOMPOSER, variants=24 if augment else 1, any_view=any_view)
    paths = [p for p in pictures_in(photos) if not _is_earlier_output(p, out)]
    stems = dict(zip(paths, distinct_stems(paths), strict=True))

    def write(path: Path) -> InputError | None:
        try:
            photo = read_image(path)
            sole = predictor(photo)
        except InputError as error:
            return error
        sole.registered(photo).save(out, stems[path])
        write_image(out / f"{stems[path]}_overview.jpg", sole.overview())
        if mesh:
            from treadbase.soles.mesh import relief_glb

            write_atomically(out / f"{stems[path]}.glb", relief_glb(sole))
        return None

    errors = []
    with working("Predicting") as progress:
        for done, (path, error) in enumerate(zip(paths, run_jobs(write, paths), strict=True), 1):
            if error:
                errors.append(error)
                skipped = isinstance(error, NotASoleError)
                say(
                    f"{path}: skipped, {error}; --any-view takes it"
                    if skipped
                    else f"{path}: {error}"
                )
            elif stems[path] != path.stem:
                say(f"{path}: written as {stems[path]}, since its name was taken")
            progress(done, len(paths))
    say(f"Predicted {len(paths) - len(errors)} of {len(paths)} into {out}")
    raise typer.Exit(int(any(not isinstance(error, NotASoleError) for error in errors)))


def _is_earlier_output(path: Path, out: Path) -> bool:
    stem, _, kind = path.stem.rpartition("_")
    return (
        bool(kind)
        and path.parent.resolve() == out.resolve()
        and (out / f"{stem}_overview.jpg").exists()
    )
