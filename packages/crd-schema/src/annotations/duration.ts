const UNIT_MS: Readonly<Record<string, number>> = {
  ns: 1e-6,
  us: 1e-3,
  '\u00b5s': 1e-3,
  '\u03bcs': 1e-3,
  ms: 1,
  s: 1000,
  m: 60_000,
  h: 3_600_000,
};

/** Milliseconds in a duration as Go writes it (`90s`, `1h30m`, `-1.5h`), or undefined if it is not one. */
export function parseDuration(text: string): number | undefined {
  const unsigned = text.replace(/^[+-]/, '');
  if (unsigned === '0') return 0;
  let ms = 0;
  let read = 0;
  for (const [term, amount, unit = ''] of unsigned.matchAll(/(\d+(?:\.\d*)?|\.\d+)([^\d.]+)/gy)) {
    ms += Number(amount) * (UNIT_MS[unit] ?? NaN);
    read += term.length;
  }
  if (read === 0 || read < unsigned.length || !Number.isFinite(ms)) return undefined;
  return text.startsWith('-') ? -ms : ms;
}
