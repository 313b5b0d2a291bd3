"""LINE's Messaging API, and its calls to the webhook. Bodies are read by LINE's own SDK."""

import base64
import hmac
import json
import time
import uuid

import requests
from linebot.v3 import messaging

from channels.hosted import Calling, HostedChat, Refusal
from channels.network import Heard, units
from fakes.files import sniff
from fakes.http import Response, as_json
from server.running import until

PUBLIC_URL = "https://damda.example.org"
# The types that each kind of message takes, and their limit in MB.
MEDIA = {
    "image": ({"image/jpeg", "image/png"}, 10),
    "audio": ({"audio/mpeg", "audio/mp4"}, 200),
    "video": ({"video/mp4"}, 200),
}


def error(message, status=400):
    return as_json({"message": message}, status)


def batch(*events):
    return json.dumps({"destination": "Ubot", "events": events}).encode()


class LineChat(HostedChat):
    def __init__(self, *arguments, **more):
        super().__init__(*arguments, **more)
        self.ids = []

    def write(self, message, by=None, kind="message", age=0):
        network, at = self.network, time.time() - age
        source = {"type": "user", "userId": network.id_of(by or self.person)}
        network.reply_tokens[token := uuid.uuid4().hex] = self, at
        return {
            "type": kind,
            "mode": "active",
            "timestamp": int(at * 1000),
            "source": source | ({"type": "group", "groupId": self.id} if self.is_group else {}),
            "webhookEventId": network.new_id("01H"),
            "deliveryContext": {"isRedelivery": age > 0},
            "replyToken": token,
            "message": message,
        }

    def text(self, text, mention=False):
        message = {"id": self.network.new_id("4687"), "type": "text", "quoteToken": "q"}
        if mention:
            own = {"type": "user", "index": 0, "length": 6, "userId": "Ubot", "isSelf": True}
            message["mention"] = {"mentionees": [own]}
        return message | {"text": "@Damda " * mention + text}

    def file(self, file):
        kind = file.mime.partition("/")[0]
        message = {"id": self.network.new_id("4687"), "quoteToken": "q"}
        self.network.contents[message["id"]] = file.data
        if kind in MEDIA:
            return message | {"type": kind, "contentProvider": {"type": "line"}}
        return message | {"type": "file", "fileName": file.name, "fileSize": len(file.data)}

    def say(self, text="", by=None, file=None, quote=None, mention=False, thread=None, age=0):
        """A file has no caption, so words follow it."""
        messages = [self.file(file)] if file else []
        if text:
            quoted = {"quotedMessageId": quote["id"]} if quote else {}
            messages.append(self.text(text, mention) | quoted)
        for message in messages:
            self.network.waiting.put(batch(self.write(message, by, age=age)))
        return messages[0]

    def edit(self, message, text, mention=False):
        edited = self.text(text, mention) | {"id": message["id"]}
        self.network.waiting.put(batch(self.write(edited, kind="messageEdited")))

    def last_answer(self):
        return {"id": self.ids[-1]}


class Line(Calling):
    name, secret, token, app_secret = "line", "token", "line-secret-token", "the-channel-secret"
    bold = ""
    repeats_after_a_crash = True
    settings = {"server": {"public_url": PUBLIC_URL}}

    def __init__(self):
        self.reply_tokens, self.contents, self.retry_keys = {}, {}, set()
        self.pushes_left, self.pushes, self.is_webhook_active, self.converting = 200, 0, True, 0
        super().__init__()

    def table(self):
        return {"token": self.token, "app_secret": self.app_secret, "base_url": self.url}

    def attach(self, server):
        self.server, self.webhook = server, lambda: f"{server.url}/webhooks/line"
        # The console's Verify button sends no events.
        until(lambda: self.post(batch()).ok)

    def id_of(self, name):
        return self.people.setdefault(name, self.new_id("U"))

    def direct(self, name):
        return LineChat(self, self.id_of(name), name, is_group=False)

    def group(self, *names):
        return LineChat(self, self.new_id("C"), names[0], is_group=True)

    def signature(self, body):
        return base64.b64encode(hmac.digest(self.app_secret.encode(), body, "sha256")).decode()

    def post(self, body):
        headers = {"X-Line-Signature": self.signature(body), "Content-Type": "application/json"}
        return requests.post(self.webhook(), body, headers=headers, timeout=60)

    def fetch(self, url, **headers):
        assert url.startswith(PUBLIC_URL) and len(url) <= 2000
        local = self.server.url + url.removeprefix(PUBLIC_URL)
        return requests.get(local, headers=headers, timeout=60)

    def respond(self, call, path):
        if call.headers.get("authorization") != f"Bearer {self.token}":
            return error("Authentication failed. Confirm that the access token is valid.", 401)
        assert path[:2] == ["v2", "bot"]
        match call.method, path[2:]:
            case "GET", ["info"]:
                modes = {"chatMode": "bot", "markAsReadMode": "auto"}
                return as_json({"userId": "Ubot", "basicId": "@1", "displayName": "Damda", **modes})
            case "GET", ["channel", "webhook", "endpoint"]:
                return as_json({"endpoint": PUBLIC_URL, "active": self.is_webhook_active})
            case "GET", ["profile", user] | ["group", _, "member", user]:
                name = next(name for name, id in self.people.items() if id == user)
                return as_json({"userId": user, "displayName": name})
            case "GET", ["message", message_id, "content"]:
                self.converting -= 1
                if self.converting >= 0:
                    return Response(b"", status=202)
                return Response(self.contents[message_id], "application/octet-stream")
            case "POST", ["chat", "loading", "start"]:
                asked = messaging.ShowLoadingAnimationRequest.from_json(call.raw)
                assert asked.loading_seconds % 5 == 0 and not self.chats[asked.chat_id].is_group
                return as_json({}, 202)
            case "POST", ["message", "reply"]:
                asked = messaging.ReplyMessageRequest.from_json(call.raw)
                self.begin_send(call)
                chat, at = self.reply_tokens.pop(asked.reply_token, (None, 0))
                if time.time() - at > 60:
                    raise Refusal(error("Invalid reply token"))
                return self._send(chat, asked.messages)
            case "POST", ["message", "push"]:
                return self._push(call, messaging.PushMessageRequest.from_json(call.raw))

    def _push(self, call, asked):
        self.begin_send(call)
        key = uuid.UUID(call.headers["x-line-retry-key"])
        assert str(key) == call.headers["x-line-retry-key"]
        if key in self.retry_keys:
            return error("The retry key is already accepted", 409)
        if self.pushes >= self.pushes_left:
            return error("You have reached your monthly limit.", 429)
        self.retry_keys.add(key)
        self.pushes += 1
        return self._send(self.chats[asked.to], asked.messages)

    def _send(self, chat, messages):
        (message,) = messages
        if message.type == "text":
            assert message.text.strip() and units(message.text) <= 5000
            heard = Heard(message.text)
        else:
            heard = Heard(file=self.fetch(message.original_content_url).content)
            formats, most = MEDIA[message.type]
            assert sniff(heard.file) in formats and len(heard.file) <= most * 10**6
            if message.type == "audio":
                assert message.duration > 100
            else:
                preview = self.fetch(message.preview_image_url).content
                assert sniff(preview) in MEDIA["image"][0] and len(preview) <= 10**6
            self.last_file_url = message.original_content_url
        chat.ids.append(self.new_id("4688"))
        chat.sent.append(heard)
        return as_json({"sentMessages": [{"id": chat.ids[-1], "quoteToken": "q"}]})
