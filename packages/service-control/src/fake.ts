import type { Action, EventSpec, PatchAction, Target, WriteOutcome } from '@muster/controller-runtime';
import { ApiError, mayHaveLanded } from '@muster/kube-client';
import type { Service } from '@muster/kubernetes-api/core/v1';
import { controllerOf, type OwnerReference } from '@muster/labels';
import { ServiceControl } from './control.ts';

/** A `ServiceControl` that records its writes and sends none. It refuses and reports just as the real one does. */
export class FakeServiceControl extends ServiceControl {
  /** Creations beyond this number are refused with 403, as a quota would refuse them. */
  createLimit = Infinity;
  /** While set, every write fails with it and is not recorded. */
  error: unknown;
  /** What the uncached read before an adoption finds. */
  ownerIsLive = true;

  /** The number of creations attempted, including refused ones. */
  createCalls = 0;
  readonly created: Service[] = [];
  /** The controller reference of each created Service that had one. */
  readonly owners: OwnerReference[] = [];
  readonly patches: { readonly target: Target; readonly body: PatchAction['body'] }[] = [];
  readonly deleted: Target[] = [];
  readonly events: EventSpec[] = [];
  /** By counter name. */
  readonly counts = new Map<string, number>();

  constructor() {
    super({
      send: (action) => Promise.resolve(this.#record(action)),
      isLive: () => Promise.resolve(this.ownerIsLive),
      recorder: { record: (_subject, event) => void this.events.push(event) },
      metrics: {
        count: ({ name }, _labels, by = 1) => void this.counts.set(name, (this.counts.get(name) ?? 0) + by),
      },
    });
  }

  /** Clears everything that was recorded, and restores the default settings. */
  reset(): void {
    this.createLimit = Infinity;
    this.error = undefined;
    this.ownerIsLive = true;
    this.createCalls = 0;
    for (const records of [this.created, this.owners, this.patches, this.deleted, this.events])
      records.length = 0;
    this.counts.clear();
  }

  #record(action: Action): WriteOutcome {
    if (action.verb === 'create') this.createCalls += 1;
    if (this.error !== undefined)
      return { kind: mayHaveLanded(this.error) ? 'unknown' : 'failed', error: this.error };

    switch (action.verb) {
      case 'create': {
        if (this.created.length >= this.createLimit) {
          return {
            kind: 'failed',
            error: new ApiError(403, 'Forbidden', `exceeded the limit of ${this.createLimit} Services`),
          };
        }
        const owner = controllerOf(action.object);
        if (owner) this.owners.push(owner);
        return {
          kind: 'created',
          uid: `fake-${this.created.push(structuredClone(action.object) as Service)}`,
        };
      }
      case 'patch': {
        const { target, body } = action;
        const resourceVersion = String(this.patches.push({ target, body }));
        return {
          kind: 'patched',
          object: { metadata: { name: target.name, uid: target.uid, resourceVersion } },
        };
      }
      case 'delete':
        this.deleted.push(action.target);
        return { kind: 'deleted' };
    }
  }
}
