// The bare client's process. It says when it is ready, sends on a line from stdin, and stays until it is killed.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import process from 'node:process';
import type { Endpoint } from '../stage/stage.ts';
import { type Send, SENDERS } from './bare-senders.ts';

export interface Orders {
  readonly endpoint: Endpoint;
  readonly concurrency: number;
  readonly over?: keyof typeof SENDERS;
  /** Each wave starts when the one before it is answered. */
  readonly waves: readonly (readonly Send[])[];
}

const orders = JSON.parse(readFileSync(process.argv[2] ?? '', 'utf8')) as Orders;
const { endpoint, concurrency, over = 'https', waves } = orders;
const prepare = SENDERS[over](endpoint);
const inParallel = (work: () => Promise<void>) => Promise.all(Array.from({ length: concurrency }, work));

try {
  const prepared = waves.map((wave) => wave.map(prepare).values());
  await inParallel(prepare({ method: 'GET', path: '/api', body: '' }));
  console.log('ready');
  await once(process.stdin, 'data');
  for (const waiting of prepared) {
    await inParallel(async () => {
      for (const send of waiting) await send();
    });
  }
} catch (error) {
  console.error(String(error));
  process.exit(1);
}
