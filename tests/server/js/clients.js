// The same four jobs in each JavaScript client. `clients/test_clients.py` names one, and reads the outcomes.

import { readFileSync } from "node:fs";
import { openai } from "@ai-sdk/openai";
import { Output, generateText, stepCountIs, streamText, tool } from "ai";
import OpenAI from "openai";
import { zodResponsesFunction, zodTextFormat } from "openai/helpers/zod";
import { z } from "zod";

const Trip = z.object({ city: z.string(), days: z.number().int() });
const City = z.object({ city: z.string() });
const weather = ({ city }) => `Sunny in ${city}`;
const png = readFileSync(0);

async function openaiSdk() {
  const { responses } = new OpenAI();
  const model = "default";
  const pieces = [];
  const events = responses.stream({ model, input: "Hi" });
  await events.on("response.output_text.delta", ({ delta }) => pieces.push(delta)).finalResponse();

  const tools = [zodResponsesFunction({ name: "weather", parameters: City })];
  const first = await responses.parse({ model, tools, input: "Weather?" });
  const { call_id, parsed_arguments } = first.output.at(-1);
  const input = [{ type: "function_call_output", call_id, output: weather(parsed_arguments) }];
  const last = await responses.create({ model, tools, input, previous_response_id: first.id });

  const text = { format: zodTextFormat(Trip, "trip") };
  const value = await responses.parse({ model, text, input: "Plan" });
  const image_url = `data:image/png;base64,${png.toString("base64")}`;
  const content = [{ type: "input_image", image_url }];
  const seen = await responses.create({ model, input: [{ role: "user", content }] });
  return [pieces, last.output_text, value.output_parsed, seen.output_text];
}

async function vercel() {
  const model = openai("default");
  const pieces = [];
  for await (const piece of streamText({ model, prompt: "Hi" }).textStream) {
    pieces.push(piece);
  }
  const tools = { weather: tool({ inputSchema: City, execute: weather }) };
  const last = await generateText({ model, tools, prompt: "Weather?", stopWhen: stepCountIs(3) });
  const value = await generateText({ model, prompt: "Plan", output: Output.object({ schema: Trip }) });
  const content = [{ type: "file", data: png, mediaType: "image/png" }];
  const seen = await generateText({ model, messages: [{ role: "user", content }] });
  return [pieces, last.text, value.output, seen.text];
}

console.log(JSON.stringify(await { openaiSdk, vercel }[process.argv[2]]()));
