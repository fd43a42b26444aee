import { STATUS_CODES } from 'node:http';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import type { Status } from '@muster/kubernetes-api/meta/v1';
import { ApiError, TransportError } from '../errors.ts';
import type { Head } from './response-parser.ts';

const LONGEST_QUOTE = 200;

export function garbled(what: string, problem: string): TransportError {
  return new TransportError('EBADMSG', true, `${what}: the server's answer ${problem}`);
}

export function unzipText(what: string, body: Buffer): Promise<string> {
  return promisify(gunzip)(body).then(String, () => Promise.reject(garbled(what, 'cannot be decoded')));
}

export function parseObject(what: string, text: string): object {
  const value = tryParse(text);
  if (typeof value === 'object' && value !== null) return value;
  throw garbled(what, 'is not a JSON object');
}

/** The body is a Status if it came from the API server, and anything at all if from something in between. */
export function refusal(what: string, { status: code, headers }: Head, text: string): ApiError {
  const body = tryParse(text) as Status | null | undefined;
  const status = body?.kind === 'Status' ? body : { message: text.trim().slice(0, LONGEST_QUOTE) };
  return statusError(what, { ...status, code }, retryAfterMs(headers['retry-after']));
}

export function statusError(what: string, status: Status, retryAfter?: number): ApiError {
  const { code = 500, reason = '', message = '', details } = status;
  const verdict = `${code} ${reason || (STATUS_CODES[code] ?? '')}`.trim();
  const said = String(message).replace(/\s+/g, ' ').trim();
  const hinted = details?.retryAfterSeconds ? details.retryAfterSeconds * 1000 : undefined;
  return new ApiError(
    code,
    reason,
    `${what}: ${said ? `${said} (${verdict})` : verdict}`,
    retryAfter ?? hinted,
  );
}

/** The texts of `Warning: 299 - "text"` headers, which come joined with commas. */
export function warningsIn(header: string | undefined): string[] {
  if (!header) return [];
  return [...header.matchAll(/299 \S+ "((?:[^"\\]|\\.)*)"/g)].map(([, text = '']) =>
    Buffer.from(text.replace(/\\(.)/g, '$1'), 'latin1').toString(),
  );
}

function retryAfterMs(header: string | undefined): number | undefined {
  if (!header) return undefined;
  const ms = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(ms) ? undefined : Math.max(0, ms);
}

function tryParse(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
