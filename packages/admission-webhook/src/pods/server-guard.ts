import type { Clock, Logger } from '@muster/controller-runtime';
import { shuffleServiceOf } from '@muster/crd-schema';
import { type KubeClient, Pods, type RequestOptions, type Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { ALLOWED, type Reviewer, type Verdict } from '../review/verdict.ts';
import { allowedOutright, asksForDrain, keptBy, missingMarks, type PodPolicy } from './judge.ts';
import { NodeSightings } from './node-sightings.ts';
import { inDoubt, notDrained } from './refusal.ts';
import { type Removal, removalOf } from './removal.ts';
import { type ServiceView, ShuffleServices, viewOf } from './service-view.ts';

export interface GuardOptions extends PodPolicy {
  readonly client: Pick<KubeClient, 'get' | 'patch'>;
  /** May lag, or know nothing. It only ever answers a refusal. */
  readonly cachedService: (namespace: string, name: string) => ServiceView | undefined;
  readonly clock: Clock;
  readonly log: Logger;
}

/** Within the 30 s that the API server gives us, so that the caller gets our explanation and not a timeout. */
const DEADLINE_MS = 20_000;

/** Decides on deletions and evictions of pods. It never contacts a server: the controller does the draining. */
export class ServerGuard {
  readonly #options: GuardOptions;
  readonly #nodes: NodeSightings;

  constructor(options: GuardOptions) {
    this.#options = options;
    this.#nodes = new NodeSightings(options.client, options.clock);
  }

  readonly review: Reviewer = async (request) => {
    const removal = removalOf(request);
    if (!removal) return ALLOWED;
    // The API server deletes the very version that it sent, or asks again, so that is as good as a read.
    const { pod } = removal;
    const prompt =
      pod && (allowedOutright(pod, this.#options) ?? (await this.#refusedFromMemory(removal, pod)));
    return prompt ?? this.#lookUp(removal).catch((err: Error) => this.#fail(removal, err));
  };

  /** Only repeats a refusal for which nothing is left to record. */
  async #refusedFromMemory(removal: Removal, pod: Pod): Promise<Verdict | undefined> {
    // The controller deletes by uid, right after writing a record that the cache may not show yet.
    if (removal.precondition !== undefined) return undefined;
    const cached = this.#options.cachedService(removal.namespace, shuffleServiceOf(pod) ?? '');
    const service = keptBy(pod, { service: cached, nodeDeleted: false });
    if (!service || (asksForDrain(removal, service) && missingMarks(removal, pod).length > 0))
      return undefined;
    const node = pod.spec?.nodeName;
    return node && !(await this.#nodes.seenLately(node)) ? undefined : notDrained(removal, pod, service);
  }

  async #lookUp(removal: Removal): Promise<Verdict> {
    const { client } = this.#options;
    const { namespace, name } = removal;
    const request = { signal: AbortSignal.timeout(DEADLINE_MS), lane: namespace };

    // Anyone who can reach our port can send a review, so nothing is written on its word alone.
    const pod = await client.get(Pods, { namespace, name }, request);
    const meant = removal.pod?.metadata?.uid ?? removal.precondition ?? pod?.metadata.uid;
    if (!pod || pod.metadata.uid !== meant) return ALLOWED;
    const outright = allowedOutright(pod, this.#options);
    if (outright) return outright;

    const node = pod.spec?.nodeName;
    const [stored, nodeExists] = await Promise.all([
      client.get(ShuffleServices, { namespace, name: shuffleServiceOf(pod) ?? '' }, request),
      !node || this.#nodes.exists(node, request),
    ]);
    const service = keptBy(pod, { service: stored && viewOf(stored), nodeDeleted: !nodeExists });
    if (!service) return ALLOWED;
    if (asksForDrain(removal, service)) await this.#record(removal, pod, request);
    return notDrained(removal, pod, service);
  }

  async #record(removal: Removal, pod: Stored<Pod>, request: RequestOptions): Promise<void> {
    // A write makes the API server review the same deletion again, so the second time must write nothing.
    const marks = missingMarks(removal, pod);
    if (marks.length === 0) return;
    const { namespace, name, route, user } = removal;
    const annotations = Object.fromEntries(marks.map((mark) => [mark, 'true']));
    const body = { metadata: { uid: pod.metadata.uid, annotations } };
    await this.#options.client.patch(Pods, { namespace, name }, { type: 'merge', body }, request);
    this.#options.log.info({ namespace, pod: name, route, user }, 'Requested a drain');
  }

  #fail(removal: Removal, err: Error): Verdict {
    const { namespace, name, route } = removal;
    this.#options.log.warn({ namespace, pod: name, route, err }, 'Refused to let a pod go unchecked');
    return inDoubt(removal, err);
  }
}
