"""Typefaces from Debian's fonts-nanum, fonts-noto-cjk and fonts-dejavu."""

from dataclasses import dataclass
from functools import cache

from PIL import ImageFont


@dataclass(frozen=True)
class Face:
    regular: str
    bold: str
    # Which font of a collection; Noto's Korean one is the second.
    position: int = 0


CODING = Face("NanumGothicCoding.ttf", "NanumGothicCodingBold.ttf")
GOTHIC = Face("NanumGothic.ttf", "NanumGothicBold.ttf")
BARUN = Face("NanumBarunGothic.ttf", "NanumBarunGothicBold.ttf")
MYEONGJO = Face("NanumMyeongjo.ttf", "NanumMyeongjoBold.ttf")
NOTO = Face("NotoSansCJK-Regular.ttc", "NotoSansCJK-Bold.ttc", 1)
NOTO_SERIF = Face("NotoSerifCJK-Regular.ttc", "NotoSerifCJK-Bold.ttc", 1)
SANS = Face("DejaVuSans.ttf", "DejaVuSans-Bold.ttf")
SERIF = Face("DejaVuSerif.ttf", "DejaVuSerif-Bold.ttf")
MONO = Face("DejaVuSansMono.ttf", "DejaVuSansMono-Bold.ttf")


@cache
def load(face: Face, size: int, bold: bool) -> ImageFont.FreeTypeFont:
    name = face.bold if bold else face.regular
    try:
        # The basic layout draws alike whether or not libraqm is installed.
        return ImageFont.truetype(name, size, face.position, layout_engine=ImageFont.Layout.BASIC)
    except OSError as error:
        advice = "install fonts-nanum, fonts-noto-cjk and fonts-dejavu-core"
        raise OSError(f"cannot load the font {name}: {advice}") from error
