"""The same four jobs in each Python client, with its defaults and only a base URL and a key."""

import asyncio
import base64

import agents
import anthropic
import openai
import pydantic
import pydantic_ai
from langchain_anthropic import ChatAnthropic
from langchain_core.messages import HumanMessage
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI

from server.running import data_url

MODEL = "default"
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}


class Trip(pydantic.BaseModel):
    city: str
    days: int


def weather(city: str) -> str:
    """Today's weather in a city."""
    return f"Sunny in {city}"


class OpenAiSdk:
    def stream(self):
        with openai.OpenAI().responses.stream(model=MODEL, input="Hi") as events:
            pieces = [event.delta for event in events if event.type == "response.output_text.delta"]
            assert events.get_final_response().output_text == "".join(pieces)
        return pieces

    def tools(self):
        create = openai.OpenAI().responses.create
        tools = [{"type": "function", "name": "weather", "parameters": CITY, "strict": False}]
        first = create(model=MODEL, input="Weather?", tools=tools)
        call = first.output[-1]
        output = weather(pydantic.TypeAdapter(dict).validate_json(call.arguments)["city"])
        result = {"type": "function_call_output", "call_id": call.call_id, "output": output}
        return create(
            model=MODEL, input=[result], tools=tools, previous_response_id=first.id
        ).output_text

    def value(self):
        return (
            openai.OpenAI()
            .responses.parse(model=MODEL, input="Plan", text_format=Trip)
            .output_parsed
        )

    def photo(self, png):
        return openai.OpenAI().responses.create(model=MODEL, input=showing(png)).output_text


def showing(png):
    return [
        {
            "role": "user",
            "content": [{"type": "input_image", "image_url": data_url(png, "image/png")}],
        }
    ]


class AnthropicSdk:
    @staticmethod
    def asking(content):
        return {
            "model": MODEL,
            "max_tokens": 500,
            "messages": [{"role": "user", "content": content}],
        }

    def stream(self):
        with anthropic.Anthropic().messages.stream(**self.asking("Hi")) as events:
            pieces = list(events.text_stream)
            assert events.get_final_message().usage.input_tokens == 120
        return pieces

    def tools(self):
        runner = anthropic.Anthropic().beta.messages.tool_runner
        return (
            runner(tools=[anthropic.beta_tool(weather)], **self.asking("Weather?"))
            .until_done()
            .content[0]
            .text
        )

    def value(self):
        return (
            anthropic.Anthropic()
            .messages.parse(output_format=Trip, **self.asking("Plan"))
            .parsed_output
        )

    def photo(self, png):
        source = {
            "type": "base64",
            "media_type": "image/png",
            "data": base64.b64encode(png).decode(),
        }
        return (
            anthropic.Anthropic()
            .messages.create(**self.asking([{"type": "image", "source": source}]))
            .content[0]
            .text
        )


class AgentsSdk:
    @staticmethod
    def run(question, **options):
        async def streaming():
            # Traces would go to OpenAI itself, whatever the base URL is.
            provider = agents.OpenAIProvider(openai_client=openai.AsyncOpenAI())
            config = agents.RunConfig(model_provider=provider, tracing_disabled=True)
            agent = agents.Agent(name="Guide", model=MODEL, **options)
            result = agents.Runner.run_streamed(agent, question, run_config=config)
            raw = [
                it.data async for it in result.stream_events() if it.type == "raw_response_event"
            ]
            return [
                it.delta for it in raw if it.type == "response.output_text.delta"
            ], result.final_output

        return asyncio.run(streaming())

    def stream(self):
        return self.run("Hi")[0]

    def tools(self):
        return self.run("Weather?", tools=[agents.function_tool(weather)])[1]

    def value(self):
        return self.run("Plan", output_type=Trip)[1]

    def photo(self, png):
        return self.run(showing(png))[1]


class PydanticAi:
    @staticmethod
    def run(question, **options):
        return asyncio.run(pydantic_ai.Agent(f"openai:{MODEL}", **options).run(question)).output

    def stream(self):
        async def streaming():
            async with pydantic_ai.Agent(f"openai:{MODEL}").run_stream("Hi") as result:
                return [piece async for piece in result.stream_text(delta=True, debounce_by=None)]

        return asyncio.run(streaming())

    def tools(self):
        return self.run("Weather?", tools=[weather])

    def value(self):
        return self.run("Plan", output_type=Trip)

    def photo(self, png):
        return self.run([pydantic_ai.BinaryContent(png, media_type="image/png")])


class LangChainOpenAi:
    make = ChatOpenAI

    def stream(self):
        return [chunk.text for chunk in self.make(model=MODEL).stream("Hi") if chunk.text]

    def tools(self):
        model, messages = self.make(model=MODEL).bind_tools([weather]), [HumanMessage("Weather?")]
        reply = model.invoke(messages)
        return model.invoke([*messages, reply, *map(tool(weather).invoke, reply.tool_calls)]).text

    def value(self):
        return self.make(model=MODEL).with_structured_output(Trip).invoke("Plan")

    def photo(self, png):
        block = {
            "type": "image",
            "base64": base64.b64encode(png).decode(),
            "mime_type": "image/png",
        }
        return self.make(model=MODEL).invoke([HumanMessage([block])]).text


class LangChainAnthropic(LangChainOpenAi):
    make = ChatAnthropic


CLIENTS = [OpenAiSdk, AnthropicSdk, AgentsSdk, PydanticAi, LangChainOpenAi, LangChainAnthropic]
