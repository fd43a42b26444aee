import { Buffer } from 'node:buffer';
import { randomBytes } from 'node:crypto';

const MAX_MESSAGE_BYTES = 1024;
const MAX_NAME = 253;
const ELLIPSIS = '...';

/** A unique DNS subdomain, whatever the subject is called: RBAC objects, for one, allow colons and capitals. */
export function eventName(subjectName: string): string {
  const suffix = `.${randomBytes(8).toString('hex')}`;
  const labels = subjectName
    .toLowerCase()
    .replace(/[^a-z0-9.]/g, '-')
    .slice(0, MAX_NAME - suffix.length)
    .split('.')
    .map((label) => label.replace(/^-+|-+$/g, ''))
    .filter((label) => label !== '');
  return (labels.join('.') || 'event') + suffix;
}

/** The message within 1 kB, cut between characters, and ending in how many others it stands for. */
export function eventMessage(message: string, others = 0): string {
  const tail = others > 0 ? ` (and ${others} more)` : '';
  const room = MAX_MESSAGE_BYTES - tail.length;
  if (Buffer.byteLength(message) <= room) return message + tail;
  const kept = Buffer.alloc(room - ELLIPSIS.length);
  return kept.toString('utf8', 0, kept.write(message)) + ELLIPSIS + tail;
}
