"""Train IID-LI without labels: on photos with LiDAR, and unrelated albedos and shades."""

import hashlib
import io
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import nn

from treadbase import __version__
from treadbase.errors import UsageError
from treadbase.formats.images import to_linear, to_srgb
from treadbase.networks.loop import Losses, Schedule, Task, fit, is_leader
from treadbase.networks.runtime import to_batch
from treadbase.networks.weights import save_network
from treadbase.networks.window import Window
from treadbase.research.training.street_hardships import hardened, paintwork
from treadbase.research.training.street_priors import (
    Conditions,
    conditions_of,
    daylight,
    log_intensity_consistency,
)
from treadbase.scenes.frames import Frame, read_picture
from treadbase.scenes.iidli.dividing import DividingIidLi, log_tones
from treadbase.scenes.iidli.inference import model_inputs
from treadbase.scenes.iidli.inputs import INPUT_SETTINGS, Given
from treadbase.scenes.iidli.losses import (
    code_divergence,
    hue_consistency,
    intensity_consistency,
    smoothness,
)
from treadbase.scenes.iidli.network import IidLi, Model, MultiScaleDiscriminator, Separation
from treadbase.scenes.iidli.settings import StreetMethod, StreetPreset
from treadbase.system.files import by_stem, sha256_of, write_atomically
from treadbase.system.progress import Progress, silent

PREPARED = "prepared"  # the folder that keeps frames as the networks take them
NEW_EACH_STEP = 0.05  # frames, where there are more than memory holds
# From this share of the run, batch norm keeps its averages, as it must on a whole frame.
SETTLED_AFTER = 0.6
DARKEST_EXAMPLE = 0.01  # an example's shade is its picture divided by its albedo

# USI3D's weights, from Eq. 2 of the supplement. Smoothness has 1, and the preset holds two more.
DIVERGENCE_WEIGHT = 0.1
IMAGE_WEIGHT = 10
PRIOR_WEIGHT = 0.1
PHYSICAL_WEIGHT = 5
LOG_GAINS = (-0.2, 1)  # with free gains, a flat albedo would satisfy the intensity loss
Item = TypeVar("Item")


class StreetTask(Task):
    """One step for the network, then one for the two discriminators.

    `sources` are sets of frames, such as real and rendered ones. Each gives as many crops.
    """

    def __init__(
        self,
        method: StreetMethod,
        preset: StreetPreset,
        sources: Sequence[Sequence[Frame]],
        examples: Path,
        cache: Path,
    ) -> None:
        super().__init__()
        self.method, self.preset, self.cache = method, preset, cache
        self.network = _network(method, preset)
        self.judges = nn.ModuleList(
            MultiScaleDiscriminator(preset.widths[0], preset.discriminator_scales) for _ in range(2)
        )
        self.learners = {"generator": self.network, "discriminators": self.judges}
        self.sources = [_window(self._frame, frames, preset.held) for frames in sources]
        self.examples = _window(self._example, _examples(examples), preset.held)

    def losses(self, rng: Generator, step: int) -> Iterator[tuple[str, Losses]]:
        preset = self.preset
        turns = range(step * preset.batch, (step + 1) * preset.batch)
        sources = [self.sources[turn % len(self.sources)] for turn in turns]
        maps = self._crops(sources, preset.crop_px, rng, step).tensor_split([3, 4, 5, 6, 7], 1)
        given = Given(*maps[:4])
        self.network.train(step < SETTLED_AFTER * preset.steps)
        photo, made, losses = self._iid_li_losses(given, Conditions(*maps[4:]))
        self.pictures = [photo, given.intensity, made.albedo, made.shade]
        if step % preset.usi3d_every:
            yield "generator", losses
            return

        if preset.usi3d_px:
            photo, made = _corner(photo, made, int(rng.integers(len(photo))), preset.usi3d_px)
        # Drawn apart, so that no albedo is seen with its own shade.
        draws = [self.examples] * len(photo), photo.shape[2:], rng, step
        examples = self._crops(*draws)[:, :3], self._crops(*draws)[:, 3:]
        yield "generator", losses | self._usi3d_losses(photo, made, examples)

        is_real = torch.arange(2, device=photo.device).repeat_interleave(len(photo))
        domains = zip(self.judges, (made.albedo, made.shade), examples, strict=True)
        # Made and real pictures go in as one batch, whose mean is half the sum of their two means.
        judging = [
            2 * judge(torch.cat([picture.detach(), real]), is_real[:, None, None, None])
            for judge, picture, real in domains
        ]
        yield "discriminators", {"adversarial": torch.stack(judging).sum()}

    def _iid_li_losses(
        self, given: Given[torch.Tensor], conditions: Conditions
    ) -> tuple[torch.Tensor, Separation, Losses]:
        """The photo that the network saw, what it made, and the losses that USI3D lacks."""
        network, method = self.network, self.method
        if isinstance(network, DividingIidLi):
            seen = hardened(given, paint := paintwork(given))
            division = network.divide(seen)
            photo, made = seen.photo, division.separation
            # With the paint taken off again, the albedo should be the frame's own.
            bare = division._replace(grey=division.grey - log_tones(paint)[0])
            losses = daylight(bare, photo / paint, given, conditions.sunlit)
            mismatch = log_intensity_consistency(bare.grey, given, conditions.coarseness)
        else:
            assert isinstance(network, IidLi)
            photo, made, losses = given.photo, network.separate(given), {}
            relation = network.log_gains.clamp(*LOG_GAINS).exp(), network.offsets
            mismatch = intensity_consistency(
                photo, made.albedo, made.shade, given.intensity, given.valid, *relation
            )
        if method.intensity_weight:
            losses["intensity"] = method.intensity_weight * mismatch
        if method.hue_weight:
            losses["hue"] = method.hue_weight * hue_consistency(made.albedo, photo)
        return photo, made, losses

    def _usi3d_losses(
        self, photo: torch.Tensor, made: Separation, examples: Sequence[torch.Tensor]
    ) -> Losses:
        """The base model's seven losses."""
        network, content = self.network, made.content
        losses = dict.fromkeys(("adversarial", "content", "divergence"), photo.new_zeros(()))
        losses["image"] = IMAGE_WEIGHT * F.l1_loss(network.photo.decode(content, made.prior), photo)
        losses["prior"] = PRIOR_WEIGHT * F.l1_loss(network.merge(made.codes), made.prior)
        coders, pictures = (network.albedo, network.shade), (made.albedo, made.shade)
        domains = zip(coders, self.judges, made.codes.chunk(2, 1), pictures, examples, strict=True)
        for coder, judge, code, picture, example in domains:
            both_contents, both_codes = coder.encode(torch.cat([picture, example]))
            content_again, example_content = both_contents.chunk(2)
            code_again, example_code = both_codes.chunk(2)
            terms = {
                "adversarial": self.preset.adversarial_weight * judge(picture, 1),
                "content": self.preset.content_weight * F.l1_loss(content_again, content),
                "divergence": DIVERGENCE_WEIGHT * code_divergence(code, example_code),
                "image": IMAGE_WEIGHT
                * F.l1_loss(coder.decode(example_content, example_code), example),
                "prior": PRIOR_WEIGHT * F.l1_loss(code_again, code),
            }
            losses = {name: losses[name] + term for name, term in terms.items()}
        losses["physical"] = PHYSICAL_WEIGHT * F.l1_loss(made.albedo * made.shade, photo)
        losses["smoothness"] = smoothness(made.albedo, photo)
        return losses

    def _crops(
        self, sources: Sequence[Window[np.ndarray]], size: Sequence[int], rng: Generator, step: int
    ) -> torch.Tensor:
        """(N, C, *size): one from each source, and half of them mirrored."""
        crops = []
        for source in sources:
            maps = source.draw(rng, step)
            shown = np.minimum(size * self.preset.stretch ** rng.uniform(-1, 1, 2), maps.shape[:2])
            high, wide = shown.round().astype(int)
            top, left = rng.integers(np.subtract(maps.shape[:2], (high, wide)) + 1)
            crop = cv2.resize(maps[top : top + high, left : left + wide], size[::-1])
            crops.append(crop[:, :: rng.choice([-1, 1])])
        return to_batch(crops).contiguous()  # With the channels last, the losses are much slower.

    def _frame(self, frame: Frame) -> np.ndarray:
        """`Given` and `Conditions`, as channels. They are kept for runs that ask alike."""
        files = [sha256_of(path) for path in frame.files]
        settings = [self.network.settings[name] for name in INPUT_SETTINGS]
        asked = __version__, type(self.network), settings, frame.camera, frame.columns, files
        path = self.cache / f"{hashlib.sha256(repr(asked).encode()).hexdigest()[:32]}.npy"
        if not path.exists():
            photo, scan = frame.read_corrected()
            given = model_inputs(self.network, photo, scan, self.cache)
            maps = np.dstack([*given, conditions_of(given, scan)])
            np.save(file := io.BytesIO(), maps.astype(np.float16))
            write_atomically(path, file.getvalue())
        return self._padded(np.load(path))

    def _example(self, paths: tuple[Path, Path]) -> np.ndarray:
        """An albedo and, as the picture over it, a shade."""
        photo_path, albedo_path = paths
        photo, albedo = (to_linear(read_picture(path)) for path in paths)
        if photo.shape != albedo.shape:
            raise UsageError(f"{albedo_path}: it must be the size of {photo_path}")
        both = np.dstack([albedo, np.minimum(photo / np.maximum(albedo, DARKEST_EXAMPLE), 1)])
        return self._padded(both if self.method.gamma else to_srgb(both))

    def _padded(self, maps: np.ndarray) -> np.ndarray:
        missing = [(0, max(0, n)) for n in np.subtract(self.preset.crop_px, maps.shape[:2])]
        return np.pad(maps.astype(np.float32), [*missing, (0, 0)], "reflect")


def train_streets(
    out: Path,
    name: str,
    method: StreetMethod,
    preset: StreetPreset,
    sources: Sequence[Sequence[Frame]],
    examples: Path,
    seed: int = 0,
    progress: Progress = silent,
) -> Path:
    """Train or resume in `out`, and return the weights' path."""
    torch.manual_seed(seed)
    task = StreetTask(method, preset, sources, examples, out / PREPARED)
    schedule = Schedule(
        preset.steps, preset.rate, seed, preset.betas, preset.weight_decay, anneal=True
    )
    fit(task, out / name, schedule, progress)
    weights = out / f"{name}.safetensors"
    if is_leader():
        save_network(task.network, weights)
    return weights


def _network(method: StreetMethod, preset: StreetPreset) -> Model:
    common: dict[str, Any] = {
        "widths": preset.widths,
        "blocks": preset.blocks,
        "height_px": preset.height_px,
        "lidar": method.lidar,
        "densify": method.densify,
        "gamma": method.gamma,
        "levelled": method.levelled,
        "densifier": asdict(preset.densifier),
    }
    if preset.levels:
        return DividingIidLi(preset.levels, residual=True, **common)
    return IidLi(**common)


def _corner(
    photo: torch.Tensor, made: Separation, crop: int, side: int
) -> tuple[torch.Tensor, Separation]:
    """Of one crop of the batch."""

    def cut(maps: torch.Tensor) -> torch.Tensor:
        if maps.ndim == 2:
            return maps[crop : crop + 1]
        cells = side * maps.shape[-1] // photo.shape[-1]
        return maps[crop : crop + 1, :, -cells:, -cells:]

    return cut(photo), Separation(*map(cut, made))


def _window(
    prepare: Callable[[Item], np.ndarray], items: Sequence[Item], held: int
) -> Window[np.ndarray]:
    pace = NEW_EACH_STEP if len(items) > held else 0
    return Window(lambda n: prepare(items[n % len(items)]), min(held, len(items)), pace)


def _examples(folder: Path) -> list[tuple[Path, Path]]:
    photos = by_stem(folder / "image") or by_stem(folder / "image_2")
    albedos = by_stem(folder / "albedo")
    if not (pairs := [(path, albedos[stem]) for stem, path in photos.items() if stem in albedos]):
        raise UsageError(f"{folder}: expected pictures with the same names in image/ and albedo/")
    return pairs
