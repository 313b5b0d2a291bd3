"""OpenAI's routes for transcripts, speech, pictures and embeddings, which other servers copy."""

import array
import email
import email.policy

from openai.types import EmbeddingCreateParams
from openai.types.audio import SpeechCreateParams
from openai.types.audio.transcription_create_params import TranscriptionCreateParamsNonStreaming
from openai.types.image_generate_params import ImageGenerateParamsNonStreaming

from . import files, vectors
from .calls import Part
from .http import Response, as_json
from .script import require
from .typed import conform

ROUTES = (
    ("POST", "/audio/transcriptions", "transcribe", "transcribe"),
    ("POST", "/audio/speech", "speech", "speak"),
    ("POST", "/images/generations", "image", "draw"),
    ("POST", "/embeddings", "embed", "embed"),
)
SOUND_FORMATS = "flac mp3 mp4 mpeg mpga m4a ogg wav webm"


class MediaRoutes:
    def transcribe(self, call):
        call.body, file_name = read_form(call)
        conform(call.body, TranscriptionCreateParamsNonStreaming)
        call.model, form = call.body["model"], call.body
        self.model(call, "transcribe")
        require(len(form["file"]) <= 25 * 2**20, "Maximum content size exceeded", "too_large")
        declared = "audio/" + file_name.rpartition(".")[2]
        call.add("user", [files.open_file(form["file"], declared, SOUND_FORMATS)])
        is_new = call.model == "gpt-transcribe"
        wrong = "language" if is_new else "languages"
        require(wrong not in form, f"'{wrong}' is not supported by this model")
        require(not is_new or form.get("response_format", "json") == "json", "use json")
        call.language = form.get("language") or form.get("languages", [None])[0]
        require(len(call.language or "en") == 2, "Invalid language: use ISO-639-1")
        return as_json({"text": self.next_answer(call).text})

    def speak(self, call):
        conform(call.body, SpeechCreateParams)
        self.model(call, "speech")
        require(0 < len(call.body["input"]) <= 4096, "input: at most 4096 characters")
        call.add("user", [Part("text", call.body["input"])])
        sound = self.next_answer(call).file
        return Response(sound, files.sniff(sound))

    def draw(self, call):
        body = call.body
        conform(body, ImageGenerateParamsNonStreaming)
        self.model(call, "image")
        require(0 < len(body["prompt"]) <= 32_000, "prompt: at most 32000 characters")
        if call.model.startswith("gpt-image"):
            for retired in ("response_format", "style"):
                require(retired not in body, f"Unknown parameter: '{retired}'")
            require(body.get("quality") not in ("hd", "standard"), "quality: invalid value")
        call.add("user", [Part("text", body["prompt"])])
        answer = self.next_answer(call)
        if answer.finish == "refused":
            message = "Your request was rejected by the safety system."
            kind = {"type": "image_generation_user_error", "code": "moderation_blocked"}
            return as_json({"error": {"message": message, "param": None, **kind}}, 400)
        return as_json({"created": 1, "data": [{"b64_json": files.to_base64(answer.file)}]})

    def embed(self, call):
        conform(call.body, EmbeddingCreateParams)
        self.model(call, "embed")
        texts = call.body["input"]
        texts = [texts] if isinstance(texts, str) else texts
        require(0 < len(texts) <= 2048 and all(texts), "input: 1 to 2048 non-empty strings")
        require(max(map(len, texts)) // 4 <= 8192, "input: at most 8192 tokens each")
        call.add("user", [Part("text", text) for text in texts])
        self.next_answer(call)
        found = list(map(vectors.embed, texts))
        if call.body.get("encoding_format") == "base64":
            found = [files.to_base64(array.array("f", vector).tobytes()) for vector in found]
        data = [{"object": "embedding", "index": n, "embedding": v} for n, v in enumerate(found)]
        usage = {"prompt_tokens": len(texts), "total_tokens": len(texts)}
        return as_json({"object": "list", "model": call.model, "data": data, "usage": usage})


def read_form(call):
    head = f"Content-Type: {call.headers.get('content-type')}\r\n\r\n".encode()
    message = email.message_from_bytes(head + call.raw, policy=email.policy.HTTP)
    require(message.is_multipart(), "Could not parse multipart form")
    form, file_name = {}, ""
    for part in message.iter_parts():
        name = part.get_param("name", header="content-disposition")
        value = part.get_payload(decode=True)
        if name == "file":
            form[name], file_name = value, part.get_filename("")
        elif name.endswith("[]"):
            form.setdefault(name[:-2], []).append(value.decode())
        else:
            form[name] = value.decode()
    return form, file_name
