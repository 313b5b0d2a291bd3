// Schemas to start an extraction from.

/** Every field may be null, so that a model need not invent one. @param {Record<string, [string, string]>} fields */
function schema(fields) {
  const properties = Object.entries(fields).map(([name, [type, description]]) => [
    name,
    { type: [type, "null"], description },
  ]);
  const whole = {
    type: "object",
    properties: Object.fromEntries(properties),
    required: Object.keys(fields),
    additionalProperties: false,
  };
  // Lists of names read better on one line.
  return JSON.stringify(whole, null, 2).replace(/\[[^\]]*\]/g, (list) =>
    list.replace(/\s+/g, "").replaceAll(",", ", "),
  );
}

export const SCHEMAS = {
  receipt: schema({
    store: ["string", "the name of the store"],
    date: ["string", "the date of the purchase, as YYYY-MM-DD"],
    total: ["number", "the total amount paid"],
    currency: ["string", "the ISO 4217 code"],
  }),
  invoice: schema({
    issuer: ["string", "who sent the invoice"],
    number: ["string", "the invoice number"],
    due: ["string", "the due date, as YYYY-MM-DD"],
    tax: ["number", "the tax amount"],
    total: ["number", "the total amount due"],
    currency: ["string", "the ISO 4217 code"],
  }),
  card: schema({
    name: ["string", "the person's full name"],
    company: ["string", "the organization"],
    title: ["string", "the job title"],
    phone: ["string", "the phone number"],
    email: ["string", "the email address"],
  }),
};
