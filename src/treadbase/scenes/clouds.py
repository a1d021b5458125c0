"""Point clouds with intensity, through each format's own reader."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from treadbase.errors import InputError

MAX_CLOUD_BYTES = 4 << 30
INTENSITY_NAMES = ("intensity", "scalar_intensity", "reflectance", "reflectivity", "remission", "i")
Columns = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Cloud:
    points: np.ndarray  # (N, 3), metres
    intensity: np.ndarray  # 0..1, where zero is a real reading
    laser: np.ndarray | None = None  # which laser fired, where that is known


def read_cloud(path: Path) -> Cloud:
    if (reader := READERS.get(path.suffix.lower())) is None:
        raise InputError(f"{path}: a cloud must be one of {', '.join(READERS)}")
    if not path.is_file() or not 0 < path.stat().st_size <= MAX_CLOUD_BYTES:
        raise InputError(f"{path}: missing, empty or over {MAX_CLOUD_BYTES >> 30} GB")
    try:
        columns = {name.lower(): np.ravel(values) for name, values in reader(path).items()}
        points = np.column_stack([columns[axis] for axis in "xyz"]).astype(float)
    except ModuleNotFoundError:
        raise
    except Exception as error:  # Five readers, and no error in common.
        raise InputError(f"{path}: not a readable {path.suffix} cloud ({error})") from None

    intensity = next(
        (columns[name] for name in INTENSITY_NAMES if name in columns), np.zeros(len(points))
    )
    sound = np.isfinite(points).all(1) & np.isfinite(intensity)
    if not sound.any() or np.ptp(intensity := intensity[sound].astype(np.float32)) == 0:
        raise InputError(f"{path}: the cloud has no intensity; export it again with that field")
    intensity -= min(0, intensity.min())
    full = next((top for top in (1, 255, 65535) if intensity.max() <= top), intensity.max())
    laser = columns["ring"][sound].astype(int) if "ring" in columns else _scan_lines(points[sound])
    return Cloud(points[sound], intensity / full, laser)


def _scan_lines(points: np.ndarray) -> np.ndarray | None:
    """Where points are stored one sweep after another, as KITTI's are, number the sweeps."""
    azimuth = np.arctan2(points[:, 1], points[:, 0])
    breaks = (np.abs(np.diff(azimuth)) > 0.5) | ((azimuth[:-1] < 0) & (azimuth[1:] >= 0))
    return np.r_[0, np.cumsum(breaks)] if 8 < breaks.sum() < len(points) / 60 else None


def _bin(path: Path) -> Columns:
    """KITTI has four floats a point. nuScenes adds a fifth, the laser's whole number."""
    values = np.fromfile(path, "<f4")
    rings = values[4::5]
    five = len(values) % 5 == 0 and bool(np.all((rings == rings.round()) & (rings >= 0)))
    names = ("x", "y", "z", "intensity", "ring")[: 4 + five]
    return dict(zip(names, values.reshape(-1, len(names)).T, strict=True))


def _pcd(path: Path) -> Columns:
    from pypcd4 import PointCloud

    records = PointCloud.from_path(path).pc_data
    return {name: records[name] for name in records.dtype.names}


def _ply(path: Path) -> Columns:
    from trimesh.exchange.ply import load_ply

    with path.open("rb") as file:
        vertices = load_ply(file)["metadata"]["_ply_raw"]["vertex"]
    return {name: vertices["data"][name] for name in vertices["properties"]}


def _las(path: Path) -> Columns:
    import laspy

    records = laspy.read(path)
    return {name: np.array(getattr(records, name)) for name in ("x", "y", "z", "intensity")}


def _e57(path: Path) -> Columns:
    import pye57

    with pye57.E57(str(path)) as file:
        scans = [
            file.read_scan(n, intensity=True, ignore_missing_fields=True)
            for n in range(file.scan_count)
        ]
    return {
        name.removeprefix("cartesian"): np.concatenate([s[name] for s in scans])
        for name in scans[0]
    }


READERS: dict[str, Callable[[Path], Columns]] = {
    ".bin": _bin,
    ".pcd": _pcd,
    ".ply": _ply,
    ".las": _las,
    ".laz": _las,
    ".e57": _e57,
}
