import { Events, hasStatus, type KubeClient, type RequestOptions } from '@muster/kube-client';
import { type Clock, timestamp } from '../clock.ts';
import type { EventSpec, EventSubject } from './recorder.ts';

/** One Event object as it should now read. Times are milliseconds since the epoch. */
export interface EventState {
  readonly name: string;
  readonly subject: EventSubject;
  readonly type: EventSpec['type'];
  readonly reason: string;
  readonly message: string;
  readonly count: number;
  readonly firstAt: number;
  readonly lastAt: number;
}

export interface EventWriterOptions {
  readonly client: KubeClient;
  /** What `kubectl describe` shows under From. */
  readonly component: string;
  /** Which replica of the component this is. */
  readonly instance?: string | undefined;
  readonly clock: Clock;
  /** Throws when nothing may be written any more, as after a lost Lease. */
  readonly guard?: (() => void) | undefined;
}

const LIST_VALID_MS = 30_000;

/** Sends the recorder's requests to the API server. */
export class EventWriter {
  readonly #options: EventWriterOptions;
  readonly #closing = new AbortController();
  readonly #request: RequestOptions;
  /** By namespace and reason, the uids that have such an event. */
  readonly #existing = new Map<string, { uids: Promise<ReadonlySet<string>>; cancel: () => void }>();

  constructor(options: EventWriterOptions) {
    this.#options = options;
    this.#request = { priority: 'background', signal: this.#closing.signal, guard: options.guard };
  }

  /** `exists` may be wrong, and the other verb is then tried: an event may have expired, and a create that seemed to fail may have landed. */
  async write(event: EventState, exists: boolean): Promise<void> {
    try {
      await (exists ? this.#patch(event) : this.#create(event));
    } catch (error) {
      if (!hasStatus(error, exists ? 404 : 409)) throw error;
      await (exists ? this.#create(event) : this.#patch(event));
    }
  }

  /** Whether the cluster holds such an event. After a restart this is asked for every owner, so one list serves a namespace. */
  async isPresent(subject: EventSubject, reason: string): Promise<boolean> {
    const namespace = namespaceOf(subject);
    const key = `${namespace}/${reason}`;
    let listed = this.#existing.get(key);
    if (!listed) {
      const cancel = this.#options.clock.after(LIST_VALID_MS, () => this.#existing.delete(key));
      listed = { uids: this.#uidsWith(namespace, reason), cancel };
      this.#existing.set(key, listed);
    }
    return (await listed.uids).has(subject.uid);
  }

  close(): void {
    this.#closing.abort();
    for (const { cancel } of this.#existing.values()) cancel();
    this.#existing.clear();
  }

  async #uidsWith(namespace: string, reason: string): Promise<ReadonlySet<string>> {
    const fieldSelector = `reason=${reason.replace(/[\\,=]/g, '\\$&')}`;
    const uids = new Set<string>();
    for await (const page of this.#options.client.pages(Events, {
      ...this.#request,
      namespace,
      fieldSelector,
    })) {
      for (const { involvedObject } of page.items) if (involvedObject.uid) uids.add(involvedObject.uid);
    }
    return uids;
  }

  async #create({ name, subject, type, reason, message, count, firstAt, lastAt }: EventState): Promise<void> {
    const { client, component, instance } = this.#options;
    const event = {
      apiVersion: 'v1',
      kind: 'Event',
      metadata: { name, namespace: namespaceOf(subject) },
      // The API server refuses an event in another namespace than its subject's.
      involvedObject: isNamespace(subject) ? { ...subject, namespace: subject.name } : subject,
      type,
      reason,
      message,
      count,
      firstTimestamp: timestamp(firstAt),
      lastTimestamp: timestamp(lastAt),
      source: { component },
      reportingComponent: component,
      reportingInstance: instance,
    } as const;
    await client.submit(Events, event, this.#request);
  }

  async #patch({ name, subject, message, count, lastAt }: EventState): Promise<void> {
    await this.#options.client.patch(
      Events,
      { namespace: namespaceOf(subject), name },
      { type: 'merge', body: { message, count, lastTimestamp: timestamp(lastAt) } },
      this.#request,
    );
  }
}

const isNamespace = ({ apiVersion, kind }: EventSubject): boolean =>
  apiVersion === 'v1' && kind === 'Namespace';

/** Kubernetes keeps the events of cluster-scoped objects in `default`. A Namespace's go into it, where its users look. */
function namespaceOf(subject: EventSubject): string {
  return isNamespace(subject) ? subject.name : subject.namespace || 'default';
}
