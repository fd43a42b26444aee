import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import { connect, createSecureContext, type TLSSocket } from 'node:tls';
import type { Endpoint } from '../stage/stage.ts';

export interface Send {
  readonly method: 'GET' | 'POST' | 'PATCH' | 'DELETE';
  readonly path: string;
  readonly body: string;
}

/** Does all that can be done for a request in advance, and returns a function that sends it. */
type Sender = (send: Send) => () => Promise<void>;

function headersOf({ method, body }: Send): Record<string, string | number> {
  return {
    accept: 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json',
    'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
    'content-length': Buffer.byteLength(body),
  };
}

function overHttps({ server, tls }: Endpoint): Sender {
  const { hostname, port } = new URL(server);
  // Given the certificates themselves, an agent would make a pool key of them for every request.
  const agent = new Agent({ keepAlive: true, secureContext: createSecureContext(tls) });
  return (send) => {
    const { method, path } = send;
    const [headers, body] = [headersOf(send), Buffer.from(send.body)];
    return () =>
      new Promise((resolve, reject) => {
        request({ agent, hostname, port, path, method, headers }, (response) => {
          const { statusCode = 0 } = response;
          if (statusCode < 300) response.on('error', reject).on('end', resolve).resume();
          else text(response).then((answer) => reject(new Error(`${method} ${path}: ${answer}`)), reject);
        })
          .on('error', reject)
          .end(body);
      });
  };
}

/** Reads only the status and the end of an answer, which from the API server is a line of JSON, perhaps in chunks. */
function overSockets({ server, tls }: Endpoint): Sender {
  const { host, hostname, port } = new URL(server);
  const options = { host: hostname, port: Number(port), secureContext: createSecureContext(tls) };
  const idle: TLSSocket[] = [];
  return (send) => {
    const lines = Object.entries({ host, ...headersOf(send) }).map(([name, value]) => `${name}: ${value}`);
    const bytes = Buffer.from([`${send.method} ${send.path} HTTP/1.1`, ...lines, '', send.body].join('\r\n'));
    return () =>
      new Promise((resolve, reject) => {
        const socket = idle.pop() ?? connect(options).setNoDelay().setEncoding('latin1');
        let answer = '';
        const read = (more: string): void => {
          answer += more;
          const ending = answer.includes('\r\nTransfer-Encoding: chunked') ? '\r\n0\r\n\r\n' : '}\n';
          if (!answer.endsWith(ending)) return;
          idle.push(socket.off('data', read).off('error', reject));
          if (answer.startsWith('HTTP/1.1 2')) resolve();
          else reject(new Error(`${send.method} ${send.path}: ${answer}`));
        };
        socket.on('data', read).on('error', reject).write(bytes);
      });
  };
}

export const SENDERS = { https: overHttps, sockets: overSockets };
