"""A photo with its returns, from files or from a folder laid out like KITTI's."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from treadbase.errors import InputError, UsageError
from treadbase.files import by_stem
from treadbase.images import read_image
from treadbase.scenes.calibration import read_calibration
from treadbase.scenes.clouds import read_cloud
from treadbase.scenes.returns import Returns, from_picture, project


@dataclass(frozen=True)
class Frame:
    """Either a cloud and its calibration, or an intensity picture and its mask."""

    photo: Path
    cloud: Path | None = None
    calibration: Path | None = None
    camera: str | None = None
    intensity: Path | None = None
    mask: Path | None = None

    def read(self) -> tuple[np.ndarray, Returns]:
        given = [bool(part) for part in (self.cloud, self.calibration, self.intensity, self.mask)]
        if given not in ([True, True, False, False], [False, False, True, True]):
            raise UsageError("give --cloud with --calibration, or --intensity with --mask")
        photo = _picture(self.photo)
        if self.cloud and self.calibration:
            cloud, calibration = (
                read_cloud(self.cloud),
                read_calibration(self.calibration, self.camera, self.photo.stem),
            )
            try:
                return photo, project(cloud, calibration, photo.shape)
            except InputError as error:
                raise InputError(f"{self.calibration}: {error}") from None
        assert self.intensity and self.mask
        returns = from_picture(
            _picture(self.intensity, grey=True), _picture(self.mask, grey=True) > 0.5
        )
        if returns.shape != photo.shape[:2]:
            raise InputError(f"{self.intensity}: it must be the photo's size")
        return photo, returns


def find_frames(folder: Path) -> dict[str, Frame]:
    """By name, such as `training/000002`.

    Beside each `image_2/` or `image/` are `velodyne/` and `calib/`, or `intensity/` and `mask/`.
    """
    frames = {}
    for photos in sorted(
        path for path in folder.rglob("image*") if path.name in ("image", "image_2")
    ):
        home = photos.parent
        intensities, masks = by_stem(home / "intensity"), by_stem(home / "mask")
        clouds, calibrations = (
            {p.name.split(".")[0]: p for p in home.glob(f"{name}/*")}
            for name in ("velodyne", "calib")
        )
        for stem, photo in by_stem(photos).items():
            name = (home.relative_to(folder) / stem).as_posix()
            if stem in clouds and stem in calibrations:
                frames[name] = Frame(photo, clouds[stem], calibrations[stem])
            elif stem in intensities and stem in masks:
                frames[name] = Frame(photo, intensity=intensities[stem], mask=masks[stem])
    if not frames:
        raise UsageError(
            f"{folder}: expected image_2/ with velodyne/ and calib/, or with intensity/ and mask/"
        )
    return frames


def _picture(path: Path, *, grey: bool = False) -> np.ndarray:
    try:
        return read_image(path, grey=grey)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
