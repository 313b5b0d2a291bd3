"""Slack's Web API and Socket Mode, for an app that was made from the manual's manifest."""

import html
import inspect
import json
import time
from urllib.parse import parse_qsl

import yaml
from slack_sdk import WebClient
from slack_sdk.models.blocks import Block

from channels.hosted import Hosted, HostedChat, Refusal, query_of
from channels.network import Heard
from fakes.http import Response, as_json
from program import ROOT

MANIFEST = yaml.safe_load((ROOT / "docs/channels/slack-manifest.yml").read_text())
BOT = "UBOT"
# The methods that read a JSON body.
TAKE_JSON = {"auth.test", "apps.connections.open", "chat.postMessage", "chat.update"}
SCOPES = {
    "chat.postMessage": "chat:write",
    "chat.update": "chat:write",
    "files.info": "files:read",
    "files.getUploadURLExternal": "files:write",
    "files.completeUploadExternal": "files:write",
    "users.info": "users:read",
    "users.conversations": "im:read",
}
SECTIONS = {"rich_text_section", "rich_text_preformatted", "rich_text_quote"}


def error(name, **more):
    return as_json({"ok": False, "error": name, **more})


def success(**fields):
    return as_json({"ok": True, **fields})


def read(fields):
    """A message's text, and its blocks as Slack's own SDK reads them."""
    assert "<" not in fields["text"] and len(fields["text"]) <= 4000, "it could ping, or is long"
    if not fields.get("blocks"):
        return html.unescape(fields["text"]), ""
    (block,) = fields["blocks"]
    assert Block.parse(block).to_dict() == block and block["type"] == "rich_text"
    assert {section["type"] for section in block["elements"]} <= SECTIONS
    elements = [element for section in block["elements"] for element in section["elements"]]
    assert all(one["type"] in ("text", "link") and one["text"] for one in elements)
    bold = [f"**{one['text']}**" for one in elements if one.get("style", {}).get("bold")]
    return "".join(one["text"] for one in elements), " ".join(bold)


class SlackChat(HostedChat):
    is_joined = True

    def __init__(self, network, prefix, person):
        super().__init__(network, network.new_id(prefix), person, is_group=prefix != "D")
        self.history, self.by_ts, self.private, self.created = [], {}, [], int(time.time())

    def say(self, text="", by=None, file=None, quote=None, mention=False, thread=None):
        network = self.network
        message = {
            "type": "message",
            "user": network.id_of(by or self.person),
            "text": f"<@{BOT}> " * mention + html.escape(text, quote=False),
        }
        if file:
            file_id = network.new_id("F")
            network.stored[file_id] = file.data
            described = {"name": file.name, "mimetype": file.mime, "size": len(file.data)}
            message |= {"subtype": "file_share", "files": [{"id": file_id, **described}]}
        if quote:
            shared = {"text": quote["text"], "files": quote.get("files", []), "ts": quote["ts"]}
            message["attachments"] = [{"is_share": True, "is_msg_unfurl": True, **shared}]
        return self.post(message | ({"thread_ts": thread} if thread else {}))

    def post(self, message):
        with self.network.lock:
            self.history.append(message := message | {"ts": self.network.new_ts()})
            self.network.push_event(message | {"channel": self.id})
        return message

    def edit(self, message, text, mention=False):
        message |= {
            "text": f"<@{BOT}> " * mention + text,
            "edited": {"user": message["user"], "ts": self.network.new_ts()},
        }
        self.change(message)

    def change(self, message):
        event = {"type": "message", "subtype": "message_changed", "hidden": True}
        self.network.push_event(event | {"channel": self.id, "message": message})

    def command(self, name, text=""):
        assert name in [one["command"] for one in MANIFEST["features"]["slash_commands"]]
        payload = {
            "command": name,
            "text": text,
            "user_id": self.network.id_of(self.person),
            "channel_id": self.id,
            "trigger_id": self.network.new_id("13345224609."),
            "response_url": f"{self.network.url}/commands/{self.id}",
        }
        self.network.push("slash_commands", payload)

    def thread(self):
        return self.post({"type": "message", "bot_id": "B2", "text": "A thread's start"})["ts"]

    def last_answer(self):
        return next(one for one in reversed(self.history) if one.get("user") == BOT)


class Slack(Hosted):
    name, secret, token, app_token = "slack", "token", "xoxb-secret-4f9a", "xapp-1-secret"
    has_threads = repeats_after_a_crash = True

    def __init__(self):
        self.stored, self.unacked, self.latest = {}, {}, 0
        self.scopes = list(MANIFEST["oauth_config"]["scopes"]["bot"])
        super().__init__()

    def table(self):
        return {"token": self.token, "app_token": self.app_token, "base_url": f"{self.url}/api"}

    def attach(self, server):
        super(Hosted, self).attach(server)

    def id_of(self, name):
        return self.people.setdefault(name, self.new_id("U"))

    def direct(self, name):
        return SlackChat(self, "D", name)

    def group(self, *names):
        return SlackChat(self, "C", names[0])

    def new_ts(self):
        self.latest = max(self.latest + 1, time.time_ns() // 1000)
        return f"{self.latest // 10**6}.{self.latest % 10**6:06}"

    def push_event(self, event):
        self.push("events_api", {"type": "event_callback", "event": event})

    def push(self, kind, payload):
        """An app that is not connected gets nothing. What it does not acknowledge comes again."""
        with self.lock:
            if self.socket:
                envelope = {"type": kind, "envelope_id": self.new_id("e-"), "payload": payload}
                self.unacked[envelope["envelope_id"]] = envelope
                self.send(envelope)

    def talk(self, socket):
        with self.lock:
            self.socket, self.connections = socket, self.connections + 1
            for frame in [{"type": "hello", "num_connections": 1}, *self.unacked.values()]:
                self.send(frame)
        for frame in map(json.loads, socket):
            with self.lock:
                self.unacked.pop(frame["envelope_id"], None)

    def respond(self, call, path):
        token = call.headers.get("authorization", "").removeprefix("Bearer ")
        match path:
            case ["files-pri", file_id] if token == self.token:
                return Response(self.stored[file_id], "application/octet-stream")
            case ["upload", file_id]:
                assert len(call.raw) == self.uploads[file_id]
                self.stored[file_id] = call.raw
                return Response(b"OK", "text/plain")
            case ["commands", chat]:
                body = json.loads(call.raw)
                assert body.get("response_type", "ephemeral") == "ephemeral"
                self.chats[chat].private.append(read(body)[0])
                return Response(b"ok", "text/plain")
        _, method = path
        if token != (self.app_token if method == "apps.connections.open" else self.token):
            return error("invalid_auth")
        if (scope := SCOPES.get(method)) and scope not in self.scopes:
            return error("missing_scope", needed=scope)
        fields = query_of(call.target)
        if "json" not in call.headers.get("content-type", ""):
            fields |= dict(parse_qsl(call.raw.decode()))
        elif method in TAKE_JSON:
            fields |= json.loads(call.raw or "{}")
        known = inspect.signature(getattr(WebClient, method.replace(".", "_"))).parameters
        needed = {name for name, one in known.items() if one.default is one.empty}
        assert needed - {"self", "kwargs", "app_token"} <= set(fields) <= set(known), fields
        return self._call(call, method, fields)

    def _call(self, call, method, fields):
        match method:
            case "auth.test":
                body = {"ok": True, "user_id": BOT, "user": "damda", "team": "Example"}
                return as_json(body, headers={"x-oauth-scopes": ",".join(self.scopes)})
            case "apps.connections.open":
                return success(url=f"{self.gateway_url}/link/?ticket=1")
            case "users.info":
                name = next((name for name, id in self.people.items() if id == fields["user"]), "")
                return success(user={"profile": {"display_name": "", "real_name": name}})
            case "users.conversations":
                chats = [
                    chat for chat in self.chats.values() if not chat.is_group and chat.is_joined
                ]
                return success(channels=[{"id": one.id, "created": one.created} for one in chats])
            case "files.info":
                url = f"{self.url}/files-pri/{fields['file']}"
                return success(file={"id": fields["file"], "url_private_download": url})
            case "files.getUploadURLExternal":
                self.uploads[file_id := self.new_id("F")] = int(fields["length"])
                return success(upload_url=f"{self.url}/upload/{file_id}", file_id=file_id)
            case "files.completeUploadExternal":
                (file,) = json.loads(fields["files"])
                heard = Heard(file=self.stored[file["id"]], thread=fields.get("thread_ts"))
                self.chats[fields["channel_id"]].sent.append(heard)
                return success(files=[file])
        chat = self.chats[fields["channel"]]
        if not chat.is_joined:
            raise Refusal(error("not_in_channel" if chat.is_group else "channel_not_found"))
        if method.startswith("conversations."):
            return self._history(chat, fields)
        self.begin_send(call)
        text, markup = read(fields)
        if method == "chat.update":
            heard, message = chat.by_ts[fields["ts"]]
            heard.text, heard.markup, heard.edits = text, markup, heard.edits + 1
            message |= {"text": fields["text"], "edited": {"user": BOT, "ts": self.new_ts()}}
            chat.change(message)
            return success(ts=fields["ts"])
        assert fields.get("unfurl_links") is False
        chat.sent.append(Heard(text, markup=markup, thread=fields.get("thread_ts")))
        thread = {"thread_ts": fields["thread_ts"]} if "thread_ts" in fields else {}
        own = {"type": "message", "user": BOT, "bot_id": "B1", "text": fields["text"]}
        message = chat.post(own | thread)
        chat.by_ts[message["ts"]] = chat.sent[-1], message
        return success(ts=message["ts"], channel=chat.id)

    @staticmethod
    def _history(chat, fields):
        root, oldest = fields.get("ts"), fields.get("oldest", "")
        found = [
            one
            for one in chat.history
            if one["ts"] == root or (one.get("thread_ts") == root and one["ts"] > oldest)
        ]
        found = found if root else found[::-1]
        return success(messages=found[: int(fields.get("limit", 100))], has_more=False)
