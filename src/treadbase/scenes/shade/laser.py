"""What the laser says about each patch, and how sure it is. Albedos are logs; 0 is typical."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from treadbase.scenes.correction import Reflectance
from treadbase.scenes.returns import Returns
from treadbase.scenes.shade.patches import PatchGraph
from treadbase.scenes.tones import ramp

STRONGEST = 6  # times the typical return; number plates and signs are retroreflective
DARK_OFFSET = 0.15  # a coarse scanner reads zero from much that is not black
# The spread of log intensity within a patch: about 0.1 in our renders, and 0.25 in KITTI.
CLEAN_NOISE = 0.08
COARSE_NOISE = 0.2
COARSE_CONTRAST = 0.4
LEAST_ERROR = 0.03  # in log albedo, however many returns agree

# A patch holds few returns, so it borrows those of others that are near and look alike.
LOOKALIKES = 32
# Each of these differences alone gives a lookalike the weight of one standard deviation.
NEAR_PATCHES = 5
ALIKE_LIGHT = 0.3
ALIKE_HUE = (0.3, 0.12)

# Where near infrared and the eye disagree, in log albedo.
LEAF_GREEN = 0.04  # a hue greener than this is taken for leaves, which are bright in infrared
LEAFIEST = 0.3
LEAF_EXCESS = 1.7  # for each unit of green
LEAF_ERROR = 1.5  # likewise
FOLIAGE_EXCESS = 0.4  # known by its scattered points, even when too dark to show green
WARM_HUE = 0.2  # wood, brick and red paint reflect infrared well
WARM_EXCESS = 0.5
UPRIGHT_SHORTFALL = 0.1

# Each pair runs from surely not to surely so.
FOLIAGE_SCATTER = (0.3, 0.6)
ROUGH_THICKNESS_M = (0.02, 0.04)  # from a scanner's own jitter on asphalt, to grass and ballast
GROUND_SHARE = (0.2, 0.65)  # of a patch's votes
REACH_PATCHES = 2.5  # how far away a return may be, and still vote


@dataclass(frozen=True)
class Form:
    """What the cloud says of the surface under each of the P patches."""

    ground: np.ndarray  # 0..1; a half where there is no cloud to say
    foliage: np.ndarray  # 0..1
    rough: np.ndarray  # 0..1
    normal: np.ndarray  # (P, 3)
    log_depth: np.ndarray


@dataclass(frozen=True)
class Estimate:
    """An albedo for each patch."""

    albedo: np.ndarray
    variance: np.ndarray
    returns: np.ndarray  # how many it rests on, less the faint ones


@dataclass(frozen=True)
class Laser:
    """The scan, patch by patch."""

    own: Estimate  # from the patch's own returns
    pooled: Estimate  # from its lookalikes' too
    seen: np.ndarray  # 0..1: whether the scan reaches it
    leafy: np.ndarray  # 0..1, by its hue
    form: Form
    noise: float  # of one return's log
    coarseness: float  # 0..1; the noisier a scanner is, the further it is taken to be from the eye

    @property
    def contrast(self) -> float:
        """The share of a step in albedo that the scanner shows."""
        return 1 - (1 - COARSE_CONTRAST) * self.coarseness


class _Tally:
    """Sums over the returns in each patch, or in it and its lookalikes."""

    def __init__(self, patches: PatchGraph, hit: np.ndarray, alike_light: float) -> None:
        self.hit = hit  # (N,): the patch that each return lands in
        self.count = len(patches)
        looks = np.c_[
            patches.centre / (NEAR_PATCHES * patches.side_px),
            patches.light / alike_light,
            patches.hue * patches.clarity[:, None] / ALIKE_HUE,
        ]
        ranks = range(1, min(LOOKALIKES, self.count) + 1)
        unlike, self.lookalikes = KDTree(looks).query(looks, ranks)  # (P, lookalikes)
        self.likeness = np.exp(-(unlike**2) / 2)
        self.pooled_returns = self.pooled(np.ones(len(hit)))

    def own(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.hit, values, self.count)

    def pooled(self, values: np.ndarray) -> np.ndarray:
        return (self.likeness * self.own(values)[self.lookalikes]).sum(1)

    def mean(self, values: np.ndarray) -> np.ndarray:
        return self.pooled(values) / (self.pooled_returns + 1e-3)


def read_laser(patches: PatchGraph, returns: Returns, reflectance: Reflectance) -> Laser:
    """Gather the returns into the patches that they hit."""
    rows, columns = returns.places(patches.labels.shape)
    hit = patches.labels[rows, columns]
    value = np.minimum(reflectance.value, STRONGEST)
    noise = _noise(hit, np.log(value + DARK_OFFSET))
    coarseness = max(0.1, float(ramp(noise, (CLEAN_NOISE, COARSE_NOISE))))
    # A clean scanner needs less pooling, and so can tell fainter edges.
    tally = _Tally(patches, hit, ALIKE_LIGHT * (0.4 + 0.6 * coarseness))
    form = _form(patches, tally, np.c_[columns, rows], returns, reflectance)

    warm, green = (patches.hue * patches.clarity[:, None]).T
    leafy = np.clip(green - LEAF_GREEN, 0, LEAFIEST)
    upright = 1 - form.ground
    # How much brighter the patch is to the laser than to the eye.
    excess = LEAF_EXCESS * leafy + coarseness * upright * (
        FOLIAGE_EXCESS * form.foliage
        + WARM_EXCESS * np.clip(warm - WARM_HUE, 0, 1)
        - UPRIGHT_SHORTFALL
    )
    # The error that more returns do not lessen. The ground's angles are all alike, so it has half.
    scanner_error = noise * coarseness * (1 + upright) / 2
    bias = scanner_error**2 + (LEAF_ERROR * leafy) ** 2 + LEAST_ERROR**2

    def estimate(total: np.ndarray, count: np.ndarray, bias: np.ndarray) -> Estimate:
        mean = (total + 1e-3) / (count + 1e-3)
        albedo = np.log(mean + DARK_OFFSET * coarseness) - excess
        return Estimate(albedo, noise**2 / (count + 1e-3) + bias, count)

    trust = reflectance.trust
    return Laser(
        own=estimate(tally.own(trust * value), tally.own(trust), bias),
        # Pooled readings are only compared with their neighbours', which share part of the bias.
        pooled=estimate(tally.pooled(trust * value), tally.pooled(trust), bias / 2),
        seen=np.minimum(tally.pooled_returns, 1),
        leafy=leafy / LEAFIEST,
        form=form,
        noise=noise,
        coarseness=coarseness,
    )


def _noise(hit: np.ndarray, logs: np.ndarray) -> float:
    """From the spread within patches, which are mostly of one material."""
    counts = np.bincount(hit)
    means = np.bincount(hit, logs) / np.maximum(counts, 1)
    enough = counts > 2
    if not enough.any():
        return COARSE_NOISE
    variances = np.bincount(hit, (logs - means[hit]) ** 2)[enough] / (counts[enough] - 1)
    # The median of such small samples' spreads falls short of the true one by about a fifth.
    return float(np.clip(1.2 * np.sqrt(np.median(variances)), 0.05, 0.5))


def _form(
    patches: PatchGraph,
    tally: _Tally,
    places: np.ndarray,
    returns: Returns,
    reflectance: Reflectance,
) -> Form:
    surfaces = reflectance.surfaces
    if surfaces is None or returns.points is None:
        nothing = np.zeros(len(patches))
        return Form(nothing + 0.5, nothing, nothing, np.ones((len(patches), 1)), nothing)

    # Its own returns vote twice more, and the nearest ones decide for a patch between scan lines.
    distance, nearest = KDTree(places).query(patches.centre, range(1, min(4, len(places)) + 1))
    nearby = (surfaces.ground[nearest] * (distance < REACH_PATCHES * patches.side_px)).mean(1)
    votes = tally.pooled(surfaces.ground) + 2 * tally.own(surfaces.ground) + nearby
    voters = tally.pooled_returns + 2 * tally.own(np.ones(len(places))) + 1

    normal = np.column_stack([tally.mean(n * (1 - surfaces.scatter)) for n in surfaces.normal.T])
    return Form(
        ground=ramp(votes / voters, GROUND_SHARE),
        foliage=ramp(tally.mean(surfaces.scatter), FOLIAGE_SCATTER),
        rough=tally.mean(ramp(surfaces.thickness_m, ROUGH_THICKNESS_M)),
        normal=normal / (np.linalg.norm(normal, axis=1, keepdims=True) + 1e-9),
        log_depth=tally.mean(np.log(np.linalg.norm(returns.points, axis=1))),
    )
