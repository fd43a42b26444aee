const UNIT_NS: Readonly<Record<string, number>> = {
  ns: 1,
  us: 1e3,
  '\u00b5s': 1e3,
  '\u03bcs': 1e3,
  ms: 1e6,
  s: 1e9,
  m: 60e9,
  h: 3600e9,
};

/** Go's limit, about 292 years. It also keeps every deadline within the range of a Date. */
const LONGEST_NS = 2 ** 63;

/** Milliseconds in a duration as Go writes it (`90s`, `1h30m`, `-1.5h`), or undefined if it is not one. */
export function parseDuration(text: string): number | undefined {
  const unsigned = text.replace(/^[+-]/, '');
  if (unsigned === '0') return 0;
  let ns = 0;
  let read = 0;
  for (const [term, whole, digits = '', unit = ''] of unsigned.matchAll(
    /(?=\.?\d)(\d*)(?:\.(\d*))?([^\d.]+)/gy,
  )) {
    // The whole part and the fraction are scaled separately, because in floating point 1.1 * 1000 is not 1100.
    const [size, fraction] = [UNIT_NS[unit] ?? NaN, digits.slice(0, 18)];
    ns += Number(whole) * size + Math.trunc(Number(fraction) * (size / 10 ** fraction.length));
    read += term.length;
  }
  if (read === 0 || read < unsigned.length || !(ns <= LONGEST_NS)) return undefined;
  return (text.startsWith('-') ? 0 - ns : ns) / 1e6;
}
