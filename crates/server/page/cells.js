// A row's value as the cells of a table, each with its evidence and any correction.

/** @param {unknown} value @returns {value is Record<string, unknown>} */
export function isObject(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** As a JSON Pointer. @param {string[]} path */
function pointerTo(path) {
  return path.map((name) => `/${name.replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
}

/** An object's fields become columns such as `address.city`; a list stays whole. @param {Row} row @returns {Cell[]} */
export function cellsOf({ value: whole, evidence = [], corrections }) {
  /** @param {unknown} read @param {string[]} path @returns {Cell[]} */
  function walk(read, path) {
    if (isObject(read))
      return Object.entries(read).flatMap(([name, inner]) => walk(inner, [...path, name]));
    const pointer = pointerTo(path);
    const own = evidence.filter(
      (entry) => entry.path === pointer || entry.path.startsWith(`${pointer}/`),
    );
    const isEmpty = read === null || read === "" || (Array.isArray(read) && !read.length);
    const isFound = own.length > 0 && own.every(({ found }) => found);
    const isCorrected = Object.hasOwn(corrections, pointer);
    const state = isCorrected ? "corrected" : isEmpty ? "empty" : isFound ? "found" : "unfounded";
    const value = isCorrected ? corrections[pointer] : read;
    return [
      { column: path.join(".") || "value", path, pointer, read, value, evidence: own, state },
    ];
  }
  return whole === undefined ? [] : walk(whole, []);
}

/** @param {Row} row */
export function correctedValue({ value: whole, corrections }) {
  /** @param {unknown} read @param {string[]} path @returns {unknown} */
  function walk(read, path) {
    if (!isObject(read))
      return Object.hasOwn(corrections, pointerTo(path)) ? corrections[pointerTo(path)] : read;
    return Object.fromEntries(
      Object.entries(read).map(([name, inner]) => [name, walk(inner, [...path, name])]),
    );
  }
  return walk(whole, []);
}
