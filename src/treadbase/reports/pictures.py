"""The pictures of a report, made from a snapshot alone."""

import base64
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from treadbase import geometry
from treadbase.images import encode_image, read_image, to_rgb
from treadbase.soles.outline import FRAME

INK = np.array([0.95, 0.3, 0.05], np.float32)
SHEET_CM = (18.0, 22.0)  # fits inside the margins of A4 and of US Letter


@dataclass(frozen=True)
class Overlay:
    mark: str
    both: str
    mirrored: bool


def data_uri(content: bytes) -> str:
    kind = "png" if content.startswith(b"\x89PNG") else "jpeg"
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def overlay(
    mark: np.ndarray, printed: bytes, to_view: list[list[float]], nudge: list[float]
) -> Overlay:
    """The mark turned toe up, alone and under the print. It is the print that is mirrored."""
    right, down, degrees, scale = nudge
    own = geometry.centred(geometry.rotation(degrees) @ geometry.scaling(scale), FRAME, FRAME)
    matrix = geometry.translation(right, down) @ np.array(to_view) @ own
    ink = 1 - read_image(printed, grey=True)
    if mirrored := bool(np.linalg.det(matrix) < 0):
        matrix, ink = matrix @ geometry.centred(geometry.scaling(-1, 1), FRAME, FRAME), ink[:, ::-1]
    turned = to_rgb(geometry.warp(mark, np.linalg.inv(matrix), FRAME, fill=0.93))
    both = turned + (INK - turned) * 0.5 * ink[..., None]
    alone, under = (data_uri(encode_image(image, ".jpg")) for image in (turned, both))
    return Overlay(alone, under, mirrored)


def true_size_sheets(mark: np.ndarray, px_per_cm: float) -> list[dict[str, Any]]:
    """The mark cut into equal pieces that each fit a page, with their sizes in centimetres."""
    across, down = (
        math.ceil(px / px_per_cm / cm) for px, cm in zip(mark.shape[::-1], SHEET_CM, strict=True)
    )
    return [
        {
            "picture": data_uri(encode_image(piece, ".jpg")),
            "width_cm": piece.shape[1] / px_per_cm,
            "height_cm": piece.shape[0] / px_per_cm,
            "place": f"row {row} of {down}, column {column} of {across}",
        }
        for row, band in enumerate(np.array_split(mark, down), 1)
        for column, piece in enumerate(np.array_split(band, across, axis=1), 1)
    ]
