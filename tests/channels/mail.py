"""Real Dovecot and aiosmtpd on loopback, over TLS, and people who write mail."""

import base64
import contextlib
import email
import email.policy
import grp
import imaplib
import os
import pwd
import shutil
import ssl
import subprocess
import tempfile
import time
from email.message import EmailMessage
from email.utils import make_msgid
from pathlib import Path

import dkim
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from dnslib import QTYPE, RCODE, RR, TXT
from dnslib.server import DNSLogger, DNSServer

from channels.network import Chat, Heard, Network, is_open
from program import missing
from server.running import fixed_port, until

PASSWORD = "secret pass-4f9a"
VOUCHED = "mx.example.org; dmarc=pass (p=reject) header.from=example.org"

KEY = rsa.generate_private_key(public_exponent=65537, key_size=2048)


def signed(mail, domain="example.org", **options):
    """The mail's bytes, with a DKIM signature."""
    raw = mail.as_bytes(policy=email.policy.SMTP)
    forms = serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL
    key = KEY.private_bytes(*forms, serialization.NoEncryption())
    return dkim.sign(raw, b"mail", domain.encode(), key, **options) + raw


class KeyServer:
    """A DNS server on which every domain publishes the same DKIM key."""

    def __init__(self):
        self.port, self.is_failing, self.questions = fixed_port(), False, 0
        quiet = DNSLogger(logf=lambda _: None)
        self._server = DNSServer(self, address="127.0.0.1", port=self.port, logger=quiet)
        self._server.start_thread()

    def close(self):
        self._server.stop()
        self._server.server.server_close()

    def resolve(self, request, _handler):
        reply, name = request.reply(), request.q.qname
        self.questions += 1
        if self.is_failing or not str(name).startswith("mail._domainkey."):
            reply.header.rcode = RCODE.SERVFAIL if self.is_failing else RCODE.NXDOMAIN
            return reply
        forms = serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
        record = b"v=DKIM1; k=rsa; p=" + base64.b64encode(KEY.public_key().public_bytes(*forms))
        reply.add_answer(RR(name, QTYPE.TXT, rdata=TXT([record[:255], record[255:]]), ttl=60))
        return reply


@contextlib.contextmanager
def dovecot():
    """Gives its port, and a folder with `ca.pem` and `server.pem`."""
    program = shutil.which("dovecot", path=os.environ["PATH"] + ":/usr/sbin") or missing("Dovecot")
    # It will not read mail as root, so its folder must be open to another user.
    user, port, authority = pwd.getpwuid(os.getuid()), fixed_port(), trustme.CA()
    reader = pwd.getpwnam("nobody") if user.pw_uid == 0 else user
    group = grp.getgrgid(user.pw_gid).gr_name
    as_user = f"default_login_user = {user.pw_name}\ndefault_internal_user = {user.pw_name}\ndefault_internal_group = {group}"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        authority.cert_pem.write_to_path(folder / "ca.pem")
        authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
            folder / "server.pem"
        )
        (folder / "dovecot.conf").write_text(f"""
{as_user if user.pw_uid else ""}
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
listen = 127.0.0.1
protocols = imap
ssl = required
ssl_cert = <{folder}/server.pem
ssl_key = <{folder}/server.pem
auth_failure_delay = 0
auth_mechanisms = plain xoauth2
imap_id_log = *
first_valid_uid = 1
mail_location = maildir:~/mail
passdb {{
  driver = passwd-file
  args = {folder}/users
}}
userdb {{
  driver = static
  args = uid={reader.pw_uid} gid={reader.pw_gid} home={folder}/%n
}}
service anvil {{
  chroot =
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = 0
  }}
  inet_listener imaps {{
    port = {port}
  }}
}}
""")
        names = (f"bot{number}@example.org:{{PLAIN}}{PASSWORD}\n" for number in range(200))
        (folder / "users").write_text("".join(names))
        process = subprocess.Popen([program, "-F", "-c", folder / "dovecot.conf"], env={})
        try:
            until(lambda: is_open(port) or process.poll() is not None)
            assert process.poll() is None
            yield port, folder
        finally:
            process.terminate()
            process.wait()


class Thread(Chat):
    def __init__(self, network, person):
        self.network, self.person, self.id, self.ids = network, person, network.id_of(person), []

    def write(self, text, **headers):
        mail = EmailMessage()
        usual = {
            "Authentication-Results": VOUCHED,
            "From": f"{self.person} <{self.id.upper()}>",
            "To": self.network.address,
            "Message-ID": make_msgid(domain="example.org"),
            "References": " ".join(self.ids) or None,
        }
        for name, value in (usual | headers).items():
            if value is not None:
                mail[name] = value
        mail.set_content(text)
        self.ids.append(mail["Message-ID"])
        return mail

    def say(self, text="", file=None):
        mail = self.write(text)
        if file:
            kind, _, subtype = file.mime.partition("/")
            mail.add_attachment(file.data, kind, subtype, filename=file.name)
        self.network.deliver(mail)

    def mails(self):
        return [mail for mail in self.network.sent if mail["To"] == self.id]

    def heard(self):
        def read(mail):
            assert mail["Auto-Submitted"] == "auto-replied"
            if not (plain := mail.get_body(["plain"])):
                return Heard(file=next(mail.iter_attachments()).get_content())
            return Heard(
                plain.get_content().replace("\r\n", "\n").strip(),
                None,
                mail.get_body(["html"]).get_content(),
            )

        return list(map(read, self.mails()))


class Email(Network):
    secret = "password"
    name, token = "email", PASSWORD
    repeats_after_a_crash = True
    access_token = None
    accounts = iter(range(200))

    def __init__(self, imap_port, folder):
        self.imap_port, self.authority, self.sent, self.scripted = (
            imap_port,
            folder / "ca.pem",
            [],
            [],
        )
        self.address = f"bot{next(self.accounts)}@example.org"
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(folder / "server.pem")
        guard = {
            "tls_context": tls,
            "require_starttls": True,
            "auth_required": True,
            "authenticator": self._authenticate,
        }
        self._smtp = Controller(self, hostname="127.0.0.1", port=fixed_port(), **guard)
        self._smtp.start()
        self.dns = KeyServer()
        trust = ssl.create_default_context(cafile=self.authority)
        self.imap = imaplib.IMAP4_SSL("127.0.0.1", imap_port, ssl_context=trust)
        self.imap.login(self.address, PASSWORD)

    def close(self):
        self.imap.logout()
        self._smtp.stop()
        self.dns.close()

    def _authenticate(self, _server, _session, _envelope, _mechanism, given):
        return AuthResult(
            success=(given.login.decode(), given.password.decode()) == (self.address, PASSWORD),
            handled=False,
        )

    def accept_only(self, token):
        """Dovecot checks an OAuth token as it does a password."""
        self.access_token, users = token, self.authority.with_name("users")
        others = [
            line for line in users.read_text().splitlines() if not line.startswith(self.address)
        ]
        users.write_text("\n".join([*others, f"{self.address}:{{PLAIN}}{token}\n"]))
        # It looks at the file at most once a second.
        time.sleep(1.1)

    async def auth_XOAUTH2(self, _server, arguments):
        expected = f"user={self.address}\1auth=Bearer {self.access_token}\1\1"
        return AuthResult(
            success=base64.b64decode(arguments[1]).decode() == expected, handled=False
        )

    async def handle_DATA(self, _server, _session, envelope):
        if self.scripted:
            return self.scripted.pop(0)
        self.sent.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def table(self):
        return {
            "address": self.address,
            "password": PASSWORD,
            "imap_url": f"imaps://127.0.0.1:{self.imap_port}",
            "smtp_url": f"smtp://127.0.0.1:{self._smtp.port}",
            "dns_server": f"127.0.0.1:{self.dns.port}",
        }

    def id_of(self, name):
        return f"{name}@example.org"

    def direct(self, name):
        return Thread(self, name)

    def deliver(self, mail):
        """Bytes arrive as they are, and a mail is signed by its sender's domain."""
        raw = mail if isinstance(mail, bytes) else signed(mail)
        assert self.imap.append("INBOX", None, None, raw)[0] == "OK"
