"""A real homeserver on loopback, and people on it."""

import contextlib
import functools
import hmac
import json
import os
import subprocess
import time
import uuid
from pathlib import Path

import requests

from channels.network import Chat, Heard, Network, is_open
from program import TARGET, missing
from server.running import fixed_port, until

PYTHON = Path(os.environ.get("SYNAPSE_PYTHON", TARGET / "synapse/bin/python"))
MAX_UPLOAD_BYTES = 2_000_000
SHARED_SECRET = "test"


@contextlib.contextmanager
def homeserver(folder):
    if not PYTHON.exists():
        missing("Synapse")
    port, free = fixed_port(), {"per_second": 10_000, "burst_count": 10_000}
    settings = {
        "server_name": "test",
        "report_stats": False,
        "listeners": [
            {
                "port": port,
                "bind_addresses": ["127.0.0.1"],
                "type": "http",
                "resources": [{"names": ["client"]}],
            }
        ],
        "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
        "signing_key": "ed25519 a " + "A" * 43,
        "macaroon_secret_key": "test",
        "trusted_key_servers": [],
        "federation_domain_whitelist": [],
        "enable_registration": True,
        "enable_registration_without_verification": True,
        "max_upload_size": MAX_UPLOAD_BYTES,
        "bcrypt_rounds": 4,
        "caches": {"sync_response_cache_duration": 0},
        # Each test makes its own accounts. Every other rate limit is Synapse's default.
        "rc_registration": free,
        "rc_login": {"address": free, "account": free},
        "registration_shared_secret": SHARED_SECRET,
    }
    (folder / "homeserver.yaml").write_text(json.dumps(settings))
    with (folder / "log").open("w") as log:
        command = [PYTHON, "-m", "synapse.app.homeserver", "-c", "homeserver.yaml"]
        process = subprocess.Popen(command, cwd=folder, env={}, stdout=log, stderr=log)
    try:
        until(lambda: is_open(port) or process.poll() is not None, 120)
        assert process.poll() is None, (folder / "log").read_text()
        yield f"http://127.0.0.1:{port}"
    finally:
        process.kill()
        process.wait()


@functools.cache
def administrator(url):
    route = f"{url}/_synapse/admin/v1/register"
    fields = {
        "nonce": requests.get(route, timeout=60).json()["nonce"],
        "username": "root",
        "password": "x",
    }
    mac = hmac.new(SHARED_SECRET.encode(), "\0".join([*fields.values(), "admin"]).encode(), "sha1")
    made = requests.post(route, json=fields | {"admin": True, "mac": mac.hexdigest()}, timeout=60)
    return {"Authorization": f"Bearer {made.json()['access_token']}"}


class User:
    def __init__(self, url, name):
        self.url, self.token = url, ""
        account = {
            "username": f"{name}-{uuid.uuid4().hex[:8]}",
            "password": "x",
            "auth": {"type": "m.login.dummy"},
        }
        made = self.call("POST", "client/v3/register", json=account).json()
        self.id, self.token, self.device = made["user_id"], made["access_token"], made["device_id"]
        self.call("PUT", f"client/v3/profile/{self.id}/displayname", json={"displayname": name})

    def lift_limits(self):
        route = f"{self.url}/_synapse/admin/v1/users/{self.id}/override_ratelimit"
        assert requests.post(route, json={}, headers=administrator(self.url), timeout=60).ok
        return self

    def log_in(self):
        """Becomes a new device."""
        identifier = {"type": "m.id.user", "user": self.id}
        login = {"type": "m.login.password", "identifier": identifier, "password": "x"}
        made = self.call("POST", "client/v3/login", json=login).json()
        self.token, self.device = made["access_token"], made["device_id"]

    def call(self, method, path, headers=None, **more):
        headers = ({"Authorization": f"Bearer {self.token}"} if self.token else {}) | (
            headers or {}
        )
        response = requests.request(
            method, f"{self.url}/_matrix/{path}", headers=headers, timeout=60, **more
        )
        assert response.ok, response.text
        return response


class Room(Chat):
    initial_state = ()

    def __init__(self, network, names):
        self.network, self.person = network, names[0]
        first, *others = map(network.user, names)
        invited = [network.bot.id, *(other.id for other in others)]
        room = {"invite": invited, "initial_state": self.initial_state}
        self.id = first.call("POST", "client/v3/createRoom", json=room).json()["room_id"]
        for other in others:
            other.call("POST", f"client/v3/rooms/{self.id}/join", json={})

    def send(self, content, by=None, kind="m.room.message"):
        path = f"client/v3/rooms/{self.id}/send/{kind}/{uuid.uuid4()}"
        return (
            self.network.user(by or self.person).call("PUT", path, json=content).json()["event_id"]
        )

    def say(self, text="", by=None, file=None, quote=None, mention=False, thread=None):
        content = {
            "msgtype": "m.text",
            "body": "Damda: " * mention + text,
            "m.mentions": {"user_ids": [self.network.bot.id] * mention},
        }
        if file:
            kind = file.mime.partition("/")[0]
            content |= {
                "msgtype": f"m.{kind}" if kind in ("image", "audio", "video") else "m.file",
                "body": text or file.name,
                "filename": file.name,
                **self.upload(self.network.user(by or self.person), file),
                "info": {"mimetype": file.mime, "size": len(file.data)},
            }
        if quote:
            content["m.relates_to"] = {"m.in_reply_to": {"event_id": quote}}
        if thread:
            content["m.relates_to"] = {"rel_type": "m.thread", "event_id": thread}
        return self.send(content, by)

    def upload(self, user, file):
        headers = {"Content-Type": file.mime}
        return {
            "url": user.call("POST", "media/v3/upload", headers, data=file.data).json()[
                "content_uri"
            ]
        }

    def download(self, content):
        path = "client/v1/media/download/" + content["url"].removeprefix("mxc://")
        return self.network.user(self.person).call("GET", path).content

    def edit(self, message, text, mention=False, by=None):
        mentions = {"user_ids": [self.network.bot.id] * mention}
        new = {"msgtype": "m.text", "body": "Damda: " * mention + text, "m.mentions": mentions}
        relation = {"rel_type": "m.replace", "event_id": message}
        self.send(
            {
                "msgtype": "m.text",
                "body": f"* {text}",
                "m.new_content": new,
                "m.relates_to": relation,
            },
            by,
        )

    def thread(self):
        return self.send({"msgtype": "m.notice", "body": "A thread"})

    def last_answer(self):
        return [one["event_id"] for one in self.events() if "m.new_content" not in one["content"]][
            -1
        ]

    def events(self):
        """The bot's messages, as the server has them."""
        wanted = {"senders": [self.network.bot.id], "types": ["m.room.message", "m.room.encrypted"]}
        query = {"dir": "f", "limit": 1000, "filter": json.dumps(wanted)}
        path = f"client/v3/rooms/{self.id}/messages"
        return self.network.user(self.person).call("GET", path, params=query).json()["chunk"]

    def heard(self):
        # Each look is a request to a server that shares the machine.
        time.sleep(0.05)
        heard = {}
        for event in self.events():
            content, relation = event["content"], event["content"].get("m.relates_to", {})
            assert content["m.mentions"] == {}
            if relation.get("rel_type") == "m.replace":
                edited, new = heard[relation["event_id"]], content["m.new_content"]
                edited.text, edited.markup, edited.edits = (
                    new["body"],
                    new.get("formatted_body", ""),
                    edited.edits + 1,
                )
            elif "info" in content:
                heard[event["event_id"]] = Heard(file=self.download(content))
            else:
                heard[event["event_id"]] = Heard(
                    content["body"],
                    None,
                    content.get("formatted_body", ""),
                    relation.get("event_id"),
                )
        return list(heard.values())


class Matrix(Network):
    name = "matrix"
    repeats_after_a_crash = False
    room = Room

    def __init__(self, url):
        self.url, self.people, self.bot = url, {}, User(url, "Damda")
        self.token = self.bot.token

    def close(self):
        pass

    def table(self):
        return {"token": self.bot.token, "base_url": self.url}

    def user(self, name):
        if name not in self.people:
            self.people[name] = User(self.url, name).lift_limits()
        return self.people[name]

    def lift_limits(self):
        self.bot.lift_limits()

    def id_of(self, name):
        return self.user(name).id

    def direct(self, name):
        return self.room(self, [name])

    def group(self, *names):
        return self.room(self, names)
