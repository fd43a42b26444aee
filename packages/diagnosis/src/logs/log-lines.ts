import { splitTimestamp } from '@muster/kube-client';
import { plainLine } from '@muster/log-errors';
import type { LogLine } from '../evidence.ts';

const MAX_TEXT_LENGTH = 200;

/** The lines of a log that was read with timestamps. A line without one is the kubelet's own, and is left out. */
export function parseLogLines(log: string): LogLine[] {
  return log.split('\n').flatMap((line) => {
    const { stamp, text: raw } = splitTimestamp(line);
    if (stamp === '') return [];
    const text = plainLine(raw).trim();
    return {
      at: new Date(stamp).toISOString(),
      text: text.length > MAX_TEXT_LENGTH ? `${text.slice(0, MAX_TEXT_LENGTH)}...` : text,
      // A carriage return at the very end is only a Windows or terminal line ending.
      isRedrawn: raw.trimEnd().includes('\r'),
    };
  });
}
