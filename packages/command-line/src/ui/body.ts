import { createHash } from 'node:crypto';
import { printable } from '../terminal/text.ts';

/** A reply's bytes. Every tab is sent the same buffer, so a tab that reads slowly holds no copy of its own. */
export interface Body {
  readonly type: string;
  readonly bytes: Buffer;
  readonly etag: string;
}

export const sha256 = (content: string | Buffer): Buffer => createHash('sha256').update(content).digest();

export function bodyOf(type: string, text: string): Body {
  const bytes = Buffer.from(text);
  return { type: `${type}; charset=utf-8`, bytes, etag: `"${sha256(bytes).toString('base64url')}"` };
}

/** A browser shows a terminal's escape sequences as litter, and obeys the marks that reorder text, so both are removed. */
export function jsonBody(report: unknown): Body {
  const text = JSON.stringify(report, (_, value: unknown) =>
    typeof value === 'string' ? printable(value) : value,
  );
  return bodyOf('application/json', text);
}
