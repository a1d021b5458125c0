"""What a sole is made of: its colours, sheen and translucency."""

import colorsys
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from treadbase.formats.images import blur, to_linear
from treadbase.research.synthesis import patterns
from treadbase.research.synthesis.fields import X, Y, engraved_word, noise, ramp
from treadbase.research.synthesis.moulded import ARCH, MIDSOLE, UPPER, ZONES
from treadbase.research.synthesis.randomness import log_uniform
from treadbase.research.synthesis.relief import Relief

# sRGB colours (K, 3), and the share of a sole that each covers (K,).
Palette = tuple[np.ndarray, np.ndarray]
NEUTRAL_TONES = {"black": (0.05, 0.24), "white": (0.78, 0.96), "grey": (0.3, 0.75)}  # sRGB
SHARE_DARK_FOAM = 0.2
SHARE_CAMOUFLAGED = 0.06  # in shades of its own colours


@dataclass(frozen=True)
class Material:
    """How a sole answers light. The defaults are matte."""

    albedo: np.ndarray  # (H, W, 3) linear RGB
    roughness: np.ndarray | float = 1.0  # (H, W), or one for all; 0 is a mirror
    specular: float = 0.0  # 1 is plastic's 4% at normal incidence
    translucency: float = 0.0  # the share of light that spreads under the surface

    def scattered(self, shading: np.ndarray, albedo: np.ndarray) -> np.ndarray:
        """(H, W, 3) shading, softened by light that travels under the surface, most where pale."""
        share = self.translucency * np.sqrt(albedo)
        return shading + (blur(shading, 2 + 4 * self.translucency) - shading) * share


def random_palette(rng: Generator) -> Palette:
    """Mostly black, white and gum, as in the shops."""

    def colour() -> np.ndarray:
        kind = rng.choice(["black", "white", "grey", "gum", "any"], p=[0.3, 0.25, 0.1, 0.1, 0.25])
        if kind in NEUTRAL_TONES:
            return rng.uniform(*NEUTRAL_TONES[kind]) * rng.normal(1, 0.02, 3)
        hue = rng.uniform(0.05, 0.11) if kind == "gum" else rng.random()
        return np.array(colorsys.hsv_to_rgb(hue, rng.uniform(0.25, 0.95), rng.uniform(0.3, 0.95)))

    shares = np.sort(rng.dirichlet(np.ones(4)))[::-1]
    return np.clip([colour() for _ in shares], 0.03, 0.97), shares


def paper_material(rng: Generator, relief: Relief, palette: Palette) -> Material:
    """Matte tread elements, coloured in the palette's proportions (ShoeRinsics, section 4.1)."""
    colours, shares = palette
    areas = np.bincount(relief.parts[relief.mask], minlength=relief.parts.max() + 1)
    # Neighbours along a smooth field get one colour, so that colours form patches.
    field = noise(rng, 200)[relief.mask]
    places = np.bincount(relief.parts[relief.mask], field, len(areas)) / np.maximum(areas, 1)
    order = np.argsort(places)
    covered = (np.cumsum(areas[order]) - areas[order] / 2) / areas.sum()
    chosen = np.empty(len(areas), int)
    chosen[order] = np.minimum(np.searchsorted(np.cumsum(shares), covered), len(shares) - 1)
    return Material(to_linear(colours[chosen][relief.parts]).astype(np.float32))


def moulded_material(rng: Generator, relief: Relief, palette: Palette) -> Material:
    """Rubber, foam or ice, in colours that follow the relief, ignore it, or both."""
    colours, shares = to_linear(palette[0]).astype(np.float32), palette[1]
    # The colour of each part. From ZONES on, the parts are a zone's tops and its floor in turn.
    chosen = rng.choice(len(shares), relief.parts.max() + ZONES + 2, p=shares)
    scheme = rng.choice(["plain", "zones", "pods", "any"], p=[0.55, 0.22, 0.15, 0.08])
    if scheme == "plain":  # The tread has the first colour, and often the midsole too.
        chosen[UPPER + 1 :] = 0
        chosen[MIDSOLE] *= rng.random() < 0.5
    elif scheme == "zones":  # Each floor is coloured like its tops.
        chosen[ZONES + 1 :: 2] = chosen[ZONES:-1:2]
    elif scheme == "pods":  # The floors are bare midsole.
        chosen[ZONES + 1 :: 2] = chosen[MIDSOLE] = rng.integers(len(shares))
    return _finished(rng, relief, colours[chosen][relief.parts], colours)


def two_tone_material(rng: Generator, relief: Relief, palette: Palette) -> Material:
    """Pads of rubber on foam that shows between them, as on most running shoes.

    The foam is mostly the paler, so that shadow is not all that tells a hollow.
    """
    foam, rubber = rng.uniform(*NEUTRAL_TONES["white"]), palette[0] * rng.uniform(0.3, 1)
    if rng.random() < SHARE_DARK_FOAM:
        foam, rubber = rng.uniform(*NEUTRAL_TONES["black"]), palette[0] ** 0.5
    colours = to_linear(np.vstack([rubber, foam * rng.normal(1, 0.02, 3)])).astype(np.float32)
    chosen = rng.choice(len(rubber), relief.parts.max() + ZONES + 2, p=palette[1])
    is_floor_bare = rng.random(len(chosen[ZONES + 1 :: 2])) < 0.5
    chosen[ZONES + 1 :: 2] = np.where(is_floor_bare, -1, chosen[ZONES:-1:2])
    chosen[[MIDSOLE, ARCH]] = -1
    return _finished(rng, relief, colours[chosen][relief.parts], colours)


def _finished(rng: Generator, relief: Relief, albedo: np.ndarray, colours: np.ndarray) -> Material:
    """The (H, W, 3) colours of the parts, with paint, translucency, mottling and sheen."""
    if rng.random() < 0.25:
        paint = _paint(rng)[..., None] * rng.uniform(0.5, 1)
        albedo += (colours[rng.integers(len(colours))] - albedo) * paint
    if rng.random() < SHARE_CAMOUFLAGED:
        for _ in range(2):
            albedo *= log_uniform(rng, 0.3, 2.5) ** _marble(rng)[..., None]

    translucency = rng.uniform(0, 0.45)
    if rng.random() < 0.15:
        # Thick ice is more deeply tinted than thin, so its lugs are the dark parts.
        translucency = rng.uniform(0.5, 0.85)
        thickness = blur(1 - relief.depth, rng.uniform(1, 3))[..., None]
        albedo = blur(albedo, 1.5) ** (1 + thickness * rng.uniform(0, 0.5))
    elif rng.random() < 0.3:
        # Tops and floors are finished differently, or dust lies on one of them.
        albedo *= np.where(relief.contact, log_uniform(rng, 0.8, 1.4), 1)[..., None]
    mottling = noise(rng, rng.uniform(8, 80)) * rng.uniform(0, 0.05)
    mottling += noise(rng, rng.uniform(1, 2)) * log_uniform(rng, 0.003, 0.08)  # sandblasting
    albedo *= 1 + mottling[..., None]
    albedo = np.clip(blur(albedo, 0.5), 0.002, 0.92)
    return Material(albedo, _roughness(rng, relief), log_uniform(rng, 0.5, 2.5), translucency)


def _roughness(rng: Generator, relief: Relief) -> np.ndarray:
    """A mould is often sandblasted in some parts, and polished in others."""
    roughness = np.full(relief.mask.shape, log_uniform(rng, 0.17, 0.6), np.float32)
    if rng.random() < 0.4:
        roughness[relief.contact] = rng.uniform(0.35, 0.7)
    if rng.random() < 0.4:
        roughness[relief.parts <= ARCH] = rng.uniform(0.15, 0.7)
    return blur(roughness, 0.6)


def _paint(rng: Generator) -> np.ndarray:
    """Where a second colour lies, with no regard for the relief."""
    kind = rng.choice(["fade", "specks", "word", "pattern", "disc", "marble", "marble"])
    if kind == "fade":
        return ramp(Y - rng.uniform(0, 200), log_uniform(rng, 1, 150))
    if kind == "specks":
        return ramp(noise(rng, rng.uniform(1.5, 4)) - rng.uniform(1.3, 2), 0.3)
    if kind == "word":
        return ramp(engraved_word(rng, 0, rng.uniform(60, 240), rng.uniform(30, 180)), 0.4)
    if kind == "pattern":
        return ramp(patterns.random_pattern(rng, (0, 150), rng.uniform(25, 90)), 0.4)
    if kind == "disc":
        from_centre = np.hypot(X - rng.normal(0, 12), Y - rng.uniform(50, 270))
        return ramp(rng.uniform(8, 28) - from_centre, 0.4)
    return _marble(rng)


def _marble(rng: Generator) -> np.ndarray:
    marble = noise(rng, rng.uniform(30, 150)) + rng.uniform(0, 0.4) * noise(rng, 14)
    return ramp(marble, log_uniform(rng, 0.03, 1))
