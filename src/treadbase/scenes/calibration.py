"""How a cloud's points land in a photo: KITTI's file, or camera matrix, distortion and pose."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from treadbase.errors import InputError

NAMES = {
    "matrix": ("k", "cam2img", "camera_matrix", "camera_intrinsic"),
    "distortion": ("d", "distortion", "dist_coeffs"),
    "pose": ("t", "lidar2cam", "pose", "extrinsic"),
}


@dataclass(frozen=True)
class Calibration:
    matrix: np.ndarray  # 3 x 3
    distortion: np.ndarray  # OpenCV's coefficients
    pose: np.ndarray  # 3 x 4, from the cloud's frame to the camera's: x right, y down, z ahead


def read_calibration(path: Path, camera: str | None = None, photo: str = "") -> Calibration:
    """Of several cameras, `camera` chooses one; failing that, the one named in the photo's name."""
    try:
        text = path.read_text("utf-8-sig", "replace")
        if text.lstrip().startswith("{"):
            entries = _one_camera(json.loads(text), camera, photo)
        else:
            lines = re.findall(r"^\s*(\w+)\s*[:= ](.*)$", text, re.MULTILINE)
            entries = {name: re.sub(r"[,;\[\]]", " ", values).split() for name, values in lines}
        entries = {name.lower(): values for name, values in entries.items()}
        calibration = _kitti(entries, camera or "P2") if "p2" in entries else _plain(entries)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (KeyError, ValueError, TypeError):
        raise InputError(
            f"{path}: expected KITTI's calibration, or K (9 numbers), D and T (12 or 16)"
        ) from None
    if not all(np.isfinite(part).all() for part in vars(calibration).values()):
        raise InputError(f"{path}: it holds a value that is not a number")
    return calibration


def _one_camera(entries: dict[str, Any], camera: str | None, photo: str) -> dict[str, Any]:
    cameras = {name.lower(): entry for name, entry in entries.items() if isinstance(entry, dict)}
    if not cameras:
        return entries
    named = sorted(
        (name for name in cameras if name in photo.lower() or len(cameras) == 1), key=len
    )
    if (chosen := camera.lower() if camera else next(reversed(named), None)) not in cameras:
        raise InputError(f"choose a --camera from {', '.join(entries)}")
    return cameras[chosen]


def _plain(entries: dict[str, Any]) -> Calibration:
    found = {
        part: entries[name] for part, names in NAMES.items() for name in names if name in entries
    }
    distortion = np.array(found.get("distortion") or [0] * 4, float).ravel()
    pose = np.array(found["pose"], float).reshape(-1, 4)
    if len(distortion) not in (4, 5, 8, 12, 14) or len(pose) not in (3, 4):
        raise ValueError
    return Calibration(np.array(found["matrix"], float).reshape(3, 3), distortion, pose[:3])


def _kitti(entries: dict[str, Any], camera: str) -> Calibration:
    if (name := f"p{camera[-1]}") not in entries:
        raise InputError("choose a --camera from P0, P1, P2 and P3")
    projection = np.array(entries[name], float).reshape(3, 4)
    pose = np.array(
        entries["tr_velo_to_cam" if "tr_velo_to_cam" in entries else "tr"], float
    ).reshape(3, 4)
    pose = np.array(entries.get("r0_rect", np.eye(3)), float).reshape(3, 3) @ pose
    pose[:, 3] += np.linalg.solve(projection[:, :3], projection[:, 3])
    return Calibration(projection[:, :3], np.zeros(4), pose)
