import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';

export interface Listener {
  /** Also cuts every open connection, as the end of a process does. */
  close(): Promise<void>;
}

export interface Call {
  /** The method and the path, such as `GET /api/server/nodes`. */
  readonly route: string;
  readonly query: URLSearchParams;
}

/** What a handler throws is answered with 400. */
export async function listen(
  ip: string,
  port: number,
  handle: (call: Call, response: ServerResponse) => unknown,
): Promise<Listener> {
  const server = createServer(async (request, response) => {
    try {
      const { pathname, searchParams } = new URL(request.url ?? '/', 'http://stand-in');
      await handle({ route: `${request.method} ${pathname}`, query: searchParams }, response);
    } catch (error) {
      response.writeHead(400).end(String(error));
    }
  });
  await once(server.listen(port, ip), 'listening');
  return {
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

/** Answers with JSON, or with 404 when there is no body. */
export function reply(response: ServerResponse, body: unknown): void {
  if (body === undefined) response.writeHead(404).end();
  else response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(body));
}

/** Opens both of a process's ports, or neither. */
export async function listenOnBoth<A extends Listener, B extends Listener>(
  openFirst: () => Promise<A>,
  openSecond: () => Promise<B>,
): Promise<[A, B]> {
  const first = await openFirst();
  try {
    return [first, await openSecond()];
  } catch (error) {
    await first.close();
    throw error;
  }
}
