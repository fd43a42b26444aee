import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { get } from 'node:https';
import { createInterface } from 'node:readline';
import { BenchError } from '../bench-error.ts';
import type { Wanted } from '../scenarios/scenario.ts';
import type { Lifetime, Stage } from '../stage/stage.ts';
import { RollCall } from './roll-call.ts';

const METADATA_ONLY = 'application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1';
const SILENCE_MS = 60_000;

export interface Observer {
  /** Resolves to `performance.now()` at the moment when the last wanted object was seen. */
  readonly complete: Promise<number>;
  /** Rejects on an unwanted object, a deletion, a broken watch or a long silence. It never resolves. */
  readonly fault: Promise<never>;
}

interface Event {
  readonly type: string;
  readonly object: {
    readonly message?: string;
    readonly metadata: { name: string; resourceVersion: string };
  };
}

/** The one judge of every contender: a metadata-only watch per resource. Resolves once the watches are open. */
export async function observe(stage: Stage, wanted: Wanted, { defer }: Lifetime): Promise<Observer> {
  const roll = new RollCall(wanted);
  let finish: (at: number) => void;
  let fail: (error: unknown) => void;
  const complete = new Promise<number>((resolve) => (finish = resolve));
  const fault = new Promise<never>((_, reject) => (fail = reject));
  // Tearing down breaks the watches, when nobody is listening any more.
  fault.catch(() => undefined);

  const silence = setTimeout(() => {
    const [first] = roll.missing;
    fail(new BenchError(`Nothing happened for a minute, with ${roll.missing.size} to go, such as ${first}`));
  }, SILENCE_MS);
  defer(() => clearTimeout(silence));

  async function open(plural: string, resourceVersion: string): Promise<IncomingMessage> {
    const { server, tls } = stage.endpoint;
    const url = `${server}/api/v1/namespaces/${stage.namespace}/${plural}?watch&resourceVersion=${resourceVersion}`;
    const request = get(url, { ...tls, agent: false, headers: { accept: METADATA_ONLY } });
    request.on('error', fail);
    defer(() => request.destroy());
    const [response] = (await once(request, 'response')) as [IncomingMessage];
    if (response.statusCode !== 200) throw new BenchError(`Cannot watch ${plural}: ${response.statusCode}`);
    return response;
  }

  async function follow(plural: string, first: IncomingMessage): Promise<never> {
    let resourceVersion = '0';
    // The server ends a watch that falls behind, so it is taken up where it stopped.
    for (let input = first; ; input = await open(plural, resourceVersion)) {
      for await (const line of createInterface({ input })) {
        const { type, object } = JSON.parse(line) as Event;
        if (type === 'ERROR') throw new BenchError(`The watch on ${plural} failed: ${object.message}`);
        roll.see(type, plural, object.metadata.name);
        if (roll.missing.size === 0) finish(performance.now());
        resourceVersion = object.metadata.resourceVersion;
        silence.refresh();
      }
    }
  }

  for (const plural of Object.keys(wanted)) {
    follow(plural, await open(plural, '0')).catch((error: unknown) => fail(error));
  }
  return { complete, fault };
}
