"""Records what `transformers` gives for the inputs of the embedded models' tests.

Needs: espeak-ng, FFmpeg, and pip install torch torchvision transformers pillow soundfile num2words
"""

import json
import subprocess
from pathlib import Path
from typing import Any

import soundfile
import torch
import transformers
from PIL import Image, ImageDraw, ImageFont

OUT = Path(__file__).resolve().parent.parent / "crates/local/tests/fixtures"
CHAT = "HuggingFaceTB/SmolVLM-256M-Instruct"
SPEECH = "openai/whisper-base"
EMBEDDING = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
REPLY_TOKENS = 48

SPOKEN = {
    "en": "The ferry leaves at nine, so please bring both tickets.",
    "de": "Der Zug nach Hamburg fährt heute von Gleis sieben.",
}
CHATS: list[dict[str, Any]] = [
    {"system": "", "turns": ["Why is the sky blue?"], "image": False},
    {
        "system": "You help with gardening.",
        "turns": ["I grow tomatoes.", "How nice.", "How often should I water them, and why?"],
        "image": False,
    },
    {"system": "", "turns": ["Describe this image in detail."], "image": True},
]


def speech() -> list[dict[str, str]]:
    processor = transformers.WhisperProcessor.from_pretrained(SPEECH)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(SPEECH)
    cases = []
    for language, words in SPOKEN.items():
        wave = subprocess.check_output(["espeak-ng", "--stdout", "-v", language, words])
        path = OUT / f"{language}.pcm"
        convert = ["ffmpeg", "-v", "error", "-y", "-i", "-", "-ar", "16000", "-f", "s16le"]
        subprocess.run([*convert, str(path)], input=wave, check=True)
        samples, rate = soundfile.read(
            path, samplerate=16000, channels=1, format="RAW", subtype="PCM_16", dtype="float32"
        )
        features = processor(samples, sampling_rate=rate, return_tensors="pt").input_features
        tokens = model.generate(features, task="transcribe", do_sample=False)
        text = processor.batch_decode(tokens, skip_special_tokens=True)[0].strip()
        cases.append({"file": path.name, "text": text})
    return cases


def sign() -> Image.Image:
    """Already of the model's size, so that no resampling differs between the two sides."""
    image = Image.new("RGB", (512, 512), (235, 235, 220))
    draw = ImageDraw.Draw(image)
    draw.ellipse((60, 50, 240, 230), fill=(210, 40, 40))
    draw.rectangle((290, 70, 450, 220), fill=(40, 60, 200))
    draw.text((70, 310), "GATE 42", font=ImageFont.load_default(96), fill=(0, 0, 0))
    image.save(OUT / "sign.png", optimize=True)
    return image


def chat() -> list[dict[str, Any]]:
    processor = transformers.AutoProcessor.from_pretrained(CHAT, do_image_splitting=False)
    processor.image_processor.size = {"longest_edge": 512}
    model = transformers.AutoModelForImageTextToText.from_pretrained(CHAT, dtype=torch.float32)
    cases = []
    for case in CHATS:
        roles = ["user", "assistant"] * len(case["turns"])
        said = [("system", case["system"]), *zip(roles, case["turns"], strict=False)]
        messages: list[dict[str, Any]] = [
            {"role": role, "content": [{"type": "text", "text": text}]}
            for role, text in said
            if text
        ]
        if case["image"]:
            messages[-1]["content"].insert(0, {"type": "image"})
        prompt = processor.apply_chat_template(messages, add_generation_prompt=True)
        images = [sign()] if case["image"] else None
        inputs = processor(text=prompt, images=images, return_tensors="pt")
        length = inputs["input_ids"].shape[1]
        tokens = model.generate(**inputs, max_new_tokens=REPLY_TOKENS, do_sample=False)
        text = processor.decode(tokens[0, length:], skip_special_tokens=True).lstrip()
        cases.append({**case, "max_tokens": REPLY_TOKENS, "prompt_tokens": length, "text": text})
    return cases


def embedding() -> list[dict[str, Any]]:
    tokenizer = transformers.AutoTokenizer.from_pretrained(EMBEDDING)
    model = transformers.AutoModel.from_pretrained(EMBEDDING)
    cases = []
    for text in ["The ferry leaves at nine.", "부산에서 만났어요", "A long walk. " * 40]:
        inputs = tokenizer(text, truncation=True, max_length=128, return_tensors="pt")
        mean = model(**inputs).last_hidden_state[0].mean(0)
        cases.append({"text": text, "start": [round(value, 5) for value in mean[:8].tolist()]})
    return cases


if __name__ == "__main__":
    OUT.mkdir(parents=True, exist_ok=True)
    recorded = {
        "transformers": transformers.__version__,
        "speech": speech(),
        "chat": chat(),
        "embedding": embedding(),
    }
    (OUT / "reference.json").write_text(json.dumps(recorded, ensure_ascii=False, indent=1) + "\n")
