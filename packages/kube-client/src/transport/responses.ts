import { type IncomingMessage, STATUS_CODES } from 'node:http';
import { pipeline, type Readable } from 'node:stream';
import { promisify } from 'node:util';
import { createGunzip, gunzip } from 'node:zlib';
import type { Status } from '@muster/kubernetes-api/meta/v1';
import { ApiError, TransportError } from '../errors.ts';

const MAX_QUOTED_LENGTH = 200;

export function malformedResponse(what: string, problem: string): TransportError {
  return new TransportError('EBADMSG', true, `${what}: the API server's response ${problem}`);
}

/** Uses events, since `node:stream/consumers` creates an async iterator and a `Blob` for every response. */
export function readBody(response: IncomingMessage): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    response.on('data', (chunk: Buffer) => chunks.push(chunk));
    response.on('end', () => resolve(Buffer.concat(chunks))).on('error', reject);
  });
}

export async function decodeBody(what: string, { headers }: IncomingMessage, body: Buffer): Promise<string> {
  if (headers['content-encoding'] !== 'gzip') return body.toString();
  return promisify(gunzip)(body).then(String, () =>
    Promise.reject(malformedResponse(what, 'cannot be decoded')),
  );
}

/** Like `decodeBody`, for a body that is streamed. An error reaches the reader through the returned stream. */
export function decoded({ headers }: IncomingMessage, body: Readable): Readable {
  return headers['content-encoding'] === 'gzip' ? pipeline(body, createGunzip(), () => undefined) : body;
}

export function parseObject(what: string, text: string): object {
  const value = tryParse(text);
  if (typeof value === 'object' && value !== null) return value;
  throw malformedResponse(what, 'is not a JSON object');
}

/** The API server sends a Status as the body of an error. A proxy or a load balancer may send any text. */
export function responseError(
  what: string,
  { statusCode, headers }: IncomingMessage,
  text: string,
): ApiError {
  const body = tryParse(text) as Status | null | undefined;
  const status = body?.kind === 'Status' ? body : { message: text.trim().slice(0, MAX_QUOTED_LENGTH) };
  return statusError(what, { ...status, code: statusCode }, retryAfterMs(headers['retry-after']));
}

export function statusError(what: string, status: Status, retryAfter?: number): ApiError {
  const { code = 500, reason = '', message = '', details } = status;
  const summary = `${code} ${reason || (STATUS_CODES[code] ?? '')}`.trim();
  const oneLine = String(message).replace(/\s+/g, ' ').trim();
  const retryAfterInBody = details?.retryAfterSeconds ? details.retryAfterSeconds * 1000 : undefined;
  return new ApiError(
    code,
    reason,
    oneLine ? `${oneLine} (${summary})` : summary,
    retryAfter ?? retryAfterInBody,
    what,
  );
}

/** The texts of `Warning: 299 - "text"` headers. Node joins them with commas, and decodes them as Latin-1. */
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
