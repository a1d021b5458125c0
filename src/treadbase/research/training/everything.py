"""Train every sole and mark network from nothing, in the order in which they need each other.

Whatever a lab does not name is generated. A step whose result is there is skipped, and the long
ones keep checkpoints, so the same call resumes.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from treadbase.errors import UsageError
from treadbase.library.library import Library
from treadbase.marks.finder import Finder
from treadbase.research.evaluation import fid300, links
from treadbase.research.synthesis.casework import write_marks, write_things
from treadbase.research.synthesis.dataset import SynthSettings, synthesise
from treadbase.research.training.finder import train_finder
from treadbase.research.training.lab_prints import LabPrints
from treadbase.research.training.mark_sources import MarkSources
from treadbase.research.training.matcher import fit_matcher
from treadbase.research.training.methods import PRESETS
from treadbase.research.training.outline import train_outline
from treadbase.research.training.prepare import Truth, prepare_photos
from treadbase.research.training.ruler import train_ruler
from treadbase.research.training.shoerinsics import Run
from treadbase.research.training.tagger import train_tagger
from treadbase.research.training.texture import fit_texture
from treadbase.research.training.turns import fit_steering
from treadbase.research.training.verdict import train_verdict
from treadbase.soles.predictor import Predictor
from treadbase.system.files import find_pictures, write_atomically
from treadbase.system.progress import Progress, silent

# For generated soles' streams of random numbers. No two purposes share one.
SEEDS_A_RUN = 5
RENDERS, THINGS, MARKS, TEST_RENDERS, TEST_MARKS = range(SEEDS_A_RUN)


@dataclass(frozen=True)
class Plan:
    """`count` is of the soles that are generated for each purpose. The rest are a lab's own."""

    count: int = 400
    steps: int | None = None  # for every network, in place of its usual number
    seed: int = 0
    photos: Sequence[Path] = ()  # of soles
    labels: Sequence[Path] = ()  # that lie on the photos
    others: Sequence[Path] = ()  # photos that show no sole, mark or ruler
    prints: Sequence[Path] = ()
    marks: Path | None = None  # laid out like FID-300
    scans: tuple[tuple[Path, Path], ...] = ()  # real soles' depth maps, each with its mask

    def seed_of(self, purpose: int) -> int:
        return self.seed * SEEDS_A_RUN + purpose


@dataclass(frozen=True)
class Training:
    """The weights go in `out/weights`, and all that leads to them in `out/work`."""

    out: Path
    plan: Plan
    step: Callable[[str], Progress] = lambda name: silent  # told as each begins

    @property
    def weights(self) -> Path:
        return self.out / "weights"

    @property
    def work(self) -> Path:
        return self.out / "work"

    def run(self) -> None:
        if self.plan.marks:  # A wrong folder is refused now, and not hours from now.
            fid300.read_questions(self.plan.marks)
        self._claim()
        for name, train in self.trainers().items():
            if not (self.weights / name).exists():
                write_atomically(self.weights / name, train().read_bytes())

    def trainers(self) -> dict[str, Callable[[], Path]]:
        """What makes each file of weights. Each may use those before it."""
        return {
            "ruler.safetensors": self._ruler,
            "finder.safetensors": self._finder,
            "projections.safetensors": self._projections,
            "steering.safetensors": self._steering,
            "texture.safetensors": self._texture,
            "tagger.safetensors": self._tagger,
            "verdict.safetensors": self._verdict,
            "links.json": self._links,
            "outliner.safetensors": self._outliner,
            "decomposer.safetensors": self._decomposer,
            "renderer.safetensors": lambda: self._sole_run().train_renderer(),
        }

    def rendered(self, name: str, count: int, purpose: int) -> Path:
        """A folder of renders, which is made or finished if need be."""
        settings = SynthSettings(renderer="horizon", seed=self.plan.seed_of(purpose))
        if purpose == RENDERS:
            settings = replace(settings, prints=tuple(self.plan.prints), scans=self.plan.scans)
        synthesise(self.work / name, count, settings, progress=self.step(f"Generating {name}"))
        return self.work / name

    def marked(self, name: str, count: int, purpose: int) -> Path:
        """Likewise, a folder of lab prints and their marks."""
        if not (self.work / name / "label_table.csv").exists():
            progress = self.step(f"Generating {name}")
            write_marks(self.work / name, count, self.plan.seed_of(purpose), progress)
        return self.work / name

    def library(self, name: str, marks: Path) -> Library:
        """Of the lab prints in the folder `marks`, working with all the new weights so far."""
        library, progress = Library(self.work / name), self.step("Adding lab prints")
        library.add(marks / "references", prints=True, weights=self.weights, progress=progress)
        return library

    def _claim(self) -> None:
        """Refuse to mix two plans in one folder."""
        plan = json.dumps(asdict(self.plan), default=lambda path: path.name, indent=1).encode()
        if (record := self.out / "plan.json").exists() and record.read_bytes() != plan:
            raise UsageError(f"{self.out}: it was begun with other options; choose another folder")
        write_atomically(record, plan)

    def _renders(self) -> Path:
        return self.rendered("renders", self.plan.count, RENDERS)

    def _others(self) -> Sequence[Path]:
        if self.plan.others:
            return self.plan.others
        if len([*(folder := self.work / "things").glob("*.png")]) < self.plan.count:
            progress = self.step("Generating things")
            write_things(folder, self.plan.count, self.plan.seed_of(THINGS), progress)
        return find_pictures([folder])

    def _marks(self) -> Path:
        return self.plan.marks or self._generated_marks()

    def _generated_marks(self) -> Path:
        return self.marked("marks", self.plan.count, MARKS)

    def _prints(self) -> Sequence[Path]:
        return self.plan.prints or find_pictures([self._generated_marks() / "references"])

    def _lab_prints(self) -> LabPrints:
        finder = Finder(self.weights / "finder.safetensors", self.weights / "ruler.safetensors")
        return LabPrints(self._prints(), finder)

    def _schedule(self, name: str, steps: int) -> tuple[int, int, Progress]:
        """The three arguments with which each trainer ends."""
        return self.plan.steps or steps, self.plan.seed, self.step(f"Training the {name}")

    def _outliner(self) -> Path:
        renders, others = self._renders(), self._others()
        soles = self.plan.photos or find_pictures([renders / "render"])
        schedule = self._schedule("outliner", 2400)
        return train_outline(self.work / "outliner", [renders], soles, others, None, *schedule)

    def _decomposer(self) -> Path:
        if not self.plan.photos:
            return self._sole_run().train("synthetic-only")
        outliner = Predictor(outliner=self.weights / "outliner.safetensors")
        truth = Truth({path.stem: path for path in self.plan.labels}, {})
        progress, real = self.step("Preparing the photos"), self.work / "real"
        for done, _ in enumerate(prepare_photos(self.plan.photos, real, outliner, truth), 1):
            progress(done, len(self.plan.photos))
        return replace(self._sole_run(), real=[real]).train("labelled")

    def _sole_run(self) -> Run:
        preset = PRESETS["standard"]
        if self.plan.steps:
            preset = replace(preset, steps=(self.plan.steps,) * 4)
        return Run(self.work / "soles", preset, [self._renders()], (), self.plan.seed, self.step)

    def _tagger(self) -> Path:
        return train_tagger(self.work, self.plan.count, *self._schedule("tagger", 1500))

    def _projections(self) -> Path:
        return fit_matcher(self.work, self._lab_prints(), self.step("Fitting the projections"))

    def _steering(self) -> Path:
        return fit_steering(self.work, self._lab_prints(), self.step("Fitting the turns"))

    def _texture(self) -> Path:
        progress = self.step("Fitting the texture")
        return fit_texture(self.work, self._lab_prints(), self.plan.marks, progress=progress)

    def _ruler(self) -> Path:
        sources = MarkSources(self._prints(), self._others())
        return train_ruler(self.work / "ruler", sources, *self._schedule("ruler", 4000))

    def _finder(self) -> Path:
        sources, marks = MarkSources(self._prints(), self._others()), self.plan.marks
        boxed = marks if marks and (marks / "mark_boxes.csv").exists() else None
        schedule = self._schedule("finder", 2400)
        return train_finder(self.work / "finder", sources, boxed, 0, None, *schedule)

    def _verdict(self) -> Path:
        library = self.library("library", self._marks())
        progress = self.step("Fitting the verdict")
        return train_verdict(self.work, library, self._marks(), progress=progress)

    def _links(self) -> Path:
        library = self.library("library", self._marks())
        questions, progress = fid300.read_questions(self._marks()), self.step("Fitting the links")
        weights = links.fit(links.measure(library, questions, fid300.PX_PER_CM, progress))
        write_atomically(file := self.work / "links.json", json.dumps(weights, indent=2).encode())
        return file
