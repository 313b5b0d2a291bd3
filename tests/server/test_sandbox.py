"""FFmpeg and the decoders reach only their own files. The probe is a script in FFmpeg's place."""

import shutil
import socket
import sys

import pytest

import samples

PROBE = """#!/bin/bash
[ "$1" = -version ] && exit 0
try() {{ (eval "$2") 2>/dev/null && echo -n "$1=yes " || echo -n "$1=no "; }}
input=$(printf '%s\\n' "$@" | grep ^file: | head -1)
{{
  try input 'read -n1 < "${{input#file:}}"'
  try change 'echo >> "${{input#file:}}"'
  try other 'read -n1 < {secret}'
  try create 'echo > {secret}.new'
  try socket 'echo > /dev/tcp/127.0.0.1/{port}'
  try variable '[ -n "$SOME_API_KEY" ]'
}} >&2
exit 1
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the sandbox")


def install(damda, script):
    folder = damda.folder / "bin"
    folder.mkdir()
    for name in ("ffmpeg", "ffprobe"):
        samples.save(folder, name, script(name).encode()).chmod(0o700)
    damda.environment["PATH"] = f"{folder}:{damda.environment['PATH']}"


def fit(damda, status):
    video = samples.save(
        damda.folder, "clip.mp4", samples.ffmpeg("mp4", "-f", "lavfi", "-i", "testsrc=d=1")
    )
    return damda.run("media", "fit", video, "--for", "ollama", "--out", "out", status=status)


def sandbox_check(damda):
    damda.configure(multimodal={"ocr": {"enabled": False}})
    [check] = [
        row for row in damda.lines("doctor", "multimodal", "--json") if row["check"] == "Sandbox"
    ]
    return f"{check['state']}: {check['detail']}"


def test_ffmpeg_reaches_its_input_and_nothing_else(damda):
    assert sandbox_check(damda).startswith("ok")
    secret = samples.save(damda.folder, "secret", b"QX7")
    damda.environment["SOME_API_KEY"] = "QX7"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        install(damda, lambda _: PROBE.format(secret=secret, port=listener.getsockname()[1]))
        assert (
            "input=yes change=no other=no create=no socket=no variable=no" in fit(damda, 1).stderr
        )


def test_a_launcher_that_cannot_start_in_the_sandbox_works_and_is_named(damda):
    setting = samples.save(damda.folder, "launcher.conf", b"true\n")
    install(
        damda, lambda name: f'#!/bin/bash\n. {setting} || exit 1\nexec {shutil.which(name)} "$@"'
    )
    fit(damda, 0)
    assert sandbox_check(damda).startswith("unavailable: this FFmpeg does not start in one")
