// Numbers and vectors as the page writes them.

/** @param {number} number */
export function signed(number) {
  return String(number).replace("-", "−");
}

/** @param {number} number */
export function grouped(number) {
  return number.toLocaleString("en-US");
}

/**
 * Such as "1 step" or "1,200 steps".
 * @param {number} number @param {string} noun
 */
export function counted(number, noun) {
  return `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number[]} entries */
export function vectorText(entries) {
  return `(${entries.map(signed).join(",")})`;
}

/**
 * A value that is not finite is already a word.
 * @param {number | string} value @param {number} digits
 */
export function valueText(value, digits) {
  if (typeof value === "string") return value;
  if (Object.is(value, -0)) return "−0";
  if (Number.isInteger(value) && Math.abs(value) < 10 ** (digits + 2)) return signed(value);
  const rounded = Number(value.toPrecision(digits));
  const isPlain = Math.abs(rounded) >= 1e-3 && Math.abs(rounded) < 10 ** digits;
  return isPlain ? signed(rounded) : rounded.toExponential().replace("+", "").replace(/^-/, "−");
}

/** @param {string} name @param {number} length */
export function shortened(name, length) {
  return name.length > length ? `${name.slice(0, length - 1)}…` : name;
}
