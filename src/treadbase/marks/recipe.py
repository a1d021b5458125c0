"""The steps that prepare a mark. Every point is in the original picture's pixels."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from treadbase.errors import UsageError

Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Point = tuple[Coordinate, Coordinate]
Positive = Annotated[float, Field(gt=0, le=1e6)]
Share = Annotated[float, Field(ge=0, le=1)]
Multiple = Annotated[float, Field(ge=0.05, le=20)]
Weight = Annotated[float, Field(ge=-1, le=1)]
Blend = Literal["darkest", "lightest", "difference"]
Proposal = Literal["scale", "outline", "channels", "floor"]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class _Step(_Frozen):
    # True if Treadbase proposed the step and nobody has changed it since.
    automatic: bool = Field(default=False, exclude_if=lambda automatic: not automatic)

    def __str__(self) -> str:
        return self.describe() + " (automatic)" * self.automatic

    def describe(self) -> str:
        raise NotImplementedError


class _Scale(_Step):
    """A step that sets the scale. One that is `automatic` has not been checked by anyone."""

    # What else the ruler could mean, as multiples of this scale: 2.54 if inches may be cm.
    alternatives: Annotated[tuple[Multiple, ...], Field(max_length=4)] = Field(
        default=(), exclude_if=lambda alternatives: not alternatives
    )
    # True if Treadbase read the scale, and a person then checked it against the picture.
    confirmed: bool = Field(default=False, exclude_if=lambda confirmed: not confirmed)

    @model_validator(mode="after")
    def _is_settled_or_not(self) -> Self:
        if self.confirmed and self.automatic:
            raise ValueError("a confirmed scale is no longer automatic")
        if self.alternatives and not self.automatic:
            raise ValueError("only an automatic scale has alternatives")
        return self

    def __str__(self) -> str:
        if self.alternatives:
            return f"{self.describe()} (automatic; the ruler's unit is uncertain)"
        return super().__str__() + " (read automatically, then confirmed)" * self.confirmed

    def as_confirmed(self, times: float = 1) -> Self:
        """The step that says a person has checked this scale, or one of its `alternatives`."""
        settled = {"automatic": False, "alternatives": (), "confirmed": True}
        return self.rescaled(times).model_copy(update=settled)

    def rescaled(self, times: float) -> Self:
        """The same step, where a centimetre has this many `times` the pixels."""
        raise NotImplementedError


class Ruler(_Scale):
    """Two points on a ruler, and the true length between them."""

    step: Literal["ruler"] = "ruler"
    points: tuple[Point, Point]
    length_cm: Positive

    def describe(self) -> str:
        return f"Scale from two points on a ruler, {self.length_cm:g} cm apart"

    def rescaled(self, times: float) -> Self:
        return self.model_copy(update={"length_cm": round(self.length_cm / times, 3)})


class Resolution(_Scale):
    """A scale that is known as a number, such as a scanner's."""

    step: Literal["resolution"] = "resolution"
    px_per_cm: Positive

    def describe(self) -> str:
        return f"Scale stated as {self.px_per_cm:g} px/cm"

    def rescaled(self, times: float) -> Self:
        return self.model_copy(update={"px_per_cm": self.px_per_cm * times})


class Rectify(_Scale):
    """Corners of a rectangle on the floor, in order around it. The first side is its width.

    Three corners, as an L-ruler has, undo a slant but not the convergence of a near view.
    """

    step: Literal["rectify"] = "rectify"
    points: Annotated[tuple[Point, ...], Field(min_length=3, max_length=4)]
    size_cm: tuple[Positive, Positive]

    def describe(self) -> str:
        return "Rectified from the corners of a {:g} by {:g} cm rectangle".format(*self.size_cm)

    def rescaled(self, times: float) -> Self:
        size_cm = tuple(round(side / times, 3) for side in self.size_cm)
        return self.model_copy(update={"size_cm": size_cm})


class Rotate(_Step):
    """Turn the picture clockwise."""

    step: Literal["rotate"] = "rotate"
    degrees: Annotated[float, Field(ge=-360, le=360)]

    def describe(self) -> str:
        return f"Turned to {self.degrees:g} degrees clockwise"


class Outline(_Step):
    """The polygon within which the picture is searched."""

    step: Literal["outline"] = "outline"
    points: Annotated[tuple[Point, ...], Field(min_length=3, max_length=5000)]

    def describe(self) -> str:
        return f"Outlined with {len(self.points)} points"


class Erase(_Step):
    """A brush stroke over something that is not the mark."""

    step: Literal["erase"] = "erase"
    points: Annotated[tuple[Point, ...], Field(min_length=1, max_length=5000)]
    radius_px: Positive

    def describe(self) -> str:
        return f"Clutter painted out with a {2 * self.radius_px:.0f} px brush"


class Channels(_Step):
    """How a colour picture becomes grey. Only the weights' proportions matter."""

    step: Literal["channels"] = "channels"
    weights: tuple[Weight, Weight, Weight]  # red, green, blue

    def describe(self) -> str:
        return "Colours mixed as red {:g}, green {:g}, blue {:g}".format(*self.weights)


class Floor(_Step):
    """Take out the repeating pattern that the floor around the outline shares with the mark."""

    step: Literal["floor"] = "floor"
    strength: Share = 1

    def describe(self) -> str:
        share = "" if self.strength == 1 else f", at {self.strength:.0%} strength"
        return f"The floor's repeating pattern removed{share}"


class Reject(_Step):
    """Cancel the earlier steps of one kind, and keep a search from proposing another."""

    step: Literal["reject"] = "reject"
    what: Proposal

    def describe(self) -> str:
        return {
            "scale": "The scale was rejected",
            "outline": "The outline was rejected, so the whole picture is used",
            "channels": "The mix of colours was rejected, so plain grey is used",
            "floor": "The floor's pattern is left in",
        }[self.what]


class Levels(_Step):
    """For the examiner's eye and for reports. It never changes what is searched."""

    step: Literal["levels"] = "levels"
    black: Share = 0
    white: Share = 1
    gamma: Annotated[float, Field(ge=0.1, le=10)] = 1

    def describe(self) -> str:
        return f"Tone: black {self.black:g}, white {self.white:g}, gamma {self.gamma:g}"


class Enhance(_Step):
    """Even out the light, and bring up local contrast. Like `Levels`, it is only for the eye."""

    step: Literal["enhance"] = "enhance"
    flatten: Share = 0
    contrast: Share = 0

    def describe(self) -> str:
        return (
            f"Light flattened by {self.flatten:.0%}, local contrast raised by {self.contrast:.0%}"
        )


class Shot(_Frozen):
    """Another photo from the same place of the camera, with other light."""

    name: Annotated[str, Field(min_length=1, max_length=300)]
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class Combine(_Step):
    """Show the photo blended with other lighting shots, pixel by pixel. It is only for the eye."""

    step: Literal["combine"] = "combine"
    shots: Annotated[tuple[Shot, ...], Field(max_length=7)] = ()
    blend: Blend = "darkest"

    def describe(self) -> str:
        if not self.shots:
            return "No other lighting shot is combined"
        kept = "range of tones" if self.blend == "difference" else f"{self.blend} tone"
        return f"Combined with {', '.join(shot.name for shot in self.shots)}, keeping the {kept}"


class Measure(_Step):
    """A length that the examiner wants on record. It changes nothing that is searched."""

    step: Literal["measure"] = "measure"
    points: tuple[Point, Point]

    def describe(self) -> str:
        return "Measured between two points"


class Facts(_Step):
    """What the examiner knows. Whatever is unknown is searched."""

    step: Literal["facts"] = "facts"
    upright: bool = False
    tone: Literal["unknown", "dark", "light"] = "unknown"
    foot: Literal["unknown", "left", "right"] = "unknown"
    # Seen from above, as on a floor; or from the sole's side, as on a gel lift or a cast.
    recovery: Literal["unknown", "photo", "lift", "cast"] = "unknown"

    @property
    def inverted(self) -> bool | None:
        """Whether the mark is light where a print is dark, if that is known."""
        return None if self.tone == "unknown" else self.tone == "light"

    @property
    def handedness(self) -> int:
        """1 if the picture shows the mark as it lay on the floor, -1 if mirrored, 0 if unknown."""
        return {"photo": 1, "lift": -1, "cast": -1}.get(self.recovery, 0)

    @property
    def apparent_foot(self) -> int:
        """-1 if the picture looks like a left foot's print on a floor, 1 a right, 0 if unknown."""
        return {"left": -1, "right": 1}.get(self.foot, 0) * self.handedness

    def describe(self) -> str:
        upright = ", toe up" if self.upright else ""
        return f"Recovered by: {self.recovery}; tone: {self.tone}; foot: {self.foot}{upright}"


Scale = Ruler | Resolution | Rectify
ForTheEye = Levels | Enhance | Combine
Step = Scale | Rotate | Outline | Erase | Channels | Floor | Reject | ForTheEye | Measure | Facts
S = TypeVar("S", bound=_Step)

PROPOSED: dict[Proposal, tuple[type[_Step], ...]] = {
    "scale": (Ruler, Resolution, Rectify),
    "outline": (Outline,),
    "channels": (Channels,),
    "floor": (Floor,),
}


class Recipe(_Frozen):
    """A later step replaces an earlier one of its kind, but erasures and measures add up."""

    version: Literal[1] = 1
    steps: Annotated[
        tuple[Annotated[Step, Field(discriminator="step")], ...], Field(max_length=2000)
    ] = ()

    @property
    def in_force(self) -> list[Step]:
        """The steps that no later one rejects."""
        kept: list[Step] = []
        for step in self.steps:
            if isinstance(step, Reject):
                kept = [earlier for earlier in kept if not isinstance(earlier, PROPOSED[step.what])]
            kept.append(step)
        return kept

    @property
    def shown(self) -> list[Step]:
        """The steps that make the picture what it now is: those that no later one replaces."""
        scale, latest = self.scale_step, {type(step): step for step in self.in_force}

        def holds(step: Step) -> bool:
            if isinstance(step, Ruler | Resolution):
                return step is scale
            return isinstance(step, Erase | Measure) or step is latest[type(step)]

        return [step for step in self.in_force if holds(step) and not isinstance(step, Reject)]

    def leaves_open(self, what: Proposal) -> bool:
        """Whether nobody has stated this or rejected it, so that a search may propose it."""
        return not any(
            isinstance(step, PROPOSED[what]) or (isinstance(step, Reject) and step.what == what)
            for step in self.steps
        )

    def every(self, kind: type[S]) -> list[S]:
        return [step for step in self.in_force if isinstance(step, kind)]

    def last(self, kind: type[S]) -> S | None:
        return next(reversed(self.every(kind)), None)

    def then(self, *steps: Step) -> "Recipe":
        return Recipe(steps=(*self.steps, *steps))

    @property
    def scale_step(self) -> Scale | None:
        """The step that sets the scale, if any does."""
        return next((step for step in reversed(self.in_force) if isinstance(step, Scale)), None)

    @property
    def scale_is_unconfirmed(self) -> bool:
        """Whether Treadbase read the scale, and no person has checked it."""
        return self.scale_step is not None and self.scale_step.automatic

    @property
    def shots(self) -> tuple[Shot, ...]:
        """The other photos that are combined with this one."""
        combine = self.last(Combine)
        return combine.shots if combine else ()

    @property
    def facts(self) -> Facts:
        return self.last(Facts) or Facts()

    def given(
        self,
        px_per_cm: float | None = None,
        region: Sequence[float] | None = None,
        polygon: Sequence[float] | None = None,
        **facts: object,
    ) -> "Recipe":
        """With the command line's shortcuts added. `region` is x, y, width and height."""
        if region is not None and (len(region) != 4 or min(region[2:]) <= 0 or polygon):
            raise UsageError("a region is X,Y,W,H with a size above zero, and excludes a polygon")
        if polygon is not None and (len(polygon) < 6 or len(polygon) % 2):
            raise UsageError("a polygon is at least three pairs of X,Y")
        steps: list[Step] = []
        try:
            if polygon:
                steps.append(Outline(points=tuple(zip(polygon[::2], polygon[1::2], strict=True))))
            if px_per_cm is not None:
                steps.append(Resolution(px_per_cm=px_per_cm))
            if region is not None:
                x, y, width, height = region
                corners = (x, y), (x + width, y), (x + width, y + height), (x, y + height)
                steps.append(Outline(points=corners))
            if stated := {name: fact for name, fact in facts.items() if fact and fact != "unknown"}:
                steps.append(Facts.model_validate(self.facts.model_dump() | stated))
        except ValidationError as error:
            raise UsageError(_first_problem(error)) from None
        return self.then(*steps)

    @classmethod
    def read(cls, path: Path | str) -> "Recipe":
        """The recipe in a JSON file."""
        try:
            return cls.model_validate_json(Path(path).read_text("utf-8-sig", "replace"))
        except ValidationError as error:
            raise UsageError(f"{path}: not a recipe ({_first_problem(error)})") from None


def _first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
