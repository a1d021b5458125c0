"""How far a decomposition of a batch lies from what is known of it."""

import torch
import torch.nn.functional as F

from treadbase.networks.blocks import local_mean
from treadbase.networks.loop import Losses
from treadbase.research.training.patches import Batch
from treadbase.soles.intrinsics import Intrinsics

LIGHT_WEIGHT = 0.1  # from section 6.1 of ShoeRinsics
ROUGH_WEIGHT = 0.5
RELIEF_WEIGHT = 1
FLAT = 0.02  # Relief that spreads less than this is nearly none.
SOFT_WEIGHT = 3  # brings a typical error's square to its own size
# So much of a patch of fine tread prints. Its pixels are judged only over such a patch.
TREAD_SHARES, TREAD_PATCH_PX = (0.4, 0.8), 16
# A label bounds the depth: a pad lies within 0.2 mm of the ground, and a hollow 1.6 mm or more up.
DEEPEST_PAD, SHALLOWEST_HOLLOW = 0.1, 0.45
REGISTERED_PX = 4  # Two colourways lie on each other to about this.


def within(mask: torch.Tensor, errors: torch.Tensor) -> torch.Tensor:
    """The mean of (N, C, H, W) errors over an (N, 1, H, W) mask."""
    return (errors.mean(1, keepdim=True) * mask).sum() / mask.sum().clamp(min=1)


def of_render(guess: Intrinsics, batch: Batch) -> Losses:
    """The terms of equation 1 that only a render can teach."""
    return {
        "albedo": of_albedo(guess, batch),
        "normal": within(batch.mask, (guess.normal - batch.normal).abs()),
        "light": LIGHT_WEIGHT * F.cross_entropy(guess.light, batch.light),
    }


def of_albedo(guess: Intrinsics, batch: Batch) -> torch.Tensor:
    """Against a render's true albedo, or a photo's pseudo-albedo."""
    known = batch.mask_where([sole.has_albedo for sole in batch.soles])
    return within(known, (guess.albedo - batch.albedo).abs())


def of_relief(guess: Intrinsics, batch: Batch, depth_weight: float) -> Losses:
    """Depth and contact, against true depth where there is any, and against the labels."""
    pad, _, hollow = batch.labels.split(1, dim=1)
    beyond_bounds = pad * F.relu(guess.depth - DEEPEST_PAD)
    beyond_bounds = beyond_bounds + hollow * F.relu(SHALLOWEST_HOLLOW - guess.depth)
    known = batch.mask_where([sole.has_depth for sole in batch.soles])
    errors = torch.where(known > 0, (guess.depth - batch.depth).abs(), beyond_bounds)
    if guess.contact is None:
        return {"depth": depth_weight * within(batch.mask, errors)}

    # Where a contact head makes the print, the depth need not take sides. So it is the mean of
    # what it might be, and not the median, and shows its doubts.
    losses = {
        "depth": depth_weight * SOFT_WEIGHT * within(batch.mask, errors**2),
        "relief": RELIEF_WEIGHT * _unlike_relief(guess.depth, batch.depth, known),
        "contact": within(batch.mask, _surprise(guess.contact, pad, hollow)),
        "tread": _of_tread(guess.contact, batch),
    }
    if guess.rough_contact is not None:
        pad, tread, hollow = batch.whole_labels().split(1, dim=1)
        share = sum(TREAD_SHARES) / 2
        surprise = _surprise(guess.rough_contact, pad + share * tread, hollow + (1 - share) * tread)
        losses["rough contact"] = ROUGH_WEIGHT * surprise.mean()
    return losses


def of_colourways(guess: Intrinsics, batch: Batch, one: int, other: int) -> torch.Tensor:
    """How far two patches disagree, which show the same place of one design."""
    maps = [guess.depth] if guess.contact is None else [guess.depth, guess.contact.sigmoid()]
    cells = F.avg_pool2d(torch.cat(maps, 1), REGISTERED_PX)
    on_both = F.avg_pool2d(batch.mask[one] * batch.mask[other], REGISTERED_PX)
    return within(on_both[None], (cells[one] - cells[other])[None].abs())


def _unlike_relief(depth: torch.Tensor, other: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    """One less the correlation of each patch's local relief, which is what the search compares.

    A shallow tread counts for as much as a deep one. The errors of depth alone would let it fade.
    """
    # The side wall's fall would outweigh the tread.
    mask = -F.max_pool2d(-mask, 9, 1, 4)
    ours, theirs = _local_relief(depth, mask), _local_relief(other, mask)
    area = mask.sum((1, 2, 3))
    spreads = [(maps.square().sum((1, 2, 3)) + FLAT**2 * area + 1e-6) for maps in (ours, theirs)]
    correlation = (ours * theirs).sum((1, 2, 3)) / (spreads[0] * spreads[1]).sqrt()
    return (area * (1 - correlation)).sum() / area.sum().clamp(min=1)


def _local_relief(depth: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
    return (depth - local_mean(depth, mask, cell_px=8)) * mask


def _surprise(logits: torch.Tensor, pad: torch.Tensor, hollow: torch.Tensor) -> torch.Tensor:
    """The cross-entropy, which is nothing where neither is known."""
    return pad * F.softplus(-logits) + hollow * F.softplus(logits)


def _of_tread(logits: torch.Tensor, batch: Batch) -> torch.Tensor:
    tread = batch.labels[:, 1:2]
    area = F.avg_pool2d(tread, TREAD_PATCH_PX)
    printed = F.avg_pool2d(logits.sigmoid() * tread, TREAD_PATCH_PX) / (area + 1e-3)
    nearest = printed.detach().clamp(*TREAD_SHARES)
    # The odds' distance, so that a patch that has vanished is pulled back hard.
    return (area * (printed.logit(1e-3) - nearest.logit()).abs()).mean() / 2
