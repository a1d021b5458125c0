"""Tables 1 to 4 and Figures 4 and 5 of IID-LI's supplement, for any frames and judgements."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from treadbase.formats.images import shrink_to, to_rgb, to_srgb, write_image
from treadbase.formats.tables import write_table
from treadbase.research.evaluation.streets.albedo import Figure, score_pairs
from treadbase.research.evaluation.streets.densification import fillings, split_returns
from treadbase.research.evaluation.streets.judgements import JudgedPair, darker, grey_patches
from treadbase.scenes.frames import Frame
from treadbase.scenes.iidli.inference import learned_albedo, load_iid_li, model_inputs
from treadbase.scenes.iidli.settings import STREET_METHODS, Densifier, StreetMethod

FULL = STREET_METHODS["iid-li"]
ABLATIONS = ("usi3d", "without-lid", "without-intensity-loss", "without-gamma", "iid-li")
INTENSITY_WEIGHTS = (0, 1, 3, 5, 10, 20)
HUE_WEIGHTS = (0, 1, 5, 10, 20)
SCARCE = 0.01  # the share of the returns in Figure 4
PANEL_PX = 620
# Trains a method with a seed, under a name, and gives the weights.
Train = Callable[[str, StreetMethod, int], Path]
Row = dict[str, object]


@dataclass(frozen=True)
class Judged:
    """The frames that are scored, by the names that their pairs give them."""

    frames: Mapping[str, Frame]
    pairs: Sequence[JudgedPair]


def write_supplement(
    out: Path, train: Train, judged: Judged, seeds: int, densifier: Densifier, densified: Path
) -> dict[str, list[Row]]:
    """Write `table-N.csv` and `figure-N.png`, and return the tables by title.

    A sweep has one seed. The figures show the frame that has the most pairs.
    """
    read = cache(lambda name: judged.frames[name].read_corrected())
    names = [pair.frame for pair in judged.pairs]
    shown = max(names, key=names.count)

    @cache
    def run(method: StreetMethod, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Its verdict on each pair, and its albedo of the frame that is shown."""
        network = load_iid_li(train(f"{_name(method)}-seed{seed}", method, seed))
        verdicts, picture = np.full(len(names), "E"), np.zeros(0)
        for name in dict.fromkeys(names):
            photo, scan = read(name)
            albedo = learned_albedo(network, photo, model_inputs(network, photo, scan, densified))
            grey, numbers = grey_patches(albedo), [n for n, its in enumerate(names) if its == name]
            verdicts[numbers] = [darker(grey, judged.pairs[number]) for number in numbers]
            picture = to_srgb(shrink_to(albedo, PANEL_PX)) if name == shown else picture
        return verdicts, picture

    def scores(method: StreetMethod, pairs: str, seeds: int = 1) -> Row:
        verdicts = [run(method, seed)[0] for seed in range(seeds)]
        return _cells(score_pairs(judged.pairs, verdicts)[pairs])

    by_intensity = {w: replace(FULL, intensity_weight=w) for w in INTENSITY_WEIGHTS}
    by_hue = {w: replace(FULL, hue_weight=w) for w in HUE_WEIGHTS}
    tables: dict[str, list[Row]] = {}
    for number, pairs in ((3, "all"), (4, "balanced")):
        tables[f"Table {number}: ablations, on {pairs} pairs"] = [
            {"method": name, **scores(STREET_METHODS[name], pairs, seeds)} for name in ABLATIONS
        ]
    for number, loss, sweep in ((1, "intensity", by_intensity), (2, "hue", by_hue)):
        tables[f"Table {number}: the {loss} loss, on balanced pairs"] = [
            {"weight": weight, **scores(method, "balanced")} for weight, method in sweep.items()
        ]
    tables = dict(sorted(tables.items()))
    for number, rows in enumerate(tables.values(), 1):
        write_table(out / f"table-{number}.csv", [*rows[0]], ([*row.values()] for row in rows))

    write_image(out / "figure-4.png", _densified(judged.frames[shown], densifier, densified))
    albedos = {f"hue weight {weight}": run(method, 0)[1] for weight, method in by_hue.items()}
    photo = shrink_to(read(shown)[0], PANEL_PX)
    write_image(out / "figure-5.png", _sheet({"photo": photo} | albedos))
    return tables


def _name(method: StreetMethod) -> str:
    swept = f"intensity{method.intensity_weight:g}-hue{method.hue_weight:g}"
    return next((name for name in ABLATIONS if STREET_METHODS[name] == method), swept)


def _cells(figures: Mapping[str, Figure]) -> Row:
    return {
        column: round(value, 3)
        for name, figure in figures.items()
        for column, value in ((name, figure.mean), (f"{name}_spread", figure.spread))
    }


def _densified(frame: Frame, densifier: Densifier, densified: Path) -> np.ndarray:
    """Figure 4. As there, pixels with no return are white."""
    photo, returns = frame.read()
    photo, (given, _) = shrink_to(photo, PANEL_PX), split_returns(returns, SCARCE, seed=0)
    rasters = {"all returns": returns.raster(photo.shape), "1% of them": given.raster(photo.shape)}
    white = 2.5 * returns.typical
    sparse = {name: np.where(hit, values / white, 1) for name, (values, hit) in rasters.items()}
    filled = fillings(photo, given, densifier, densified)
    return _sheet({"photo": photo} | sparse | {name: v / white for name, v in filled.items()})


def _sheet(pictures: Mapping[str, np.ndarray]) -> np.ndarray:
    """Two to a row, each under its name."""
    panels = []
    for name, picture in pictures.items():
        caption = np.full((24, picture.shape[1], 3), 255, np.uint8)
        cv2.putText(
            caption, name, (4, 18), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (0, 0, 0), 1, cv2.LINE_AA
        )
        panels.append(np.vstack([caption / 255, to_rgb(picture)]))
    panels += [np.ones_like(panels[0])] * (len(panels) % 2)
    return np.vstack([np.hstack(panels[n : n + 2]) for n in range(0, len(panels), 2)])
