"""People who encrypt, with matrix-nio as their client."""

import asyncio
import threading

import nio
from nio.crypto import decrypt_attachment, encrypt_attachment

from channels.network import File
from channels.synapse import Matrix, Room

# Only keys and members are taken from a sync.
FILTER = {"room": {"timeline": {"limit": 1}}, "presence": {"types": []}}


class Client:
    def __init__(self, user, folder):
        # A model's thread may look at a room too.
        self.loop, self.lock = asyncio.new_event_loop(), threading.RLock()
        config = nio.AsyncClientConfig(encryption_enabled=True)
        self.nio = nio.AsyncClient(user.url, user.id, store_path=str(folder), config=config)
        self.nio.restore_login(user.id, user.device, user.token)
        self.sync()

    def run(self, call):
        with self.lock:
            response = self.loop.run_until_complete(call)
        assert not isinstance(response, nio.ErrorResponse), response
        return response

    def sync(self):
        with self.lock:
            self.run(self.nio.sync(sync_filter=FILTER))
            if self.nio.should_upload_keys:
                self.run(self.nio.keys_upload())
            if self.nio.should_query_keys:
                self.run(self.nio.keys_query())

    def close(self):
        self.run(self.nio.close())
        self.loop.close()


class EncryptedRoom(Room):
    initial_state = (
        {"type": "m.room.encryption", "content": {"algorithm": "m.megolm.v1.aes-sha2"}},
    )

    def __init__(self, network, names):
        self.clients, self.plain = {name: network.client(name) for name in names}, {}
        super().__init__(network, names)

    def send(self, content, by=None, kind="m.room.message"):
        client = self.clients[by or self.person]
        client.sync()
        assert client.nio.rooms[self.id].encrypted
        sending = client.nio.room_send(self.id, kind, content, ignore_unverified_devices=True)
        return client.run(sending).event_id

    def upload(self, user, file):
        data, keys = encrypt_attachment(file.data)
        return {"file": keys | super().upload(user, File("", "application/octet-stream", data))}

    def download(self, content):
        assert "url" not in content
        file = content["file"]
        keys = file["key"]["k"], file["hashes"]["sha256"], file["iv"]
        return decrypt_attachment(super().download(file), *keys)

    def events(self):
        events, client = super().events(), self.clients[self.person]
        for event in events:
            assert event["type"] == "m.room.encrypted"
            if event["event_id"] not in self.plain:
                encrypted = nio.Event.parse_event(event)
                encrypted.room_id = self.id
                with client.lock:
                    client.sync()
                    self.plain[event["event_id"]] = client.nio.decrypt_event(encrypted).source
        return [self.plain[event["event_id"]] for event in events]


class EncryptedMatrix(Matrix):
    room = EncryptedRoom

    def __init__(self, url, folder):
        super().__init__(url)
        self.folder, self.clients = folder, {}

    def client(self, name):
        if name not in self.clients:
            self.clients[name] = Client(self.user(name), self.folder)
        return self.clients[name]

    def close(self):
        for client in self.clients.values():
            client.close()
