import type { IncomingMessage } from 'node:http';

/** The API server takes objects of up to 3 MiB, and the review of an update holds two. */
export const LARGEST_REVIEW_BYTES = 8 * 1024 * 1024;

export type Body = { readonly kind: 'whole'; readonly text: string } | { readonly kind: 'too-large' | 'cut' };

/**
 * Reads a request's body, which must end within `timeoutMs`. One that is too large is reported at once, and the rest of
 * it is read and discarded, because closing the connection would often keep the caller from seeing the answer.
 */
export function readBody(request: IncomingMessage, timeoutMs: number): Promise<Body> {
  return new Promise((resolve) => {
    let chunks: Buffer[] | undefined = [];
    let size = 0;
    const refuse = (): void => {
      chunks = undefined;
      resolve({ kind: 'too-large' });
    };
    const timer = setTimeout(() => request.socket.destroy(), timeoutMs).unref();
    const settle = (body: Body): void => {
      clearTimeout(timer);
      resolve(body);
    };

    if (Number(request.headers['content-length']) > LARGEST_REVIEW_BYTES) refuse();
    request.on('data', (chunk: Buffer) => {
      size += chunk.length;
      if (size > LARGEST_REVIEW_BYTES) refuse();
      else chunks?.push(chunk);
    });
    request.on('end', () => settle({ kind: 'whole', text: Buffer.concat(chunks ?? []).toString() }));
    request.on('error', () => settle({ kind: 'cut' }));
    request.on('close', () => settle({ kind: 'cut' }));
  });
}
