"""Vertex AI, and the token endpoint of Google's OAuth server."""

from urllib.parse import parse_qs

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from google.auth import jwt

from .gemini import Gemini
from .http import as_json
from .script import require

MODEL = "/v1/projects/shop/locations/europe-west4/publishers/google/models/(?P<model>[^/:]+)"


class Vertex(Gemini):
    name = kind = "vertex"
    routes = (
        ("POST", MODEL + ":streamGenerateContent", "chat", "generate"),
        ("POST", "/token", "token", "give_token"),
    )

    def __init__(self):
        super().__init__()
        self.private_key = rsa.generate_private_key(65537, 2048)

    def service_account(self):
        formats = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
        return {
            "type": "service_account",
            "project_id": "shop",
            "client_email": "damda@shop.iam.gserviceaccount.com",
            "private_key": self.private_key.private_bytes(
                *formats, serialization.NoEncryption()
            ).decode(),
            "token_uri": f"{self.origin}/token",
        }

    def check_key(self, call):
        is_right = call.headers.get("authorization") == f"Bearer {self.key}"
        require(is_right or call.route == "token", "Request had invalid credentials", "key")

    def give_token(self, call):
        form = parse_qs(call.raw.decode())
        require(form["grant_type"] == ["urn:ietf:params:oauth:grant-type:jwt-bearer"], "grant_type")
        formats = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
        public = self.private_key.public_key().public_bytes(*formats)
        claims = jwt.decode(form["assertion"][0], public, clock_skew_in_seconds=60)
        require(
            claims["scope"] == "https://www.googleapis.com/auth/cloud-platform", "invalid_scope"
        )
        return as_json({"access_token": self.key, "expires_in": 3600, "token_type": "Bearer"})
