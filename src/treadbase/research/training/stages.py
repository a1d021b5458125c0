"""The tasks of the four stages of ShoeRinsics (sections 5 and 6.1).

A synthetic batch has the true depth, albedo, normal and light. A real one has a pseudo-albedo, and
perhaps labels.
"""

import copy
from collections.abc import Iterator
from dataclasses import replace

import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import nn

from treadbase.networks.blocks import PatchDiscriminator
from treadbase.networks.loop import Losses, Task
from treadbase.research.training.losses import (
    of_albedo,
    of_colourways,
    of_relief,
    of_render,
    within,
)
from treadbase.research.training.methods import Method, Preset
from treadbase.research.training.patches import Batch, Patches
from treadbase.soles.intrinsics import Intrinsics, SoleNetwork
from treadbase.soles.shoerinsics import (
    FeatureDiscriminator,
    Renderer,
    Translator,
    hard_light,
)

Turns = Iterator[tuple[str, Losses]]

# The losses' weights, from section 6.1. Albedo and normals have 1.
FIRST_DEPTH_WEIGHT = 1
FINE_DEPTH_WEIGHT = 2
RECONSTRUCTION_WEIGHT = 3
PSEUDO_ALBEDO_WEIGHT = 2
ALIGNMENT_WEIGHT = 1
LABEL_WEIGHT, COLOURWAY_WEIGHT = 1.5, 1  # ours
CYCLE_WEIGHT = 10  # CycleGAN's, which the paper builds on


def decomposed(decomposer: SoleNetwork, batch: Batch) -> Intrinsics:
    """The decomposer's answer, with the whole soles in view if it surveys them."""
    surveys = decomposer.settings.get("survey_width")
    return decomposer(batch.view, batch.surroundings() if surveys else None)


def loss_of_calling(scores: torch.Tensor, real: bool) -> torch.Tensor:
    """The cross-entropy of a discriminator's logits against the answer real, or fake."""
    return F.softplus(-scores.float() if real else scores.float()).mean()


@torch.no_grad()
def translated(batch: Batch, translator: Translator | None) -> Batch:
    """The same batch, with its renders restyled as photos if there is a translator."""
    return batch.with_photo(translator(batch.photo, batch.mask)) if translator else batch


class DecomposerTask(Task):
    """Stage 1: the decomposer, on renders."""

    def __init__(self, decomposer: SoleNetwork, synthetic: Patches, depth_only: bool) -> None:
        super().__init__()
        self.decomposer = decomposer
        self.learners = {"decomposer": self.decomposer}
        self.synthetic, self.depth_only = synthetic, depth_only

    def losses(self, rng: Generator, step: int) -> Turns:
        batch = self.synthetic.draw(rng, step)
        guess = decomposed(self.decomposer, batch)
        self.pictures = [batch.photo, guess.depth, batch.depth, guess.albedo, guess.normal]
        losses = of_relief(guess, batch, FIRST_DEPTH_WEIGHT)
        yield "decomposer", losses if self.depth_only else losses | of_render(guess, batch)


class RendererTask(Task):
    """Stage 1 for the renderer; or, given a translator, stage 3."""

    def __init__(
        self, renderer: Renderer, synthetic: Patches, translator: Translator | None
    ) -> None:
        super().__init__()
        self.renderer, self.translator, self.synthetic = renderer, translator, synthetic
        self.learners = {"renderer": renderer}

    def losses(self, rng: Generator, step: int) -> Turns:
        batch = translated(self.synthetic.draw(rng, step), self.translator)
        rendered = self.renderer(batch.truth())
        self.pictures = [batch.photo, rendered]
        yield "renderer", {"rendering": _unlike(rendered, batch)}


class TranslatorTask(Task):
    """Stage 2: translators between renders and photos (equation 2)."""

    def __init__(self, preset: Preset, synthetic: Patches, real: Patches) -> None:
        super().__init__()
        self.to_real, self.to_synthetic = (
            Translator(preset.translator_width, preset.translator_blocks) for _ in range(2)
        )
        self.judges = nn.ModuleList(
            PatchDiscriminator(3, preset.discriminator_widths) for _ in range(2)
        )
        translators = nn.ModuleList([self.to_real, self.to_synthetic])
        self.learners = {"translators": translators, "discriminators": self.judges}
        self.synthetic, self.real = synthetic, real

    def losses(self, rng: Generator, step: int) -> Turns:
        synthetic, real = self.synthetic.draw(rng, step), self.real.draw(rng, step)
        as_real = self.to_real(synthetic.photo, synthetic.mask)
        as_synthetic = self.to_synthetic(real.photo, real.mask)
        self.pictures = [synthetic.photo, as_real, real.photo, as_synthetic]
        # Each domain's discriminator, with the fakes and the true pictures of that domain.
        domains = [*zip(self.judges, (as_real, as_synthetic), (real, synthetic), strict=True)]
        cycle = F.l1_loss(self.to_synthetic(as_real, synthetic.mask), synthetic.photo)
        cycle = cycle + F.l1_loss(self.to_real(as_synthetic, real.mask), real.photo)
        fooling = torch.stack(
            [loss_of_calling(judge(fake), real=True) for judge, fake, _ in domains]
        )
        yield "translators", {"adversarial": fooling.sum(), "cycle": CYCLE_WEIGHT * cycle}

        judging = [
            _domain_loss(judge(fake.detach()), judge(true.photo)) for judge, fake, true in domains
        ]
        yield "discriminators", {"adversarial": torch.stack(judging).sum()}


class AdaptationTask(Task):
    """Stage 4: the decomposer meets real photos, by whichever means the method allows."""

    def __init__(
        self,
        method: Method,
        decomposer: SoleNetwork,
        renderer: Renderer | None,
        translator: Translator | None,
        synthetic: Patches,
        real: Patches,
    ) -> None:
        super().__init__()
        self.method, self.synthetic, self.real = method, synthetic, real
        self.decomposer, self.renderer, self.translator = decomposer, renderer, translator
        # ADDA keeps a frozen copy for the renders, and moves only the encoder towards it.
        self.source = copy.deepcopy(decomposer) if method.alignment == "second-encoder" else None
        self.learners = {"decomposer": decomposer.encoder if self.source else decomposer}
        if method.alignment != "none":
            self.judge = FeatureDiscriminator(decomposer.feature_width)
            self.learners["discriminator"] = self.judge

    def losses(self, rng: Generator, step: int) -> Turns:
        synthetic = translated(self.synthetic.draw(rng, step), self.translator)
        real, doubled = self.real.draw(rng, step).with_a_colourway()
        if self.source:
            with torch.no_grad():
                known = decomposed(self.source, synthetic)
            guess = decomposed(self.decomposer, real)
            losses = {}
        else:
            # One batch, so that both domains share the normalisation used at test time.
            known, guess = decomposed(self.decomposer, synthetic + real).split(len(synthetic))
            losses = of_relief(known, synthetic, FINE_DEPTH_WEIGHT)
            losses |= of_render(known, synthetic)
        self.pictures = [real.photo, guess.depth, guess.albedo, guess.normal]

        if self.method.labels:
            labelled = of_relief(guess, real, FIRST_DEPTH_WEIGHT)
            losses |= {f"real {name}": LABEL_WEIGHT * loss for name, loss in labelled.items()}
        if doubled is not None:
            losses["colourways"] = COLOURWAY_WEIGHT * of_colourways(guess, real, doubled, -1)
        if self.renderer:
            rendered = self.renderer(replace(guess, light=hard_light(guess.light)))
            losses["reconstruction"] = RECONSTRUCTION_WEIGHT * _unlike(rendered, real)
        if self.method.pseudo_albedo:
            losses["pseudo-albedo"] = PSEUDO_ALBEDO_WEIGHT * of_albedo(guess, real)
        if self.method.alignment == "none":
            yield "decomposer", losses
            return

        # The discriminator calls photos real and renders fake, and the decomposer works against it.
        on_known, on_real = (self.judge(parts.features, parts.light) for parts in (known, guess))
        if self.method.alignment == "reversal":
            fooling = -_domain_loss(on_known, on_real)
        else:
            fooling = loss_of_calling(on_real, real=False)
        yield "decomposer", losses | {"alignment": ALIGNMENT_WEIGHT * fooling}

        on_known, on_real = (self.judge(*_detached(parts)) for parts in (known, guess))
        yield "discriminator", {"domain": _domain_loss(on_known, on_real)}


def _unlike(rendered: torch.Tensor, batch: Batch) -> torch.Tensor:
    return within(batch.mask, (rendered - batch.photo).abs())


def _domain_loss(on_fakes: torch.Tensor, on_reals: torch.Tensor) -> torch.Tensor:
    return loss_of_calling(on_fakes, real=False) + loss_of_calling(on_reals, real=True)


def _detached(parts: Intrinsics) -> tuple[torch.Tensor, torch.Tensor]:
    assert parts.features is not None
    return parts.features.detach(), parts.light.detach()
