import { plainLine } from '@muster/log-errors';
import type { LogLine } from '../evidence.ts';

const MAX_TEXT_LENGTH = 200;
const TIMESTAMP = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:\d\d)(?: |$)/;

/** The lines of a log that was read with timestamps. A line without one is the kubelet's own, and is left out. */
export function parseLogLines(log: string): LogLine[] {
  return log.split('\n').flatMap((line) => {
    const stamp = TIMESTAMP.exec(line)?.[0] ?? '';
    const time = Date.parse(stamp.trim());
    if (Number.isNaN(time)) return [];
    const raw = line.slice(stamp.length);
    const text = plainLine(raw).trim();
    return {
      at: new Date(time).toISOString(),
      text: text.length > MAX_TEXT_LENGTH ? `${text.slice(0, MAX_TEXT_LENGTH)}...` : text,
      // A carriage return at the very end is only a Windows or terminal line ending.
      isRedrawn: raw.trimEnd().includes('\r'),
    };
  });
}
