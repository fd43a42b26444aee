export interface StampedLine {
  /** In RFC 3339, as the kubelet wrote it. It is empty for a line that has none, such as an error of the kubelet's own. */
  readonly stamp: string;
  readonly text: string;
}

const STAMP = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:\d\d))(?: |$)/;

/** Divides a line of a log that was read with `timestamps`. */
export function splitTimestamp(line: string): StampedLine {
  const [prefix = '', stamp = ''] = STAMP.exec(line) ?? [];
  return Number.isNaN(Date.parse(stamp))
    ? { stamp: '', text: line }
    : { stamp, text: line.slice(prefix.length) };
}
