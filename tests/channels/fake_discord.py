"""Discord's gateway and REST API."""

import itertools
import json
import threading
from contextlib import suppress

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from channels.hosted import query_of
from channels.network import Chat, Heard, Network, read_form, readable, units
from fakes.http import Response, Server, as_json

BOT = {"id": "999", "username": "Damda", "discriminator": "0", "avatar": None, "bot": True}
FIELDS = {
    "content",
    "allowed_mentions",
    "flags",
    "components",
    "embeds",
    "sticker_ids",
    "nonce",
    "enforce_nonce",
    "message_reference",
    "tts",
    "attachments",
}
BOT_ROLE, OTHER_ROLE = "998", "997"
MESSAGE_CONTENT = 1 << 15
BLANK = {
    "type": 0,
    "timestamp": "2026-01-01T00:00:00+00:00",
    "edited_timestamp": None,
    "attachments": [],
    "embeds": [],
    "mentions": [],
    "mention_roles": [],
    "mention_everyone": False,
    "pinned": False,
    "tts": False,
}


class DiscordChat(Chat):
    def __init__(self, network, person, is_group):
        self.thread_types, self.history = {}, []
        self.network, self.id, self.person = network, str(next(network.numbers)), person
        self.place, self.sent = {"guild_id": "1"} if is_group else {}, {}
        network.chats[self.id] = self

    def say(self, text="", by=None, file=None, quote=None, mention=False, thread=None, role=None):
        network, name = self.network, by or self.person
        message = (
            BLANK
            | self.place
            | {
                "id": str(next(network.numbers)),
                "channel_id": thread or self.id,
                "author": {
                    "id": network.id_of(name),
                    "username": name,
                    "discriminator": "0",
                    "avatar": None,
                },
                "content": "<@999> " * mention + text,
                "mentions": [BOT] * mention,
            }
        )
        if file:
            url = f"{network.url}/attachments/{message['id']}?hm=signed"
            network.files[message["id"]] = file.data
            described = {"filename": file.name, "content_type": file.mime, "size": len(file.data)}
            message["attachments"] = [
                {"id": message["id"], "url": url, "proxy_url": url, **described}
            ]
        if quote:
            message |= {"type": 19, "referenced_message": quote}
        if role:
            message |= {"content": f"<@&{role}> {text}", "mention_roles": [role]}
        self.history.append({name: one for name, one in message.items() if name != "guild_id"})
        network.dispatch("MESSAGE_CREATE", message)
        return message

    def edit(self, message, text, mention=False):
        at = f"2026-01-01T00:00:00.{next(self.network.numbers) % 10**6:06}+00:00"
        new = {"content": "<@999> " * mention + text, "mentions": [BOT] * mention}
        self.network.dispatch("MESSAGE_UPDATE", message | new | {"edited_timestamp": at})

    def command(self, name, text=None):
        network = self.network
        user = {"id": network.id_of(self.person), "username": self.person}
        options = [one | {"value": text} for one in network.commands[name]["options"] if text]
        interaction = {
            "id": str(next(network.numbers)),
            "type": 2,
            "token": "aW50ZXJhY3Rpb24",
            "channel_id": self.id,
            "data": {"name": name, "type": 1, "options": options},
            **({"member": {"user": user}} if self.place else {"user": user}),
        }
        network.unanswered.add(interaction["id"])
        network.dispatch("INTERACTION_CREATE", interaction | self.place)

    def last_answer(self):
        number, heard = list(self.sent.items())[-1]
        return BLANK | {"id": number, "author": BOT, "content": heard.markup}

    def thread(self, is_private=False):
        thread = str(next(self.network.numbers))
        self.thread_types[thread] = 12 if is_private else 11
        self.network.chats[thread] = self
        return thread

    def heard(self):
        return list(self.sent.values())


class Discord(Network):
    name, token = "discord", "secret.token-4f9a"
    repeats_after_a_crash = False

    def __init__(self):
        self.numbers, self.lock = itertools.count(10**17), threading.RLock()
        self.people, self.chats, self.files, self.nonces = {}, {}, {}, {}
        self.refusals, self.scripted, self.sign_ins, self.beats = [], [], [], 0
        self.commands, self.unanswered = {}, set()
        self.has_content_intent = self.answers_beats = True
        # The one session: its id, its events, and the socket that has it now.
        self.session, self.events, self.socket = None, [], None
        self._server, self._gateway = (
            Server(self._respond),
            serve(self._talk, "127.0.0.1", 0, ping_interval=None),
        )
        threading.Thread(target=self._gateway.serve_forever, daemon=True).start()
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.gateway_url = f"ws://127.0.0.1:{self._gateway.socket.getsockname()[1]}"

    def close(self):
        self._server.close()
        self._gateway.shutdown()
        assert not self.refusals

    def table(self):
        return {"token": self.token, "base_url": self.url}

    def id_of(self, name):
        return self.people.setdefault(name, str(next(self.numbers)))

    def direct(self, name):
        return DiscordChat(self, name, is_group=False)

    def group(self, *names):
        return DiscordChat(self, names[0], is_group=True)

    def dispatch(self, kind, data):
        with self.lock:
            self.events.append({"op": 0, "t": kind, "s": len(self.events) + 1, "d": data})
            self.send(self.events[-1])

    def send(self, frame):
        with suppress(ConnectionClosed):
            if self.socket:
                self.socket.send(frame if isinstance(frame, str) else json.dumps(frame))

    def _talk(self, socket):
        with suppress(ConnectionClosed):
            socket.send(json.dumps({"op": 10, "d": {"heartbeat_interval": 1000}}))
            for frame in map(json.loads, socket):
                if frame["op"] == 1:
                    self.beats += 1
                    if self.answers_beats:
                        socket.send('{"op": 11}')
                elif frame["d"]["token"] != self.token:
                    socket.close(4004)
                elif frame["d"].get("intents", 0) & MESSAGE_CONTENT and not self.has_content_intent:
                    socket.close(4014)
                else:
                    with self.lock:
                        self._sign_in(socket, frame["op"], frame["d"])

    def _sign_in(self, socket, op, data):
        self.socket = socket
        if op == 2:
            assert data["properties"].keys() >= {"os", "browser", "device"}
            self.session, self.events = str(next(self.numbers)), []
            ready = {"v": 10, "user": BOT, "guilds": [], "application": {"id": "999", "flags": 0}}
            self.dispatch(
                "READY",
                ready | {"session_id": self.session, "resume_gateway_url": self.gateway_url},
            )
        elif data["session_id"] == self.session:
            for event in self.events[data["seq"] :]:
                self.send(event)
            self.dispatch("RESUMED", {})
        else:
            self.send({"op": 9, "d": False})
        self.sign_ins.append(op)

    def _respond(self, call):
        path = call.target.removeprefix("/api/v10/").split("?")[0]
        if path.startswith("/attachments/"):
            self.refusals += ["the token went to the file's host"] * (
                "authorization" in call.headers
            )
            return Response(self.files[path.rpartition("/")[2]], "application/octet-stream")
        if call.headers.get("authorization") != f"Bot {self.token}":
            return as_json({"message": "401: Unauthorized", "code": 0}, 401)
        match call.method, path.split("/"):
            case "GET", ["users", "@me"]:
                return as_json(BOT)
            case "GET", ["gateway", "bot"]:
                return as_json({"url": self.gateway_url, "shards": 1})
            case "GET", ["oauth2", "applications", "@me"]:
                plain = {
                    "name": "Damda",
                    "description": "",
                    "icon": None,
                    "verify_key": "",
                    "owner": BOT,
                }
                return as_json(
                    {"id": "999", "bot_public": False, "bot_require_code_grant": False, **plain}
                )
            case "GET", ["channels", channel]:
                parent, types = self.chats[channel].id, self.chats[channel].thread_types
                return as_json(
                    {"id": channel, "type": 0, "parent_id": "7"}
                    if parent == channel
                    else {"id": channel, "type": types[channel], "parent_id": parent}
                )
            case "GET", ["channels", channel, "messages"]:
                query = query_of(call.target)
                later = [
                    one
                    for one in self.chats[channel].history
                    if one["channel_id"] == channel and int(one["id"]) > int(query["after"])
                ]
                return as_json(later[: min(int(query["limit"]), 100)][::-1])
            case "GET", ["guilds", "1", "roles"]:
                others = {"id": OTHER_ROLE, "name": "Other", "tags": {"bot_id": "5"}}
                return as_json(
                    [others, {"id": BOT_ROLE, "name": "Damda", "tags": {"bot_id": "999"}}]
                )
            case "PUT", ["applications", "999", "commands"]:
                self.commands = {one["name"]: one for one in json.loads(call.raw)}
                if any(not 0 < len(one["description"]) <= 100 for one in self.commands.values()):
                    return self._refuse("a command's description has the wrong length")
                return as_json(list(self.commands.values()))
            case "POST", ["interactions", interaction, _, "callback"]:
                assert json.loads(call.raw)["type"] == 4 and json.loads(call.raw)["data"]["content"]
                self.unanswered.remove(interaction)
                return Response(b"", status=204)
            case "POST", ["channels", _, "typing"]:
                return Response(b"", status=204)
            case "POST" | "PATCH", ["channels", channel, "messages", *edited]:
                with self.lock:
                    return (
                        self.scripted.pop(0)
                        if self.scripted
                        else self._write(call, channel, *edited)
                    )
        return self._refuse(f"no route {call.method} {path}")

    def _refuse(self, problem):
        self.refusals.append(problem)
        return as_json({"message": "Invalid Form Body", "code": 50035}, 400)

    def _write(self, call, channel, edited=None):
        form = (
            read_form(call)
            if "multipart" in call.headers["content-type"]
            else {"payload_json": call.raw}
        )
        body, file, chat = (
            json.loads(form["payload_json"]),
            form.get("files[0]"),
            self.chats[channel],
        )
        content = body.get("content") or ""
        if (
            not (content.strip() or file)
            or units(content) > 2000
            or len(str(body.get("nonce"))) > 25
            or set(body) - FIELDS
        ):
            return self._refuse(f"a wrong body: {sorted(body)}, {units(content)} characters")
        if body.get("allowed_mentions", {}).get("parse") != [] or content.count("```") % 2:
            return self._refuse("it could ping, or leaves a block of code open")
        number = edited or self.nonces.get(body.get("enforce_nonce") and body["nonce"])
        if edited or not number:
            number = number or str(next(self.numbers))
            edits = chat.sent[edited].edits + 1 if edited else 0
            chat.sent[number] = Heard(
                readable(content), file, content, channel if channel != chat.id else None, edits
            )
        if "nonce" in body:
            self.nonces[body["nonce"]] = number
        return as_json(
            BLANK | {"id": number, "channel_id": channel, "author": BOT, "content": content}
        )
