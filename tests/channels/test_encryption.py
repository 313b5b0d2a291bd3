"""Matrix's encryption, beyond what the shared suite does in an encrypted room."""

import base64
import itertools
import json
import os

import pytest
from cryptography.hazmat.primitives import hashes, hmac
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.kdf.pbkdf2 import PBKDF2HMAC

from channels.network import on
from channels.synapse import Room
from server.running import until

pytestmark = on("matrix-encrypted")


def encode(data):
    return base64.b64encode(data).decode().rstrip("=")


def canonical(signed):
    content = {name: one for name, one in signed.items() if name not in ("signatures", "unsigned")}
    return json.dumps(content, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


def identity_of(network):
    """The bot's master key, if that signs the key which signs its device."""
    bot = network.bot
    query = {"device_keys": {bot.id: []}}
    keys = network.user("owner").call("POST", "client/v3/keys/query", json=query).json()
    chain = [keys[kind].get(bot.id) for kind in ("master_keys", "self_signing_keys")]
    chain.append(keys["device_keys"][bot.id].get(bot.device))
    if not all(chain):
        return None
    for signer, signed in itertools.pairwise(chain):
        ((name, key),) = signer["keys"].items()
        if not (signature := signed["signatures"][bot.id].get(name)):
            return None
        public = Ed25519PublicKey.from_public_bytes(base64.b64decode(key + "=="))
        public.verify(base64.b64decode(signature + "=="), canonical(signed))
    return next(iter(chain[0]["keys"].values()))


def set_up_as_element_does(bot, passphrase):
    """Makes an identity, and keeps it in the account's secret storage. Gives its master key."""

    def store(kind, content):
        bot.call("PUT", f"client/v3/user/{bot.id}/account_data/{kind}", json=content)

    def seal(name, secret):
        keys = HKDF(hashes.SHA256(), 64, bytes(32), name.encode()).derive(storage_key)
        iv = os.urandom(8) + bytes(8)
        ciphertext = Cipher(algorithms.AES(keys[:32]), modes.CTR(iv)).encryptor().update(secret)
        mac = hmac.HMAC(keys[32:], hashes.SHA256())
        mac.update(ciphertext)
        return {"iv": encode(iv), "ciphertext": encode(ciphertext), "mac": encode(mac.finalize())}

    storage_key = PBKDF2HMAC(hashes.SHA512(), 32, b"salt", 1000).derive(passphrase.encode())
    check = {name: one for name, one in seal("", bytes(32)).items() if name != "ciphertext"}
    derivation = {"algorithm": "m.pbkdf2", "salt": "salt", "iterations": 1000}
    algorithm = {"algorithm": "m.secret_storage.v1.aes-hmac-sha2", "passphrase": derivation}
    store("m.secret_storage.key.k", algorithm | check)
    store("m.secret_storage.default_key", {"key": "k"})
    private = {
        usage: Ed25519PrivateKey.generate() for usage in ("master", "self_signing", "user_signing")
    }
    public = {usage: encode(key.public_key().public_bytes_raw()) for usage, key in private.items()}
    upload = {}
    for usage, key in private.items():
        name = f"m.cross_signing.{usage}"
        store(name, {"encrypted": {"k": seal(name, encode(key.private_bytes_raw()).encode())}})
        described = {
            "user_id": bot.id,
            "usage": [usage],
            "keys": {f"ed25519:{public[usage]}": public[usage]},
        }
        signature = {
            f"ed25519:{public['master']}": encode(private["master"].sign(canonical(described)))
        }
        upload[f"{usage}_key"] = described | {"signatures": {bot.id: signature}}
    bot.call("POST", "client/v3/keys/device_signing/upload", json=upload)
    return public["master"]


def test_the_device_is_cross_signed_and_a_new_token_keeps_the_identity(network, bot):
    server, chat = bot(), network.direct("owner")
    identity = identity_of(network)
    chat.say("one")
    chat.wait("re one")
    assert identity and "matrix_sdk" not in server.log and len(server.log.splitlines()) < 12
    server.stop()
    network.bot.log_in()
    bot()
    assert until(lambda: identity_of(network)) == identity
    chat = network.direct("owner")
    chat.say("two")
    chat.wait("re two")


@pytest.mark.parametrize("key", [None, "wrong words", "right words"])
def test_an_identity_from_elsewhere_is_kept_and_signs_with_its_recovery_key(network, bot, key):
    identity = set_up_as_element_does(network.bot, "right words")
    server, chat = bot({"recovery_key": key} if key else {}), network.direct("owner")
    chat.say("one")
    chat.wait("re one")
    is_right = key == "right words"
    assert identity_of(network) == (identity if is_right else None)
    assert ("recovery_key" in server.log) != is_right and "words" not in server.log


def test_keys_move_with_a_backup(network, bot, damda):
    server, chat = bot(), network.direct("owner")
    chat.say("one")
    chat.wait("re one")
    backup = damda.folder / "backup"
    damda.run("storage", "backup", backup)
    chat.say("two")
    chat.wait("re two")
    server.stop()
    for path in damda.home.glob("damda.db*"):
        path.unlink()
    damda.run("storage", "restore", backup)
    chat.say("three")
    server.start()
    assert chat.wait("re three")[0].text == "re one"


def test_another_clients_token_is_refused_by_doctor_and_its_keys_stay(network, bot, damda):
    network.people["element"] = network.bot
    own = network.client("element").nio.olm.account.identity_keys["ed25519"]
    server, plain = bot(), Room(network, ["owner"])
    plain.say("one")
    plain.wait("re one")
    (row,) = damda.lines("doctor", "channels", "--json", status=1)
    assert "log in again" in row["detail"] and "log in again" in server.log
    query = {"device_keys": {network.bot.id: []}}
    assert own in network.bot.call("POST", "client/v3/keys/query", json=query).text


def test_a_key_that_comes_after_its_message_is_waited_for(network, bot):
    server, chat = bot(), network.direct("owner")
    client = network.client("owner")
    client.sync()
    if client.nio.get_missing_sessions(chat.id):
        client.run(client.nio.keys_claim(client.nio.get_missing_sessions(chat.id)))
    members = list(client.nio.rooms[chat.id].users)
    _, keys = client.nio.olm.share_group_session(chat.id, members, ignore_unverified_devices=True)
    client.nio.olm.outbound_group_sessions[chat.id].shared = True
    chat.say("one")
    Room.send(chat, {"msgtype": "m.text", "body": "two"})
    server.restart()
    network.user("owner").call("PUT", "client/v3/sendToDevice/m.room.encrypted/late", json=keys)
    assert [heard.text for heard in chat.wait("re two")] == ["re one", "re two"]
