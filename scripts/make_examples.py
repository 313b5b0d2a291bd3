"""Draws examples/receipt.jpg and speaks the voice notes used by the README and the tests.

Needs pillow, piper-tts, huggingface_hub, FFmpeg and the DejaVu fonts. The voice is Piper's
en_US-ljspeech-medium, trained on the public-domain LJ Speech recordings.
"""

import subprocess
import tempfile
import wave
from pathlib import Path

from huggingface_hub import hf_hub_download
from PIL import Image, ImageDraw, ImageFilter, ImageFont
from piper import PiperVoice

ROOT = Path(__file__).resolve().parent.parent
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
ITEMS = [("Rye bread", 4.20), ("Coffee beans", 12.50), ("Apples", 3.80), ("Oat milk", 2.90)]
QUESTION = "What is the total on this receipt?"
LONG_NOTE = [
    "Good morning. This is a note about the garden, and it will take a little while.",
    "The tomatoes along the south wall need water every second day.",
    "The ladder is behind the shed, next to the green wheelbarrow.",
    "On Tuesday a lorry will bring the gravel for the new path.",
    "Please leave the gate open, so that the driver can turn around.",
    "The apple tree should be pruned before the first frost arrives.",
    "If it rains all week, cover the firewood with the blue sheet.",
    "The neighbours have promised to feed the chickens on Sunday.",
    "One last thing. The spare key is under the yellow flower pot.",
]


def draw_receipt(path: Path) -> None:
    regular = ImageFont.truetype("DejaVuSansMono.ttf", 34)
    bold = ImageFont.truetype("DejaVuSansMono-Bold.ttf", 44)
    paper = Image.new("RGBA", (640, 800), "#fbfaf5")
    pen = ImageDraw.Draw(paper)

    def row(top: int, label: str, amount: float, font: ImageFont.FreeTypeFont) -> None:
        pen.text((50, top), label, fill="#222", font=font)
        pen.text((590, top), f"${amount:.2f}", fill="#222", font=font, anchor="ra")

    pen.text((320, 60), "CORNER MARKET", fill="#222", font=bold, anchor="ma")
    pen.text((320, 130), "2026-03-14", fill="#222", font=regular, anchor="ma")
    pen.line((50, 205, 590, 205), fill="#555", width=2)
    for index, (label, price) in enumerate(ITEMS):
        row(240 + 62 * index, label, price, regular)
    pen.line((50, 510, 590, 510), fill="#555", width=2)
    row(550, "TOTAL", sum(price for _, price in ITEMS), bold)
    pen.text((320, 690), "Thank you!", fill="#222", font=regular, anchor="ma")

    table = Image.new("RGB", (800, 940), "#7b6650")
    tilted = paper.rotate(1.5, Image.Resampling.BICUBIC, expand=True)
    table.paste(tilted, (70, 60), tilted)
    table.filter(ImageFilter.GaussianBlur(0.6)).save(path, quality=82)


def speak(voice: PiperVoice, sentences: list[str], path: Path, bitrate: str) -> None:
    rate = voice.config.sample_rate
    with tempfile.NamedTemporaryFile(suffix=".wav") as recording:
        with wave.open(recording.name, "wb") as out:
            out.setparams((1, 2, rate, 0, "NONE", ""))
            for sentence in sentences:
                for chunk in voice.synthesize(sentence):
                    out.writeframes(chunk.audio_int16_bytes + bytes(2 * (rate // 2)))
        encode = ["-c:a", "libopus", "-b:a", bitrate, "-application", "voip", "-bitexact"]
        subprocess.run(
            ["ffmpeg", "-v", "error", "-y", "-i", recording.name, *encode, path], check=True
        )


def main() -> None:
    draw_receipt(ROOT / "examples/receipt.jpg")
    hf_hub_download("rhasspy/piper-voices", f"{VOICE}.json")
    voice = PiperVoice.load(hf_hub_download("rhasspy/piper-voices", VOICE))
    speak(voice, [QUESTION], ROOT / "examples/question.ogg", "24k")
    speak(voice, LONG_NOTE, ROOT / "examples/long_note.ogg", "14k")


if __name__ == "__main__":
    main()
