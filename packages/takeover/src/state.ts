import type { Configuration } from '@muster/admission-webhook';
import { ConfigMaps, hasStatus, type KubeClient, type Stored } from '@muster/kube-client';
import type { ConfigMap } from '@muster/kubernetes-api/core/v1';
import * as z from 'zod';
import { TakeoverError } from './error.ts';
import { GROUPS } from './installation/groups.ts';
import type { ReleaseName } from './installation/muster.ts';
import { GO_PROGRAMS } from './installation/old.ts';
import type { Part } from './report.ts';

const VERSION = 1;
const KEY = 'state.json';

const texts = z.record(z.string(), z.string());
const configuration = z
  .object({
    metadata: z.object({ labels: texts, annotations: texts }),
    webhooks: z.array(z.looseObject({ name: z.string(), clientConfig: z.looseObject({}) })),
  })
  // The API server checks the rest when it is stored again.
  .transform((value) => value as unknown as Configuration)
  .optional();

const schema = z.object({
  version: z.literal(VERSION),
  direction: z.enum(['takeover', 'rollback']),
  /** The step that has begun, or `done`. */
  step: z.string(),
  /**
   * The groups whose Go operator has run since Muster last did. Their `muster/record` annotations cannot be trusted.
   */
  staleGroups: z.array(z.enum(GROUPS)),
  old: z.array(
    z.object({
      program: z.enum(GO_PROGRAMS),
      namespace: z.string(),
      name: z.string(),
      replicas: z.int32().min(0),
    }),
  ),
  /** The Go programs' webhook configurations. */
  configurations: z.object({
    training: configuration,
    shuffleValidating: configuration,
    shuffleMutating: configuration,
  }),
});

/** What a rerun and a rollback need, and can no longer read from the cluster. */
export type State = Readonly<Omit<z.infer<typeof schema>, 'version'>>;

export const DONE = 'done';

export const formatState = (state: State): string => JSON.stringify({ version: VERSION, ...state });

/** `where` names the ConfigMap in an error message. */
export function parseState(text: string | undefined, where: string): State {
  let json: unknown;
  try {
    json = JSON.parse(text ?? '');
  } catch {
    throw new TakeoverError(`${where} has no JSON under ${KEY}; restore it, or delete it to start afresh`);
  }
  const written = z.object({ version: z.number() }).safeParse(json).data?.version ?? VERSION;
  if (written > VERSION)
    throw new TakeoverError(`${where} has version ${written} of the state; use a newer kubectl muster`);
  const result = schema.safeParse(json);
  if (result.success) {
    const { version, ...state } = result.data;
    return state;
  }
  const [issue] = result.error.issues;
  throw new TakeoverError(
    `${where} is damaged at ${issue?.path.join('.') || KEY}: ${issue?.message}; correct it, or delete it to start afresh`,
  );
}

/**
 * The ConfigMap that holds the state of one part. It is not part of the Helm release, so `helm uninstall` leaves it in
 * place. Version 0.1.0 takes a state that names mpi-operator for damaged, and never reads the ConfigMap that has one.
 */
export class StateStore {
  readonly title: string;
  readonly #client: KubeClient;
  readonly #ref: { readonly namespace: string; readonly name: string };
  #stored: Stored<ConfigMap> | undefined;

  constructor(client: KubeClient, { namespace, name }: ReleaseName, part: Part) {
    this.#client = client;
    this.#ref = { namespace, name: `${name}-takeover${part === 'mpi-operator' ? '.mpi-operator' : ''}` };
    this.title = `ConfigMap ${namespace}/${this.#ref.name}`;
  }

  /** Whether it exists, even if it is damaged. */
  async exists(): Promise<boolean> {
    return (await this.#client.get(ConfigMaps, this.#ref)) !== undefined;
  }

  async read(): Promise<State | undefined> {
    this.#stored = await this.#client.get(ConfigMaps, this.#ref);
    return this.#stored && parseState(this.#stored.data?.[KEY], this.title);
  }

  /**
   * Fails if the ConfigMap has changed since it was last read or written, so that only one of two concurrent runs goes
   * on.
   */
  async write(state: State): Promise<void> {
    const data = { [KEY]: formatState(state) };
    try {
      this.#stored = this.#stored
        ? await this.#client.replace(ConfigMaps, { ...this.#stored, data })
        : await this.#client.create(ConfigMaps, { metadata: this.#ref, data });
    } catch (error) {
      if (!hasStatus(error, 409)) throw error;
      throw new TakeoverError(`another run has changed ${this.title}; let it end, then run this again`);
    }
  }
}
