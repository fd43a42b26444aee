import type { Identity } from '../credentials/public-types.ts';

export interface Message {
  readonly method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly headers?: Readonly<Record<string, string>> | undefined;
  readonly body?: string;
}

// Either would let its text end one header or request and begin another.
const UNSAFE_VALUE = /[^\t\x20-\x7e\x80-\uffff]/;
const UNSAFE_PATH = /[^\x21-\x7e]/;

/** Returns a function that writes requests to one server, under one identity, as HTTP/1.1. */
export function requestWriter(server: string, userAgent: string, identity: Identity): (m: Message) => string {
  const { host, pathname } = new URL(server);
  const prefix = pathname.replace(/\/$/, '');
  const constant = linesOf({ host, 'user-agent': userAgent, ...identity.headers });

  return ({ method, path, headers, body }) => {
    if (UNSAFE_PATH.test(path)) throw invalid('the path holds a space or a character that is not ASCII');
    const accept = headers?.['accept'] === undefined ? 'accept: application/json\r\n' : '';
    const length = body === undefined ? '' : `content-length: ${Buffer.byteLength(body)}\r\n`;
    const own = headers ? linesOf(headers) : '';
    return `${method} ${prefix}${path} HTTP/1.1\r\n${constant}${accept}${own}${length}\r\n${body ?? ''}`;
  };
}

function linesOf(headers: Identity['headers']): string {
  let lines = '';
  for (const name in headers) {
    const given = headers[name] ?? [];
    for (const value of Array.isArray(given) ? given : [given]) {
      if (UNSAFE_VALUE.test(value)) throw invalid(`the ${name} header holds a control character`);
      lines += `${name}: ${value}\r\n`;
    }
  }
  return lines;
}

const invalid = (problem: string): Error => Object.assign(new Error(problem), { code: 'ERR_INVALID_CHAR' });
