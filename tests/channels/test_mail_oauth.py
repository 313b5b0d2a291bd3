"""Signing in to a mailbox with OAuth, as Microsoft's and Google's endpoints describe it."""

import base64
import hashlib
import subprocess
from contextlib import closing
from urllib.parse import parse_qsl

import pytest

from channels.hosted import query_of
from channels.network import on
from fakes.http import Server, as_json
from program import BINARY

PATHS = {"microsoft": "/oauth2/v2.0/token", "google": "/token"}


class TokenEndpoint:
    """Each access token replaces the last. Microsoft's refresh tokens do so too."""

    def __init__(self, network, provider):
        self.network, self.provider, self.count = network, provider, 0
        self.consent, self.refresh_token = None, None

    def respond(self, call):
        form = dict(parse_qsl(call.raw.decode()))
        assert call.target == PATHS[self.provider] and form["client_id"] == "the-app"
        assert form.get("client_secret") == ("its-secret" if self.provider == "google" else None)
        is_first = form["grant_type"] == "authorization_code"
        if not (
            self.is_consented(form) if is_first else form["refresh_token"] == self.refresh_token
        ):
            return as_json({"error": "invalid_grant", "error_description": "It has expired"}, 400)
        self.count += 1
        tokens = {"access_token": f"access-token-{self.count}", "expires_in": 3599}
        self.network.accept_only(tokens["access_token"])
        if is_first or self.provider == "microsoft":
            self.refresh_token = tokens["refresh_token"] = f"refresh-{self.count}"
        return as_json(tokens | {"token_type": "Bearer"})

    def is_consented(self, form):
        digest = hashlib.sha256(form["code_verifier"].encode()).digest()
        challenge = base64.urlsafe_b64encode(digest).decode().rstrip("=")
        given = form["code"], challenge, form["redirect_uri"]
        return given == ("a/b", self.consent["code_challenge"], self.consent["redirect_uri"])


def log_in(damda, endpoint, state=None):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    command = [BINARY, "login", "email"]
    with subprocess.Popen(command, env=damda.environment, text=True, **pipes) as process:
        endpoint.consent = asked = query_of(process.stdout.readline().strip())
        assert "offline" in asked["scope"] + asked.get("access_type", "")
        pasted = f"{asked['redirect_uri']}/?code=a%2Fb&state={state or asked['state']}\n"
        return process.communicate(pasted, timeout=60)[1]


@on("email")
@pytest.mark.parametrize("provider", PATHS)
def test_one_sign_in_lasts_through_refreshes_and_restarts(network, bot, damda, provider):
    def problem():
        return damda.lines("doctor", "channels", "--json", status=1)[0]["detail"]

    endpoint = TokenEndpoint(network, provider)
    with closing(Server(endpoint.respond)) as listening:
        table = {name: value for name, value in network.table().items() if name != "password"}
        table |= {"oauth": provider, "client_id": "the-app"}
        table |= {"client_secret": "its-secret"} if provider == "google" else {}
        table["base_url"] = f"http://127.0.0.1:{listening.server_port}"
        network.table = lambda: table
        damda.configure(channels={"email": table})
        assert "damda login" in problem()
        assert "not from this sign-in" in log_in(damda, endpoint, state="another")
        assert "is signed in" in log_in(damda, endpoint)

        server, chat = bot(), network.direct("owner")
        chat.say("one")
        chat.wait("re one")
        assert endpoint.count == 2
        server.restart()
        chat.say("two")
        chat.wait("re two")
        assert endpoint.count == 3 and "refresh-" not in server.log
        endpoint.refresh_token = None
        assert "invalid_grant" in problem()
