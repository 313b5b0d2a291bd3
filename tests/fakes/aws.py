"""AWS's plumbing: botocore's signature and service model, and the binary event stream."""

import functools
import re
import struct
import zlib

import botocore.session
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.validate import ParamValidator

from . import files
from .http import encode
from .script import require

AUTHORIZATION = re.compile(
    r"AWS4-HMAC-SHA256 Credential=(\w+)/(\d{8})/([\w-]+)/(\w+)/aws4_request, ?"
    r"SignedHeaders=([\w;-]+), ?Signature=(\w+)"
)


def check_signature(call, origin, credentials, region):
    """Signs the request again with botocore, and compares."""
    found = AUTHORIZATION.fullmatch(call.headers.get("authorization", ""))
    require(found, "Missing Authentication Token", "key")
    access_key, day, their_region, service, signed, signature = found.groups()
    token, names = call.headers.get("x-amz-security-token"), signed.split(";")
    is_known = (access_key, token) == (credentials.access_key, credentials.token)
    require(is_known, "The security token included in the request is invalid.", "key")
    is_scoped = (their_region, service) == (region, "bedrock")
    require(is_scoped, "Credential should be scoped to a valid region and service.", "key")
    timestamp = call.headers.get("x-amz-date", "")
    require("host" in names and timestamp.startswith(day), "Incomplete signature", "key")
    headers = {name: call.headers[name] for name in names}
    request = AWSRequest(call.method, origin + call.target, headers, call.raw)
    request.context["timestamp"] = timestamp
    signer = SigV4Auth(credentials, "bedrock", region)
    text = signer.string_to_sign(request, signer.canonical_request(request))
    is_same = signature == signer.signature(text, request)
    require(is_same, "The request signature we calculated does not match", "key")


@functools.cache
def shape(name):
    return botocore.session.get_session().get_service_model("bedrock-runtime").shape_for(name)


def validate(value, name):
    """Gives the value with its blobs decoded."""
    report = ParamValidator().validate(value, shape(name))
    require(not report.has_errors(), report.generate_report())
    return check_values(value, shape(name), name)


def check_values(value, form, place):
    """botocore leaves enums, patterns and upper bounds to the service."""
    facts = form.metadata
    if form.type_name == "structure" and not form.is_document_type:
        return {key: check_values(value[key], form.members[key], key) for key in value}
    if form.type_name == "list":
        return [check_values(item, form.member, place) for item in value]
    if form.type_name == "blob":
        return files.from_base64(value)
    if form.type_name == "string":
        is_valid = value in facts.get("enum", [value]) and len(value) <= facts.get("max", 2**31)
        is_valid &= bool(re.fullmatch(facts.get("pattern", "(?s).*"), value))
        require(is_valid, f"Value at '{place}' failed to satisfy constraint")
    return value


def frame(name, payload, message_type="event"):
    fields = {
        f":{message_type}-type": name,
        ":content-type": "application/json",
        ":message-type": message_type,
    }
    headers = b"".join(
        bytes([len(key)]) + key.encode() + struct.pack(">BH", 7, len(value)) + value.encode()
        for key, value in fields.items()
    )
    body = encode(payload)
    prelude = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
    message = prelude + struct.pack(">I", zlib.crc32(prelude)) + headers + body
    return message + struct.pack(">I", zlib.crc32(message))
