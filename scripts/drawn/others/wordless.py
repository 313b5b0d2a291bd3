"""Pictures without any text."""

from random import Random

from PIL import Image, ImageDraw, ImageOps

SIZE = (960, 720)


def colour(rng: Random) -> str:
    return f"#{rng.getrandbits(24):06x}"


def blend(top: str, bottom: str) -> Image.Image:
    return ImageOps.colorize(Image.linear_gradient("L").resize(SIZE), top, bottom)


def landscape(rng: Random) -> Image.Image:
    image = blend("#4a86c8", "#fdeccb")
    draw = ImageDraw.Draw(image)
    sun = rng.randint(80, 800)
    draw.ellipse((sun, 90, sun + 90, 180), fill="#fff4c2")
    for height, shade in [(330, "#7c8fa8"), (440, "#557a62"), (560, "#35592f")]:
        ridge = [(0, 720)]
        for x in range(0, 961, 20):
            height += rng.randint(-14, 14)
            ridge.append((x, height))
        draw.polygon([*ridge, SIZE], fill=shade)
    for _ in range(24):
        x = rng.randrange(960)
        y = rng.randint(630, 720)
        draw.polygon([(x - 18, y), (x, y - 75), (x + 18, y)], fill="#1d3a20")
    return image


def gradient(rng: Random) -> Image.Image:
    return blend(colour(rng), colour(rng))


def noise(rng: Random) -> Image.Image:
    return Image.frombytes("L", SIZE, rng.randbytes(SIZE[0] * SIZE[1]))


def shapes(rng: Random) -> Image.Image:
    image = Image.new("RGB", SIZE, "white")
    draw = ImageDraw.Draw(image)
    for _ in range(22):
        circle = (rng.randrange(960), rng.randrange(720), rng.randint(20, 110))
        sides = rng.choice([3, 4, 6, 40])
        draw.regular_polygon(circle, sides, rng.randrange(90), fill=colour(rng))
    return image


def ruled_paper(rng: Random) -> Image.Image:
    image = Image.new("RGB", (720, 960), "#fbf8ec")
    draw = ImageDraw.Draw(image)
    for y in range(110, 960, rng.randint(28, 40)):
        draw.line((0, y, 720, y), fill="#9db8d8", width=2)
    draw.line((90, 0, 90, 960), fill="#d88a8a", width=2)
    return image
