"""The steps an examiner takes on a mark. Every point is in the original picture's pixels."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from treadbase.errors import UsageError

Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]
Point = tuple[Coordinate, Coordinate]
Positive = Annotated[float, Field(gt=0, le=1e6)]
Share = Annotated[float, Field(ge=0, le=1)]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Ruler(_Frozen):
    step: Literal["ruler"] = "ruler"
    points: tuple[Point, Point]
    length_cm: Positive

    def __str__(self) -> str:
        return f"Scale from two points on a ruler, {self.length_cm:g} cm apart"


class Resolution(_Frozen):
    step: Literal["resolution"] = "resolution"
    px_per_cm: Positive

    def __str__(self) -> str:
        return f"Scale stated as {self.px_per_cm:g} px/cm"


class Rectify(_Frozen):
    """Four corners of a rectangle on the floor, in order around it. The first side is its width."""

    step: Literal["rectify"] = "rectify"
    points: tuple[Point, Point, Point, Point]
    size_cm: tuple[Positive, Positive]

    def __str__(self) -> str:
        return "Rectified from the corners of a {:g} by {:g} cm rectangle".format(*self.size_cm)


class Rotate(_Frozen):
    step: Literal["rotate"] = "rotate"
    degrees: Annotated[float, Field(ge=-360, le=360)]

    def __str__(self) -> str:
        return f"Turned to {self.degrees:g} degrees clockwise"


class Outline(_Frozen):
    step: Literal["outline"] = "outline"
    points: Annotated[tuple[Point, ...], Field(min_length=3, max_length=5000)]

    def __str__(self) -> str:
        return f"Outlined with {len(self.points)} points"


class Erase(_Frozen):
    step: Literal["erase"] = "erase"
    points: Annotated[tuple[Point, ...], Field(min_length=1, max_length=5000)]
    radius_px: Positive

    def __str__(self) -> str:
        return f"Clutter painted out with a {2 * self.radius_px:.0f} px brush"


class Levels(_Frozen):
    step: Literal["levels"] = "levels"
    black: Share = 0
    white: Share = 1
    gamma: Annotated[float, Field(ge=0.1, le=10)] = 1

    def __str__(self) -> str:
        return f"Tone: black {self.black:g}, white {self.white:g}, gamma {self.gamma:g}"


class Measure(_Frozen):
    step: Literal["measure"] = "measure"
    points: tuple[Point, Point]

    def __str__(self) -> str:
        return "Measured between two points"


class Facts(_Frozen):
    """What the examiner knows. Whatever is unknown is searched."""

    step: Literal["facts"] = "facts"
    upright: bool = False
    tone: Literal["unknown", "dark", "light"] = "unknown"
    foot: Literal["unknown", "left", "right"] = "unknown"
    # Seen from above, as on a floor; or from the sole's side, as on a gel lift or a cast.
    recovery: Literal["unknown", "photo", "lift", "cast"] = "unknown"

    @property
    def apparent_foot(self) -> int:
        """-1 if the picture looks like a left foot's print on a floor, 1 a right, 0 if unknown."""
        foot = {"left": -1, "right": 1}.get(self.foot, 0)
        return foot * {"photo": 1, "lift": -1, "cast": -1}.get(self.recovery, 0)

    def __str__(self) -> str:
        upright = ", toe up" if self.upright else ""
        return f"Recovered by: {self.recovery}; tone: {self.tone}; foot: {self.foot}{upright}"


Step = Ruler | Resolution | Rectify | Rotate | Outline | Erase | Levels | Measure | Facts
S = TypeVar("S", bound=_Frozen)


class Recipe(_Frozen):
    """A later step replaces an earlier one of its kind, but erasures and measures add up."""

    version: Literal[1] = 1
    steps: Annotated[
        tuple[Annotated[Step, Field(discriminator="step")], ...], Field(max_length=2000)
    ] = ()

    def every(self, kind: type[S]) -> list[S]:
        return [step for step in self.steps if isinstance(step, kind)]

    def last(self, kind: type[S]) -> S | None:
        return next(reversed(self.every(kind)), None)

    def then(self, *steps: Step) -> "Recipe":
        return Recipe(steps=(*self.steps, *steps))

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
    def read(cls, path: Path) -> "Recipe":
        try:
            return cls.model_validate_json(path.read_text("utf-8-sig", "replace"))
        except ValidationError as error:
            raise UsageError(f"{path}: not a recipe ({_first_problem(error)})") from None


def _first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    return f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
