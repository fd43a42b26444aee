import type { ServerResponse } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Call, listen, type Listener, reply } from './http.ts';
import { failure } from './messages.ts';

const HUGE_MEBIBYTES = 256;

/** `slow` and `huge` deliver the correct reply in the end, so only a reader with limits refuses them. */
const REPLY_MODES = {
  normal: reply,
  slow: (response, body) => stream(response, trickle(JSON.stringify(body))),
  huge: (response, body) => stream(response, padded(JSON.stringify(body))),
  garbled: (response, body) => stream(response, [JSON.stringify(body).slice(0, -7)]),
  empty: (response, body) => reply(response, 'metrics' in body ? { metrics: [] } : failure('No data')),
  failing: (response) => response.writeHead(500).end(),
  silent: () => undefined,
} satisfies Record<string, (response: ServerResponse, body: object) => unknown>;

/** `silent` accepts a connection and never answers; `absent` refuses it. */
export type Replies = keyof typeof REPLY_MODES | 'absent';

export interface HttpPort extends Listener {
  setReplies(replies: string): Promise<void>;
}

/** The port that serves Uniffle's own routes, and misbehaves on demand. */
export async function openHttpPort(
  ip: string,
  port: number,
  answer: (call: Call) => object | undefined,
): Promise<HttpPort> {
  let mode: keyof typeof REPLY_MODES = 'normal';
  const open = () =>
    listen(ip, port, (call, response) => {
      const body = answer(call);
      return body ? REPLY_MODES[mode](response, body) : reply(response, undefined);
    });
  let listener: Listener | undefined = await open();
  const close = async () => {
    await listener?.close();
    listener = undefined;
  };
  return {
    close,
    async setReplies(replies) {
      if (replies === 'absent') return close();
      if (!Object.hasOwn(REPLY_MODES, replies))
        throw new Error(`Replies are absent, ${Object.keys(REPLY_MODES).join(', ')}; not "${replies}"`);
      mode = replies as keyof typeof REPLY_MODES;
      listener ??= await open();
    },
  };
}

async function stream(response: ServerResponse, parts: Iterable<string> | AsyncIterable<string>) {
  response.writeHead(200, { 'content-type': 'application/json' });
  // The reader is expected to hang up.
  await pipeline(parts, response).catch(() => undefined);
}

/** Never idle for long, so a socket's idle timeout does not end it. */
async function* trickle(text: string) {
  for (const character of text) {
    yield character;
    await sleep(500, undefined, { ref: false });
  }
}

function* padded(text: string) {
  const spaces = ' '.repeat(1 << 16);
  for (let count = 0; count < HUGE_MEBIBYTES * 16; count++) yield spaces;
  yield text;
}
