"""A real homeserver on loopback, and people on it."""

import contextlib
import json
import os
import subprocess
import uuid
from pathlib import Path

import requests

from channels.network import Chat, Heard, Network, free_port, is_open
from program import TARGET, missing
from server.running import until

PYTHON = Path(os.environ.get("SYNAPSE_PYTHON", TARGET / "synapse/bin/python"))
MAX_UPLOAD_BYTES = 2_000_000


@contextlib.contextmanager
def homeserver(folder):
    if not PYTHON.exists():
        missing("Synapse")
    port, free = free_port(), {"per_second": 10_000, "burst_count": 10_000}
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
        **dict.fromkeys(
            ["rc_message", "rc_registration", "rc_joins_per_room", "rc_room_creation"], free
        ),
        "rc_joins": {"local": free},
        "rc_invites": dict.fromkeys(["per_room", "per_user", "per_issuer"], free),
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


class User:
    def __init__(self, url, name):
        self.url, self.token = url, ""
        account = {
            "username": f"{name}-{uuid.uuid4().hex[:8]}",
            "password": "x",
            "auth": {"type": "m.login.dummy"},
        }
        made = self.call("POST", "client/v3/register", json=account).json()
        self.id, self.token = made["user_id"], made["access_token"]
        self.call("PUT", f"client/v3/profile/{self.id}/displayname", json={"displayname": name})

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
    def __init__(self, network, names):
        self.network, self.person = network, names[0]
        first, *others = map(network.user, names)
        invited = [network.bot.id, *(other.id for other in others)]
        self.id = first.call("POST", "client/v3/createRoom", json={"invite": invited}).json()[
            "room_id"
        ]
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
            user, kind = self.network.user(by or self.person), file.mime.partition("/")[0]
            uploaded = user.call(
                "POST", "media/v3/upload", {"Content-Type": file.mime}, data=file.data
            ).json()
            content |= {
                "msgtype": f"m.{kind}" if kind in ("image", "audio", "video") else "m.file",
                "body": text or file.name,
                "filename": file.name,
                "url": uploaded["content_uri"],
                "info": {"mimetype": file.mime, "size": len(file.data)},
            }
        if quote:
            content["m.relates_to"] = {"m.in_reply_to": {"event_id": quote}}
        if thread:
            content["m.relates_to"] = {"rel_type": "m.thread", "event_id": thread}
        return self.send(content, by)

    def thread(self):
        return self.send({"msgtype": "m.notice", "body": "A thread"})

    def heard(self):
        user, heard = self.network.user(self.person), {}
        query = {
            "dir": "f",
            "limit": 1000,
            "filter": json.dumps({"senders": [self.network.bot.id], "types": ["m.room.message"]}),
        }
        for event in user.call("GET", f"client/v3/rooms/{self.id}/messages", params=query).json()[
            "chunk"
        ]:
            content, relation = event["content"], event["content"].get("m.relates_to", {})
            assert content["m.mentions"] == {}
            if relation.get("rel_type") == "m.replace":
                edited, new = heard[relation["event_id"]], content["m.new_content"]
                edited.text, edited.markup, edited.edits = (
                    new["body"],
                    new.get("formatted_body", ""),
                    edited.edits + 1,
                )
            elif "url" in content:
                path = "client/v1/media/download/" + content["url"].removeprefix("mxc://")
                heard[event["event_id"]] = Heard(file=user.call("GET", path).content)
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

    def __init__(self, url):
        self.url, self.people, self.bot = url, {}, User(url, "Damda")
        self.token = self.bot.token

    def close(self):
        pass

    def table(self):
        return {"token": self.token, "base_url": self.url}

    def user(self, name):
        return self.people.get(name) or self.people.setdefault(name, User(self.url, name))

    def id_of(self, name):
        return self.user(name).id

    def direct(self, name):
        return Room(self, [name])

    def group(self, *names):
        return Room(self, names)
