/** A Kubernetes quantity, exactly. Billionths are the finest unit that Kubernetes keeps. */
export interface Quantity {
  readonly nanos: bigint;
  /** Whether it was written in powers of 1024. */
  readonly isBinary: boolean;
}

const DECIMAL = ['n', 'u', 'm', '', 'k', 'M', 'G', 'T', 'P', 'E'];
const BINARY = ['', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];
const NANOS = 10n ** 9n;
// The number of digits is limited, because the text may be untrusted and BigInt arithmetic slows with each digit.
const FORM = /^([+-]?)(?=\.?\d)(\d{0,40})(?:\.(\d{0,40}))?(?:[eE]([+-]?\d{1,2})|([KMGTPE]i)|([numkMGTPE]?))$/;

/** Takes a string such as `500m` or `1Gi`, or a number. Gives undefined for anything else. */
export function parseQuantity(value: unknown): Quantity | undefined {
  const parts = typeof value === 'string' || typeof value === 'number' ? FORM.exec(String(value)) : null;
  if (!parts) return undefined;
  const [, sign, whole = '', fraction = '', exponent, binary, decimal = ''] = parts;

  const digits = BigInt(whole + fraction) * 1024n ** BigInt(BINARY.indexOf(binary ?? ''));
  const power = (exponent ? Number(exponent) + 9 : DECIMAL.indexOf(decimal) * 3) - fraction.length;
  const scale = 10n ** BigInt(Math.abs(power));
  // Kubernetes rounds away from zero, so a tiny amount never becomes zero.
  const nanos = power >= 0 ? digits * scale : (digits + scale - 1n) / scale;
  return { nanos: sign === '-' ? -nanos : nanos, isBinary: binary !== undefined };
}

/** With the largest suffix that leaves a whole number, as Kubernetes writes it. */
export function formatQuantity({ nanos, isBinary }: Quantity): string {
  const [suffixes, base, start] =
    isBinary && nanos % NANOS === 0n ? [BINARY, 1024n, nanos / NANOS] : [DECIMAL, 1000n, nanos];
  let [amount, step] = [start, 0];
  for (; amount % base === 0n && step < suffixes.length - 1; step += 1) amount /= base;
  return amount === 0n ? '0' : `${amount}${suffixes[step]}`;
}
