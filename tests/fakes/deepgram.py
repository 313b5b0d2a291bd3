"""Deepgram's API for recorded speech."""

import inspect
from urllib.parse import parse_qsl, urlsplit

from deepgram.listen.v1.media.client import MediaClient

from . import files
from .fake import Fake, Model
from .http import as_json
from .script import require

ERRORS = {
    "invalid": (400, "Bad Request"),
    "key": (401, "INVALID_AUTH"),
    "quota": (402, "ASR_PAYMENT_REQUIRED"),
    "missing": (403, "INSUFFICIENT_PERMISSIONS"),
    "too_large": (413, "PAYLOAD_TOO_LARGE"),
    "rate": (429, "TOO_MANY_REQUESTS"),
    "overloaded": (503, "SERVICE_UNAVAILABLE"),
}
PARAMETERS = set(inspect.signature(MediaClient.transcribe_file).parameters)


class Deepgram(Fake):
    name = kind = "deepgram"
    catalogue = {"nova-3": Model(job="transcribe"), "nova-2": Model(job="transcribe")}
    routes = (("POST", "/v1/listen", "transcribe", "listen"),)

    def check_key(self, call):
        is_right = call.headers.get("authorization") == f"Token {self.key}"
        require(is_right, "Invalid credentials.", "key")

    def error(self, failure):
        status, code = ERRORS[failure.kind]
        return as_json({"err_code": code, "err_msg": failure.message, "request_id": "1"}, status)

    def listen(self, call):
        query = call.body = dict(parse_qsl(urlsplit(call.target).query))
        require(set(query) <= PARAMETERS, f"unknown parameters {set(query) - PARAMETERS}")
        call.model, call.language = query.get("model", "base-general"), query.get("language")
        self.model(call)
        require(call.language != "auto", "No such model/language/tier combination found")
        call.add("user", [files.open_file(call.raw, None, "wav mp3 ogg flac aac mp4 webm")])
        best = {"transcript": self.next_answer(call).text, "confidence": 0.9, "words": []}
        metadata = {
            "request_id": "1",
            "sha256": "0" * 64,
            "created": "2026-01-01T00:00:00Z",
            "duration": 1.0,
            "channels": 1,
            "models": [call.model],
            "model_info": {},
        }
        return as_json({"metadata": metadata, "results": {"channels": [{"alternatives": [best]}]}})
