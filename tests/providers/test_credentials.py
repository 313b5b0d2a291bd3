"""Where keys come from. The Bedrock fake checks each signature with botocore."""

import json
from urllib.parse import unquote

import pytest
from botocore.credentials import Credentials

import samples
from fakes import Anthropic, Bedrock, Gemini, Ollama, OpenAi
from fakes.fake import Model


@pytest.mark.parametrize(
    ("vendor", "key", "address"),
    [
        (Anthropic, "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
        (OpenAi, "OPENAI_API_KEY", "OPENAI_BASE_URL"),
        (Gemini, "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
        (Ollama, "OLLAMA_API_KEY", "OLLAMA_HOST"),
        (Bedrock, "AWS_BEARER_TOKEN_BEDROCK", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"),
    ],
)
def test_the_vendors_variables_are_enough(damda, start, vendor, key, address):
    fake = start(vendor)
    damda.environment |= {key: f"{fake.key}\n", address: fake.url}
    assert damda.ask("-m", f"{fake.name}/{fake.seeing}", "Hello")["text"] == "Fine."


def test_a_vendors_key_goes_to_no_other_server(damda, start):
    fake = start(OpenAi)
    damda.environment["OPENAI_API_KEY"] = fake.key
    damda.configure(providers={"proxy": {"kind": "openai", "base_url": fake.url}})
    damda.run("ask", "-m", f"proxy/{fake.seeing}", "Hello", status=1)
    assert fake.take_refusals() and "authorization" not in fake.calls[0].headers


@pytest.fixture
def bedrock(damda, start):
    fake = start(Bedrock)
    damda.use(fake)
    damda.configure(providers={"bedrock": {"api_key": None}})
    return fake


def aws_file(damda, name, text):
    (damda.folder / ".aws").mkdir(exist_ok=True)
    (damda.folder / ".aws" / name).write_text(text)


def keys_in_environment(damda, keys):
    damda.environment["AWS_ACCESS_KEY_ID"] = keys.access_key
    damda.environment["AWS_SECRET_ACCESS_KEY"] = keys.secret_key


@pytest.mark.parametrize(
    "model",
    [Bedrock.blind, "arn:aws:bedrock:eu-west-1:123456789012:application-inference-profile/a1b2"],
)
def test_a_signature_covers_an_escaped_path_and_a_session_token(damda, bedrock, model):
    bedrock.credentials = Credentials("AKIDTEST", "test/secret+4f9a", "session/token==")
    bedrock.models[model] = Model()
    keys_in_environment(damda, bedrock.credentials)
    damda.environment["AWS_SESSION_TOKEN"] = bedrock.credentials.token
    assert damda.ask("-m", f"bedrock/{model}", "안녕")["text"] == "Fine."
    assert model in unquote(bedrock.calls[0].target)


def test_a_named_profile_gives_keys_and_region(damda, bedrock):
    keys = bedrock.credentials
    secret = f"aws_secret_access_key = {keys.secret_key}"
    aws_file(damda, "credentials", f"[work]\naws_access_key_id = {keys.access_key}\n{secret}\n")
    aws_file(damda, "config", f"[profile work]\nregion = {bedrock.region}\n")
    keys_in_environment(damda, Credentials("AKIDOTHER", "other"))
    damda.configure(providers={"bedrock": {"region": None, "profile": "work"}})
    assert damda.ask("Hello")["text"] == "Fine."


def test_a_credential_process_is_run(damda, bedrock):
    keys = bedrock.credentials
    given = {"Version": 1, "AccessKeyId": keys.access_key, "SecretAccessKey": keys.secret_key}
    path = samples.save(damda.folder, "keys.json", json.dumps(given).encode())
    aws_file(damda, "config", f"[default]\ncredential_process = cat {path}\n")
    assert damda.ask("Hello")["text"] == "Fine."


def test_missing_and_wrong_credentials_each_have_a_remedy(damda, bedrock):
    assert "AWS_ACCESS_KEY_ID" in damda.run("ask", "Hello", status=1).stderr
    keys_in_environment(damda, Credentials("AKIDTEST", "wrong-secret-77b1"))
    error = damda.run("ask", "Hello", status=1).stderr
    assert "credentials" in error and "77b1" not in error
    assert len(bedrock.take_refusals()) == 1
