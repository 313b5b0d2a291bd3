// Extracted values as text, and as a spreadsheet's file.

/** @param {unknown} value */
export function cellText(value) {
  return typeof value === "string" ? value : value == null ? "" : JSON.stringify(value);
}

/** Text that a spreadsheet would run gets an apostrophe before it. A negative number is no formula. @param {unknown} value */
function field(value) {
  if (typeof value === "number") return String(value);
  const text = cellText(value);
  return `"${/^(\s*[=+\-@＝＋－＠]|[\t\r\n])/.test(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

/** The byte order mark makes Excel read it as UTF-8. @param {unknown[][]} rows */
export function csv(rows) {
  return `\ufeff${rows.map((row) => `${row.map(field).join(",")}\r\n`).join("")}`;
}
