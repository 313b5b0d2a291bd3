"""Chat requests written by hand, so that they can be made wrong in ways that no SDK allows."""

import http.client
import json
from urllib.parse import quote, urlsplit

from fakes.files import to_base64

OBJECT = {"type": "object"}


def post(fake, path, body, key=None):
    """Gives the status, and the reply's text."""
    key, address = key or fake.key, urlsplit(fake.url)
    headers = {"authorization": f"Bearer {key}", "x-goog-api-key": key}
    headers |= {"content-type": "application/json", "anthropic-version": "2026-10-21"}
    connection = http.client.HTTPConnection(address.netloc)
    connection.request("POST", address.path + path, json.dumps(body), headers)
    response = connection.getresponse()
    outcome = response.status, response.read().decode()
    connection.close()
    return outcome


class Anthropic:
    def request(self, model, turns, schema=None):
        messages = [{"role": role, "content": parts} for role, parts in turns]
        body = {"model": model, "max_tokens": 9, "messages": messages}
        if schema:
            body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        return "/v1/messages", body

    def text(self, text):
        return {"type": "text", "text": text}

    def file(self, mime, data):
        source = {"type": "base64", "media_type": mime, "data": to_base64(data)}
        return {"type": "document" if "pdf" in mime else "image", "source": source}

    def call(self, call_id):
        return {"type": "tool_use", "id": call_id, "name": "f", "input": {}}

    def result(self, call_id):
        return {"type": "tool_result", "tool_use_id": call_id, "content": "ok"}


class OpenAi:
    def request(self, model, turns, schema=None):
        items = []
        for role, parts in turns:
            items += parts if "call_id" in parts[0] else [{"role": role, "content": parts}]
        body = {"model": model, "input": items}
        if schema:
            wanted = {"type": "json_schema", "name": "n", "strict": True, "schema": schema}
            body["text"] = {"format": wanted}
        return "/responses", body

    def text(self, text):
        return {"type": "input_text", "text": text}

    def file(self, mime, data):
        url = f"data:{mime};base64,{to_base64(data)}"
        if "pdf" in mime:
            return {"type": "input_file", "filename": "a.pdf", "file_data": url}
        return {"type": "input_image", "detail": "high", "image_url": url}

    def call(self, call_id):
        return {"type": "function_call", "call_id": call_id, "name": "f", "arguments": "{}"}

    def result(self, call_id):
        return {"type": "function_call_output", "call_id": call_id, "output": "ok"}


class Compatible:
    def request(self, model, turns, schema=None):
        messages = []
        for role, parts in turns:
            messages += parts if "role" in parts[0] else [{"role": role, "content": parts}]
        body = {"model": model, "messages": messages}
        if schema:
            wanted = {"name": "n", "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": wanted}
        return "/chat/completions", body

    text = Anthropic.text

    def file(self, mime, data):
        return {"type": "image_url", "image_url": {"url": f"data:{mime};base64,{to_base64(data)}"}}

    def call(self, call_id):
        call = {"id": call_id, "type": "function", "function": {"name": "f", "arguments": "{}"}}
        return {"role": "assistant", "tool_calls": [call]}

    def result(self, call_id):
        return {"role": "tool", "tool_call_id": call_id, "content": "ok"}


class Gemini:
    def request(self, model, turns, schema=None):
        roles = {"assistant": "model"}
        body = {"contents": [{"role": roles.get(r, r), "parts": parts} for r, parts in turns]}
        if schema:
            config = {"responseMimeType": "application/json", "responseJsonSchema": schema}
            body["generationConfig"] = config
        return f"/v1beta/models/{model}:generateContent", body

    def text(self, text):
        return {"text": text}

    def file(self, mime, data):
        return {"inlineData": {"mimeType": mime, "data": to_base64(data)}}

    def call(self, call_id):
        call = {"id": call_id, "name": "f", "args": {}}
        return {"functionCall": call, "thoughtSignature": "skip_thought_signature_validator"}

    def result(self, call_id):
        return {"functionResponse": {"id": call_id, "name": "f", "response": {}}}


class Ollama:
    def request(self, model, turns, schema=None):
        messages = [{"role": role, **part} for role, parts in turns for part in parts]
        body = {"model": model, "messages": messages, "truncate": False}
        return "/api/chat", body | ({"format": schema} if schema else {})

    def text(self, text):
        return {"content": text}

    def file(self, _, data):
        return {"images": [to_base64(data)]}

    def call(self, call_id):
        return {"tool_calls": [{"id": call_id, "function": {"name": "f", "arguments": {}}}]}

    result = Compatible.result


class Bedrock:
    documents = 0

    def request(self, model, turns, schema=None):
        body = {"messages": [{"role": role, "content": parts} for role, parts in turns]}
        body["toolConfig"] = {
            "tools": [{"toolSpec": {"name": "f", "inputSchema": {"json": OBJECT}}}]
        }
        if schema:
            structure = {"jsonSchema": {"schema": json.dumps(schema)}}
            body["outputConfig"] = {"textFormat": {"type": "json_schema", "structure": structure}}
        return f"/model/{quote(model)}/converse", body

    text = Gemini.text

    def file(self, mime, data):
        file = {"format": mime.split("/")[1], "source": {"bytes": to_base64(data)}}
        self.documents += 1
        named = file | {"name": f"file {self.documents}"}
        return {"document": named} if "pdf" in mime else {"image": file}

    def call(self, call_id):
        return {"toolUse": {"toolUseId": call_id, "name": "f", "input": {}}}

    def result(self, call_id):
        return {"toolResult": {"toolUseId": call_id, "content": [{"text": "ok"}]}}
