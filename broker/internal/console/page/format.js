// Writes figures for people. A negative one is not known.

const unknown = '–';
const whole = new Intl.NumberFormat('en');
const short = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });

/** @type {(n: number) => string} */
export const count = (n) => (n < 0 ? unknown : whole.format(n));

/** @type {(n: number) => string} */
export const compact = (n) => (n < 0 ? unknown : short.format(n));

/** @type {(n: number, noun: string) => string} */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;

/** @type {(n: number) => string} */
export function bytes(n) {
  if (n < 0) return unknown;
  const power = Math.min(Math.floor(Math.log2(n || 1) / 10), 5);
  const scaled = n / 1024 ** power;
  return `${scaled.toFixed(power > 0 && scaled < 100 ? 1 : 0)} ${['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'][power]}`;
}

export const zone = new Intl.DateTimeFormat().resolvedOptions().timeZone;

/** @type {(unixMillis: number) => string} In the browser's zone. */
export function moment(unixMillis) {
  const local = new Date(unixMillis - new Date(unixMillis).getTimezoneOffset() * 60_000);
  return unixMillis < 0 || Number.isNaN(local.getTime()) ? unknown : local.toISOString().replace('T', ' ').replace('Z', '');
}

/** @type {(unixMillis: number) => string} */
export const clock = (unixMillis) => moment(unixMillis).slice(11, 19);

/** @type {(time: string | number) => string} */
export const zoned = (time) => `${moment(new Date(time).getTime()).slice(0, 19)} ${zone}`;

/**
 * Indents JSON by its punctuation alone: parsing it would round large numbers.
 * @param {string} text
 * @returns {string}
 */
export function indented(text) {
  try {
    JSON.parse(text);
  } catch {
    return text;
  }
  let depth = 0;
  const newLine = () => `\n${'  '.repeat(Math.min(depth, 20))}`;
  return text.replace(/"(?:[^"\\]|\\.)*"|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g, (token) => {
    if (token === '{' || token === '[') depth++;
    if (token === '}' || token === ']') depth--;
    if (token === '{' || token === '[' || token === ',') return token + newLine();
    if (token === '}' || token === ']') return newLine() + token;
    return token === ':' ? ': ' : token.trim();
  });
}
