"""What the fakes of hosted networks share."""

import itertools
import json
import queue
import threading
import time
import traceback
from contextlib import suppress
from urllib.parse import parse_qsl, urlsplit

import requests
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from channels.network import Chat, Network
from fakes.http import Response, Server
from server.running import until


class Refusal(Exception):
    """An answer that a correct bot may get."""

    def __init__(self, response):
        self.response = response


def query_of(target):
    return dict(parse_qsl(urlsplit(target).query))


class HostedChat(Chat):
    def __init__(self, network, chat_id, person, is_group):
        self.network, self.id, self.person, self.is_group = network, chat_id, person, is_group
        self.sent = []
        network.chats[chat_id] = self

    def heard(self):
        return list(self.sent)


class Hosted(Network):
    """A failed assertion while answering is a mistake of the bot's, and fails the test."""

    secret, token, app_id = "app_secret", "the-apps-secret-4f9a", "102030"
    has_threads = False
    token_secs = 7200

    def __init__(self):
        self.numbers, self.lock = itertools.count(1000), threading.RLock()
        self.people, self.chats, self.files, self.uploads = {}, {}, {}, {}
        # Answers to give in place of the next sends, and the time of each send.
        self.scripted, self.sends = [], []
        self.mistakes, self.access_tokens, self.logins = [], set(), 0
        self.socket, self.connections = None, 0
        self._server = Server(self._answer)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self._gateway = serve(self._connected, "127.0.0.1", 0, ping_interval=None, close_timeout=1)
        threading.Thread(target=self._gateway.serve_forever, daemon=True).start()
        self.gateway_url = f"ws://127.0.0.1:{self._gateway.socket.getsockname()[1]}"

    def close(self):
        self._server.close()
        self._gateway.shutdown()
        assert not self.mistakes, self.mistakes[0]

    def table(self):
        return {"app_id": self.app_id, "app_secret": self.token, "base_url": self.url}

    def attach(self, server):
        until(lambda: self.socket)

    def new_id(self, prefix):
        return f"{prefix}{next(self.numbers)}"

    def new_access_token(self):
        token, self.logins = self.new_id("access-token-"), self.logins + 1
        self.access_tokens.add(token)
        return token

    def keep(self, data):
        """Gives a link that works with no token, and only so."""
        name = self.new_id("kept")
        self.files[name] = data
        return f"{self.url}/files/{name}?signature=1"

    def begin_send(self, call):
        self.sends.append(call.time)
        if self.scripted:
            raise Refusal(self.scripted.pop(0))

    def send(self, frame):
        with suppress(ConnectionClosed):
            if socket := self.socket:
                socket.send(json.dumps(frame) if isinstance(frame, dict) else frame)

    def _connected(self, socket):
        try:
            self.talk(socket)
        except ConnectionClosed:
            pass
        except Exception:  # noqa: BLE001
            self.mistakes.append(traceback.format_exc())
        with self.lock:
            self.socket = None if self.socket is socket else self.socket

    def _answer(self, call):
        path = urlsplit(call.target).path.split("/")[1:]
        # A server that is killed leaves its request unfinished.
        if len(call.raw) < int(call.headers.get("content-length", 0)):
            return Response(b"", status=400)
        try:
            if path[0] == "files":
                assert not {"authorization", "content-type"} & set(map(str.lower, call.headers))
                found = self.files.get(path[1])
                return Response(found or b"", "application/octet-stream", 200 if found else 404)
            with self.lock:
                response = self.respond(call, path)
            assert response, f"there is no route {call.method} {path}"
        except Refusal as refusal:
            return refusal.response
        except Exception:  # noqa: BLE001
            self.mistakes.append(traceback.format_exc())
            return Response(b"{}", status=400)
        return response


class Calling(Hosted):
    """A network that calls a webhook. It gives `post(body)`."""

    def __init__(self):
        super().__init__()
        self.waiting, self.webhook, self.is_closed = queue.Queue(), None, False
        threading.Thread(target=self._deliver, daemon=True).start()

    def close(self):
        self.is_closed = True
        self.waiting.put(None)
        super().close()

    def _deliver(self):
        """Each body is sent until it gets its 200."""
        for body in iter(self.waiting.get, None):
            while not self.is_closed:
                with suppress(requests.RequestException):
                    if self.webhook and self.post(body).status_code == 200:
                        break
                time.sleep(0.05)
