"""Run the stages of ShoeRinsics (Shafique et al., WACV 2023, section 5) that a method needs.

Each stage keeps a checkpoint in a folder of its own, so methods share their common stages.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from treadbase.errors import UsageError
from treadbase.networks.loop import Schedule, Task, fit, is_leader, process_rank
from treadbase.networks.weights import Network, load_network, save_network
from treadbase.research.training import stages
from treadbase.research.training.examples import Examples
from treadbase.research.training.folders import Folders, real_folders, synthetic_folders
from treadbase.research.training.methods import METHODS, Method, Preset
from treadbase.research.training.patches import Patches
from treadbase.soles.authors_net import AuthorsDecomposer
from treadbase.soles.contact_net import ContactNet
from treadbase.soles.intrinsics import SoleNetwork
from treadbase.soles.predictor import DECOMPOSERS
from treadbase.soles.shoerinsics import Decomposer, Renderer, Translator
from treadbase.system.progress import Progress, silent

# CycleGAN's, which the translators follow.
TRANSLATOR_RATE, TRANSLATOR_BETAS = 2e-4, (0.5, 0.999)
SHORT_RUN_DECAY = 0.05
SURVEY_WIDTH = 64


@dataclass(frozen=True)
class Run:
    """The data and the sizes that the methods in one folder are all trained with."""

    out: Path
    preset: Preset
    synthetic: Sequence[Path]
    real: Sequence[Path] = ()
    seed: int = 0
    progress: Callable[[str], Progress] = lambda stage: silent
    start: Path | None = None  # a decomposer's weights, in place of the first stage's

    def train(self, name: str) -> Path:
        """Train the named method, and return its decomposer's weights file."""
        method = METHODS[name]
        if method.adapts and not self.real:
            raise UsageError(f"{name} learns from real photos too; name their folder with --real")
        decomposer = self._decomposer(method)
        if method.adapts:
            translator = self._translator() if method.translator else None
            renderer = self._renderer(translator) if method.renderer else None
            renders, photos = self.preset.mixed_batch
            synthetic = self._patches(4, synthetic_folders(self.synthetic), renders)
            real = self._patches(4, real_folders(self.real), photos, colourways=method.colourways)
            torch.manual_seed(self.seed)
            task = stages.AdaptationTask(method, decomposer, renderer, translator, synthetic, real)
            self._fit(task, 4, name, self._schedule(4))
        decomposer.settings["integrate"] = method.integrate_normals
        return self._saved(decomposer, name)

    def train_renderer(self) -> Path:
        """Train the first stage's renderer alone, and return its weights file."""
        return self._saved(self._renderer(None), "renderer")

    def _decomposer(self, method: Method) -> SoleNetwork:
        """Stage 1."""
        if self.start:
            return load_network(self.start, *DECOMPOSERS).requires_grad_()
        torch.manual_seed(self.seed)
        decomposer = new_decomposer(self.preset)
        patches = self._patches(1, synthetic_folders(self.synthetic), whole=method.whole_images)
        name = "depth-only" if method.depth_only else "decomposer"
        task = stages.DecomposerTask(decomposer, patches, method.depth_only)
        self._fit(task, 1, "whole-images" if method.whole_images else name, self._schedule(1))
        return decomposer

    def _translator(self) -> Translator:
        """Stage 2."""
        count = self.preset.translator_batch
        synthetic = self._patches(2, synthetic_folders(self.synthetic), count)
        real = self._patches(2, real_folders(self.real), count)
        torch.manual_seed(self.seed)
        task = stages.TranslatorTask(self.preset, synthetic, real)
        schedule = Schedule(self.preset.steps[1], TRANSLATOR_RATE, self.seed, TRANSLATOR_BETAS)
        self._fit(task, 2, "translators", schedule)
        return task.to_real

    def _renderer(self, translator: Translator | None) -> Renderer:
        """Stage 1, and with a translator stage 3."""
        torch.manual_seed(self.seed)
        renderer = Renderer(self.preset.renderer_widths)
        patches = self._patches(1, synthetic_folders(self.synthetic), disguised=False)
        self._fit(stages.RendererTask(renderer, patches, None), 1, "renderer", self._schedule(1))
        if translator:
            task = stages.RendererTask(renderer, patches, translator)
            self._fit(task, 3, "renderer", self._schedule(3))
        return renderer

    def _patches(
        self,
        stage: int,
        soles: Folders,
        count: int | None = None,
        whole: bool = False,
        disguised: bool = True,
        colourways: bool = False,
    ) -> Patches:
        seed = self.seed, process_rank(), stage, len(soles)
        examples = Examples(soles, seed, disguised, colourways)
        return Patches(examples, count or self.preset.batch, self.preset.patch_px, whole)

    def _schedule(self, stage: int) -> Schedule:
        first_rate, fine_rate = self.preset.rates
        rate = first_rate if stage == 1 else fine_rate
        schedule = Schedule(self.preset.steps[stage - 1], rate, self.seed)
        if self.preset.short_run:
            return replace(schedule, weight_decay=SHORT_RUN_DECAY, anneal=True, muon=True)
        return schedule

    def _fit(self, task: Task, stage: int, name: str, schedule: Schedule) -> None:
        label = f"stage{stage}-{name}"
        fit(task, self.out / label, schedule, self.progress(label))

    def _saved(self, network: Network, name: str) -> Path:
        weights = self.out / f"{name}.safetensors"
        if is_leader():
            save_network(network, weights)
        return weights


def new_decomposer(preset: Preset) -> SoleNetwork:
    """The preset's decomposer, untrained."""
    if preset.decomposer == "pretrained":
        return ContactNet(preset.widths, SURVEY_WIDTH)
    return AuthorsDecomposer() if preset.decomposer == "authors" else Decomposer(preset.widths)
