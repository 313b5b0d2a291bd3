"""Turns a clean print into a photograph or a scan of it."""

import math
from random import Random

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

Pixels = NDArray[np.float32]
Point = tuple[float, float]
Size = tuple[int, int]

TABLES = [(142, 100, 62), (88, 60, 42), (196, 168, 126), (60, 62, 68), (186, 186, 182)]


def photograph(rng: Random, paper: Image.Image, haste: float) -> Image.Image:
    """`haste` runs from 0, a careful picture, to 1, the worst that stays legible."""
    corners, size = placement(rng, paper.size, haste)
    warp = perspective(corners, paper.size)
    sheet = worn(rng, paper, haste).convert("RGBA")
    sheet = sheet.transform(size, Image.Transform.PERSPECTIVE, warp, Image.Resampling.BICUBIC)
    scene = table(rng, size)
    scene.paste(sheet, mask=sheet)
    scene = scene.filter(ImageFilter.GaussianBlur(0.4 + haste * rng.uniform(0.4, 0.95)))
    lamp = np.array([1, rng.uniform(0.94, 1), rng.uniform(0.82, 1)], dtype=np.float32)
    lit = pixels(scene) * lamp * light(rng, size, haste)
    return picture(lit + grain(rng, size, 2 + haste * rng.uniform(2, 6)))


def scan(rng: Random, paper: Image.Image) -> Image.Image:
    turned = paper.rotate(rng.uniform(-0.9, 0.9), Image.Resampling.BICUBIC, fillcolor="white")
    soft = turned.filter(ImageFilter.GaussianBlur(0.45))
    return picture(pixels(soft) * 0.98 + grain(rng, paper.size, 2))


def placement(rng: Random, paper: Size, haste: float) -> tuple[list[Point], Size]:
    """Where the paper's corners land, in a frame that holds all of them."""
    width, height = paper
    angle = math.radians(rng.uniform(-10, 10) * haste)
    slip = 0.06 * haste * min(paper)
    zoom = rng.uniform(1 - 0.12 * haste, 1.1)
    points = []
    for corner_x, corner_y in rectangle(paper):
        x = (corner_x + rng.uniform(-slip, slip)) * zoom
        y = (corner_y + rng.uniform(-slip, slip)) * zoom
        turned_x = x * math.cos(angle) - y * math.sin(angle)
        turned_y = x * math.sin(angle) + y * math.cos(angle)
        points.append((turned_x, turned_y))
    margin_x = width * rng.uniform(0.04, 0.06 + 0.2 * haste)
    margin_y = height * rng.uniform(0.03, 0.09)
    left = min(x for x, _ in points) - margin_x
    top = min(y for _, y in points) - margin_y
    corners = [(x - left, y - top) for x, y in points]
    right = max(x for x, _ in corners) + margin_x
    bottom = max(y for _, y in corners) + margin_y
    return corners, (round(right), round(bottom))


def rectangle(size: Size) -> list[Point]:
    width, height = size
    return [(0, 0), (width, 0), (width, height), (0, height)]


def perspective(corners: list[Point], paper: Size) -> list[float]:
    """Pillow's eight coefficients, which map the frame back onto the paper."""
    equations = []
    results = []
    for (x, y), (u, v) in zip(corners, rectangle(paper), strict=True):
        equations.append([x, y, 1, 0, 0, 0, -u * x, -u * y])
        equations.append([0, 0, 0, x, y, 1, -v * x, -v * y])
        results += [u, v]
    return [float(value) for value in np.linalg.solve(np.array(equations), np.array(results))]


def worn(rng: Random, paper: Image.Image, haste: float) -> Image.Image:
    """Fades the ink unevenly, and adds the shading of creases."""
    fading = clouds(rng, paper.size, (14, 3)) * 0.35 * haste
    faded = 255 - (255 - pixels(paper)) * (1 - fading)
    creases = clouds(rng, paper.size, (3, 14)) * 0.1 * haste
    return picture(faded * (1 - creases))


def table(rng: Random, size: Size) -> Image.Image:
    colour = np.array(rng.choice(TABLES), dtype=np.float32)
    wood = clouds(rng, size, rng.choice([(120, 4), (4, 120), (40, 40)]))
    return picture(colour * (0.85 + 0.25 * wood))


def light(rng: Random, size: Size, haste: float) -> Pixels:
    """Uneven light, with the shadow of the hand that holds the phone."""
    shape = Image.new("L", (100, 100))
    x = rng.choice([0, 100]) + rng.uniform(-15, 15)
    y = rng.uniform(20, 100)
    ImageDraw.Draw(shape).ellipse((x - 55, y - 32, x + 55, y + 32), fill=255)
    shape = shape.filter(ImageFilter.GaussianBlur(rng.uniform(1, 5)))
    shadow = pixels(shape.resize(size, Image.Resampling.BILINEAR))[..., None] / 255
    uneven = 1 - clouds(rng, size, (2, 2)) * (0.08 + 0.17 * haste)
    return (uneven * (1 - shadow * haste * rng.uniform(0.25, 0.45))).astype(np.float32)


def clouds(rng: Random, size: Size, cells: Size) -> Pixels:
    """Smooth noise between 0 and 1."""
    coarse = Image.frombytes("L", cells, rng.randbytes(cells[0] * cells[1]))
    smooth = pixels(coarse.resize(size, Image.Resampling.BICUBIC))
    return (smooth[..., None] / 255).astype(np.float32)


def grain(rng: Random, size: Size, strength: float) -> Pixels:
    generator = np.random.default_rng(rng.getrandbits(64))
    noise = generator.standard_normal((size[1], size[0], 1), dtype=np.float32)
    return (noise * strength).astype(np.float32)


def pixels(image: Image.Image) -> Pixels:
    return np.asarray(image, dtype=np.float32)


def picture(values: NDArray[np.floating]) -> Image.Image:
    return Image.fromarray(np.clip(values, 0, 255).astype(np.uint8))
