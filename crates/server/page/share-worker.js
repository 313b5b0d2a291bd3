// A service worker that receives what another app shares. It caches nothing, and sends nothing on.

import { transact } from "./database.js";

/** @param {Request} request */
async function receive(request) {
  const form = await request.formData();
  const text = [form.get("text"), form.get("url")].filter(Boolean).join("\n");
  const files = form.getAll("file").filter((file) => file instanceof File && file.size);
  await transact("shared", (records) => records.add({ text, files }));
  return Response.redirect(new URL("../", request.url).href, 303);
}

addEventListener("fetch", (/** @type {any} */ event) => {
  const { method, url } = event.request;
  if (method === "POST" && new URL(url).pathname.endsWith("/share"))
    event.respondWith(receive(event.request));
});
