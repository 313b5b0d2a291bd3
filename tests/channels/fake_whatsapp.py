"""WhatsApp's Graph API, and its calls to the webhook."""

import hashlib
import hmac
import json
import re
import time

import requests

from channels.hosted import Calling, HostedChat, Refusal
from channels.network import Heard, read_form, units
from fakes.files import sniff
from fakes.http import Response, as_json
from server.running import until

NUMBER, NUMBER_ID = "15550001111", "106540352242922"
BUSINESS_ID = "102290129340398"
# The types that each kind of message takes, and their limit in MB.
MEDIA = {
    "image": ({"image/jpeg", "image/png"}, 5),
    "audio": ({"audio/aac", "audio/amr", "audio/mpeg", "audio/mp4", "audio/ogg"}, 16),
    "video": ({"video/mp4", "video/3gpp"}, 16),
    "document": ({"application/pdf", "text/plain"}, 100),
}
FIELDS = {"messaging_product", "recipient_type", "to", "recipient", "type", "context"}


def error(code, message, status=400):
    return as_json({"error": {"code": code, "message": message, "type": "OAuthException"}}, status)


def batch(*values, number_id=NUMBER_ID):
    metadata = {"display_phone_number": NUMBER, "phone_number_id": number_id}
    shared = {"messaging_product": "whatsapp", "metadata": metadata}
    entries = [
        {"id": "1", "changes": [{"field": "messages", "value": shared | value}]} for value in values
    ]
    return json.dumps({"object": "whatsapp_business_account", "entry": entries}).encode()


class WhatsAppChat(HostedChat):
    last_written = 0

    def write(self, text="", by=None, file=None, quote=None, mention=False, age=0, **fields):
        """One change's value. The person called `hidden` shows no phone number."""
        network, name = self.network, by or self.person
        user_id, text = network.id_of(name), f"@{NUMBER} " * mention + text
        contact = {"profile": {"name": name}, "user_id": user_id}
        self.last_written = max(self.last_written, int(time.time()) - age)
        message = {
            "id": network.new_id("wamid.HBg="),
            "from_user_id": user_id,
            "timestamp": str(int(time.time()) - age),
        }
        if name != "hidden":
            message["from"] = contact["wa_id"] = network.phone_of(name)
        if self.is_group:
            message["group_id"] = self.id
        if quote:
            message["context"] = {"id": quote["id"], "from": quote.get("from", NUMBER)}
        if file:
            kind = file.mime.partition("/")[0]
            kind, media_id = kind if kind in MEDIA else "document", network.new_id("77")
            network.media[media_id] = file
            digest = hashlib.sha256(file.data).hexdigest()
            media = {"id": media_id, "mime_type": file.mime, "sha256": digest}
            media |= {"filename": file.name} if kind == "document" else {}
            media |= {"url": f"{network.media_url}/whatsapp_business/{media_id}"}
            fields = {"type": kind, kind: media | ({"caption": text} if text else {})}
        message |= fields or {"type": "text", "text": {"body": text}}
        return {"contacts": [contact], "messages": [message]}

    def say(self, *arguments, thread=None, **more):
        value = self.write(*arguments, **more)
        self.network.waiting.put(batch(value))
        return value["messages"][0]

    def edit(self, message, text, mention=False):
        new = {"type": "text", "text": {"body": f"@{NUMBER} " * mention + text}}
        self.say(type="edit", edit={"original_message_id": message["id"], "message": new})


class WhatsApp(Calling):
    name, secret, token = "whatsapp", "token", "EAAG-secret-token"
    app_secret, verify_token = "the-apps-secret", "open sesame & co"
    bold = r"(?<!\*)\*bold\*"
    repeats_after_a_crash = True

    def __init__(self):
        super().__init__()
        self.media, self.media_url, self.bodies, self.typing = {}, self.url, [], []
        self.is_subscribed = True

    def table(self):
        secrets = {"app_secret": self.app_secret, "verify_token": self.verify_token}
        return {"token": self.token, "phone_number_id": NUMBER_ID, "base_url": self.url, **secrets}

    def attach(self, server):
        self.webhook = lambda: f"{server.url}/webhooks/whatsapp"
        self.subscribe()

    def subscribe(self):
        query = {"hub.mode": "subscribe", "hub.verify_token": self.verify_token, "hub.challenge": 7}
        until(lambda: requests.get(self.webhook(), query, timeout=60).text == "7")

    def id_of(self, name):
        return self.people.setdefault(name, self.new_id("US.1349"))

    def phone_of(self, name):
        return self.id_of(name).replace("US.1349", "1555123")

    def direct(self, name):
        return WhatsAppChat(self, self.id_of(name), name, is_group=False)

    def group(self, *names):
        return WhatsAppChat(self, self.new_id("Y2FwaV9ncm91cA"), names[0], is_group=True)

    def signature(self, body):
        return "sha256=" + hmac.new(self.app_secret.encode(), body, "sha256").hexdigest()

    def post(self, body):
        headers = {"X-Hub-Signature-256": self.signature(body), "Content-Type": "application/json"}
        return requests.post(self.webhook(), body, headers=headers, timeout=60)

    def respond(self, call, path):
        if call.headers.get("authorization") != f"Bearer {self.token}":
            return error(190, "Invalid OAuth access token", 401)
        if path[0] == "whatsapp_business":
            return Response(self.media[path[1]].data, self.media[path[1]].mime)
        assert re.fullmatch(r"v\d+\.0", path[0])
        match call.method, path[1:]:
            case "GET", [number] if number == NUMBER_ID:
                return as_json(
                    {"id": number, "display_phone_number": NUMBER, "verified_name": "Damda"}
                )
            case "GET", [account, "subscribed_apps"] if account == BUSINESS_ID:
                app = {"whatsapp_business_api_data": {"id": "1", "name": "Damda"}}
                return as_json({"data": [app] * self.is_subscribed})
            case "POST", [account, "subscribed_apps"] if account == BUSINESS_ID:
                self.is_subscribed = True
                return as_json({"success": True})
            case "GET", [media_id] if media_id in self.media:
                file, url = self.media[media_id], f"{self.media_url}/whatsapp_business/{media_id}"
                described = {"mime_type": file.mime, "sha256": "", "file_size": str(len(file.data))}
                return as_json({"id": media_id, "url": url, **described})
            case "GET", [_]:
                return error(100, "Unsupported get request")
            case "POST", [number, "media"] if number == NUMBER_ID:
                form, media_id = read_form(call), self.new_id("88")
                assert form["messaging_product"] == "whatsapp"
                assert f"Content-Type: {form['type']}".encode() in call.raw
                self.uploads[media_id] = form["type"], form["file"]
                return as_json({"id": media_id})
            case "POST", [number, "messages"] if number == NUMBER_ID:
                return self._message(call, json.loads(call.raw))

    def _message(self, call, body):
        assert body["messaging_product"] == "whatsapp"
        if body.get("status") == "read":
            assert body["typing_indicator"] == {"type": "text"}
            self.typing.append(body["message_id"])
            return as_json({"success": True})
        self.begin_send(call)
        kind, content = body["type"], body[body["type"]]
        assert set(body) <= FIELDS | {kind} and ("to" in body) != ("recipient" in body)
        if body["recipient_type"] == "group":
            chat = self.chats[body["to"]]
        else:
            assert body.get("to", "0").isdigit(), "only a phone number goes in `to`"
            chat = self.chats[body.get("recipient") or body["to"].replace("1555123", "US.1349")]
        if time.time() - chat.last_written > 24 * 3600:
            raise Refusal(error(131047, "Re-engagement message"))
        if kind == "text":
            markup = content["body"]
            assert markup.strip() and units(markup) <= 4096
            chat.sent.append(Heard(re.sub(r"```|\*(\w+)\*", r"\1", markup), markup=markup))
        else:
            (mime, data), (formats, most) = self.uploads[content["id"]], MEDIA[kind]
            assert mime in formats and len(data) <= most * 10**6
            assert kind == "document" or sniff(data) == mime
            chat.sent.append(Heard(file=data))
        self.bodies.append(body | {"id": self.new_id("wamid.out")})
        contact = {"input": body.get("to", chat.id), "user_id": chat.id}
        sent = {"contacts": [contact], "messages": [{"id": self.bodies[-1]["id"]}]}
        return as_json({"messaging_product": "whatsapp", **sent})
