"""The default method's steps, in order."""

import cv2
import numpy as np

from treadbase.formats.images import shrink_to, to_linear
from treadbase.scenes.correction import Scan
from treadbase.scenes.shade.laser import read_laser
from treadbase.scenes.shade.levels import judge_borders, solve_levels
from treadbase.scenes.shade.lines import faint_lines
from treadbase.scenes.shade.markings import markings
from treadbase.scenes.shade.pale import with_pale_ground
from treadbase.scenes.shade.patches import cut_into_patches
from treadbase.scenes.shade.texture import textured, textured_hue
from treadbase.scenes.shade.tint import albedo_hues
from treadbase.scenes.tones import albedo_of, faint, haze_of, log_brightness, tones_of

WORKING_PX = 1600  # a larger photo is solved at this size, and its finer detail put back


def unshaded(photo: np.ndarray, scan: Scan) -> np.ndarray:
    """Linear RGB albedo of an sRGB photo, at the photo's size."""
    returns, reflectance = scan
    small = shrink_to(photo, WORKING_PX)
    haze = haze_of(small)
    tones = tones_of(small, haze)
    patches = cut_into_patches(small, tones)
    laser = with_pale_ground(patches, read_laser(patches, returns, reflectance))
    borders = judge_borders(patches, laser)
    levels = solve_levels(patches, laser, borders)

    grey, slope = textured(tones, patches, laser, levels)
    ground = patches.picture(laser.form.ground) > 0.5
    places = returns.places(grey.shape)
    paint = markings(tones, ground, places, reflectance.value, laser.noise)
    grey += (1 - slope) * np.maximum(paint, faint_lines(tones, ground))
    hues = albedo_hues(patches, laser, borders, levels)
    hue = textured_hue(tones, patches, hues, slope)

    if small.shape != photo.shape:
        grey, slope, hue, light = (
            cv2.resize(picture, photo.shape[1::-1]) for picture in (grey, slope, hue, tones.light)
        )
        finer = log_brightness(to_linear(photo), haze) - light
        grey += slope * finer + (1 - slope) * faint(finer)
    return albedo_of(grey, hue)
