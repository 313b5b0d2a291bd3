"""Telegram's Bot API. Its fields are checked against python-telegram-bot's."""

import inspect
import itertools
import json
import re
import threading
import time
from html.parser import HTMLParser
from urllib.parse import parse_qsl, unquote

import telegram

from channels.network import Chat, Heard, Network, read_form, units
from fakes import files
from fakes.http import Response, Server, as_json

BOT = {"id": 999, "is_bot": True, "first_name": "Damda", "username": "DamdaBot"}
TAGS = {"b", "i", "s", "code", "pre", "a", "blockquote"}
UPLOADS = {
    "sendPhoto": ("photo", 10_000_000, "image/jpeg image/png image/webp"),
    "sendVideo": ("video", 50_000_000, "video/mp4"),
    "sendVoice": ("voice", 50_000_000, "audio/ogg audio/mpeg audio/mp4"),
}


class Refused(Exception):
    def __init__(self, description, status=400, **parameters):
        self.body = {
            "ok": False,
            "error_code": status,
            "description": description,
            "parameters": parameters,
        }


class Entities(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.open, self.text, self.outside_code = [], "", ""
        self.feed(html)
        self.close()
        if self.open or re.search(r"<(?![a-z/])|&(?!\w+;)", html):
            raise Refused("Bad Request: can't parse entities")

    def handle_starttag(self, tag, attributes):
        if (
            tag not in TAGS
            or tag in self.open
            or not dict(attributes).get("href", "http").startswith("http")
        ):
            raise Refused(f"Bad Request: can't parse entities: Unsupported start tag {tag}")
        self.open.append(tag)

    def handle_endtag(self, tag):
        if self.open[-1:] != [tag]:
            raise Refused("Bad Request: can't parse entities: Unmatched end tag")
        self.open.pop()

    def handle_data(self, data):
        self.text += data
        self.outside_code += " " if {"code", "pre"} & set(self.open) else data


class TelegramChat(Chat):
    def __init__(self, network, number, person):
        self.network, self.id, self.person, self.sent = network, str(number), person, {}
        self.json = {"id": number, "type": "private" if number > 0 else "supergroup"}

    def say(self, text="", by=None, file=None, quote=None, mention=False, thread=None, **more):
        network, name = self.network, by or self.person
        sender = {"id": int(network.id_of(name)), "is_bot": False, "first_name": name}
        message = {
            "message_id": next(network.numbers),
            "date": 1,
            "chat": self.json,
            "from": sender,
            **more,
        }
        if text := "@damdabot " * mention + text:
            message["caption" if file else "text"] = text
        if file:
            kept = network.keep(file.data)
            if file.mime.startswith("image"):
                message["photo"] = [
                    network.keep(b"small") | {"width": 9, "height": 9},
                    kept | {"width": 99, "height": 99},
                ]
            elif file.mime.startswith("audio"):
                message["voice"] = kept | {"duration": 1, "mime_type": file.mime}
            else:
                message["document"] = kept | {"file_name": file.name, "mime_type": file.mime}
        if quote:
            message["reply_to_message"] = quote
        if thread:
            message |= {"is_topic_message": True, "message_thread_id": int(thread)}
        network.deliver({"message": message})
        return message

    def edit(self, message, text, mention=False):
        field = "text" if "text" in message else "caption"
        edited = message | {field: "@damdabot " * mention + text, "edit_date": 2}
        self.network.deliver({"edited_message": edited})

    def last_answer(self):
        number, heard = list(self.sent.items())[-1]
        return {"message_id": number, "date": 1, "chat": self.json, "from": BOT, "text": heard.text}

    def thread(self):
        return str(next(self.network.numbers))

    def heard(self):
        return list(self.sent.values())


class Telegram(Network):
    name, token = "telegram", "999:secret-token_4f9a"
    repeats_after_a_crash = True

    def __init__(self):
        self.numbers, self.arrival = itertools.count(1000), threading.Condition()
        self.updates, self.people, self.chats, self.files = [], {}, {}, {}
        self.calls, self.refusals, self.pings, self.scripted = [], [], [], {}
        # With a folder, it is a Bot API server in local mode.
        self.webhook, self.folder, self.menus = "", None, {}
        self._server = Server(self._respond)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def close(self):
        self._server.close()
        assert not self.refusals and not self.pings

    def attach(self, server):
        """Updates wait for their poll."""

    def table(self):
        return {"token": self.token, "base_url": self.url}

    def id_of(self, name):
        return self.people.setdefault(name, str(next(self.numbers)))

    def direct(self, name):
        return self.chats.setdefault(
            int(self.id_of(name)), TelegramChat(self, int(self.id_of(name)), name)
        )

    def group(self, *names):
        number = -next(self.numbers)
        return self.chats.setdefault(number, TelegramChat(self, number, names[0]))

    def keep(self, data):
        name = f"f{next(self.numbers)}"
        self.files[name] = data
        return {"file_id": name, "file_unique_id": name, "file_size": len(data)}

    def deliver(self, update):
        with self.arrival:
            self.updates.append({"update_id": next(self.numbers), **update})
            self.arrival.notify_all()

    def called(self, method):
        return [fields for name, fields, _ in self.calls if name == method]

    def _respond(self, call):
        found = re.fullmatch(r"(/file)?/bot([^/]+)/(.+)", unquote(call.target))
        if found[2] != self.token:
            return as_json(Refused("Unauthorized", 401).body, 401)
        if found[1]:
            return Response(self.files[found[3].removeprefix("files/")], "application/octet-stream")
        kind, method = call.headers.get("content-type", ""), found[3]
        fields = (
            json.loads(call.raw)
            if "json" in kind
            else read_form(call)
            if "multipart" in kind
            else dict(parse_qsl(call.raw.decode()))
        )
        self.calls.append((method, fields, time.monotonic()))
        if self.scripted.get(method):
            refusal = self.scripted[method].pop(0)
            return as_json(refusal.body, refusal.body["error_code"])
        if method == "getUpdates" and self.webhook:
            conflict = "Conflict: can't use getUpdates method while webhook is active"
            return as_json(Refused(conflict, 409).body, 409)
        try:
            known = inspect.signature(getattr(telegram.Bot, method)).parameters
            needed = {name for name, field in known.items() if field.default is field.empty} - {
                "self"
            }
            if not needed <= set(fields) <= set(known):
                raise Refused(f"Bad Request: wrong fields {sorted(fields)}")
            return as_json({"ok": True, "result": self._answer(method, fields)})
        except Refused as refusal:
            if "not modified" not in refusal.body["description"]:
                self.refusals.append(refusal.body)
            return as_json(refusal.body, 400)

    def _answer(self, method, fields):
        match method:
            case "getMe":
                return BOT
            case "getWebhookInfo":
                return {
                    "url": self.webhook,
                    "has_custom_certificate": False,
                    "pending_update_count": 0,
                }
            case "deleteWebhook":
                self.webhook = ""
                return True
            case "setMyCommands":
                menu = {one["command"]: one["description"] for one in fields["commands"]}
                if not all(re.fullmatch(r"[a-z0-9_]{1,32}", name) for name in menu):
                    raise Refused("Bad Request: BOT_COMMAND_INVALID")
                self.menus[fields.get("language_code", "")] = menu
                return True
            case "getUpdates":
                unwanted = {"edited_message"} - set(
                    fields.get("allowed_updates", ["edited_message"])
                )
                with self.arrival:
                    self.updates = [
                        one
                        for one in self.updates
                        if one["update_id"] >= int(fields.get("offset", 0))
                        and not unwanted & set(one)
                    ]
                    self.arrival.wait_for(
                        lambda: self.updates, min(int(fields.get("timeout", 0)), 5)
                    )
                    return self.updates[:100]
            case "getFile":
                name = fields["file_id"]
                path = f"files/{name}"
                if self.folder:
                    path = self.folder / self.token / path
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(self.files.pop(name))
                return {"file_id": name, "file_unique_id": name, "file_path": str(path)}
            case "sendChatAction":
                return True
        chat = self.chats[int(fields["chat_id"])]
        heard = self._upload(method, fields) if method in UPLOADS else self._text(fields)
        number = int(fields.get("message_id", next(self.numbers)))
        if method == "sendMessageDraft":
            if chat.json["type"] != "private" or not fields["draft_id"]:
                raise Refused("Bad Request: drafts are for private chats")
            return True
        if method == "editMessageText":
            before = chat.sent[number]
            if before.markup == heard.markup:
                raise Refused("Bad Request: message is not modified")
            heard.edits, heard.thread = before.edits + 1, before.thread
        elif thread := fields.get("message_thread_id"):
            heard.thread = str(thread)
        chat.sent[number] = heard
        return {"message_id": number, "date": 1, "chat": chat.json, "from": BOT, "text": heard.text}

    def _text(self, fields):
        text = exposed = fields["text"]
        if fields.get("parse_mode"):
            parsed = Entities(text)
            text, exposed = parsed.text, parsed.outside_code
        if not text.strip() or units(text) > 4096:
            raise Refused("Bad Request: message text is empty or too long")
        self.pings += re.findall(r"(?<!\w)@\w+", exposed)
        return Heard(text, markup=fields["text"])

    @staticmethod
    def _upload(method, fields):
        name, most, formats = UPLOADS[method]
        if len(fields[name]) > most or files.sniff(fields[name]) not in formats:
            raise Refused("Bad Request: wrong file")
        return Heard(file=fields[name])
