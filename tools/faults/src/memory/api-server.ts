import { isDeepStrictEqual } from 'node:util';
import { type Clock, timestamp } from '@muster/controller-runtime';
import {
  ApiError,
  type DeleteOptions,
  type KubeObject,
  type ObjectRef,
  type Patch,
  Pods,
  type Resource,
  type Stored,
  type StoredMeta,
} from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { type Change, History } from '../stage/history.ts';
import { applyPatch, asJson } from './patches.ts';

type Whole = Stored<KubeObject> & { readonly spec?: unknown; readonly status?: unknown };

/** Throws to refuse a pod's deletion. */
export type Admission = (pod: Stored<Pod>, options: DeleteOptions, user: string) => Promise<void>;

const GRACE_SECONDS = 30;

/** The API server's rules of versions, preconditions, status, finalizers and graceful deletion. */
export class ApiServer {
  readonly history = new History();
  admit: Admission | undefined;
  readonly #clock: Clock;
  readonly #logs = new Map<string, Change[]>();
  #uids = 0;

  constructor(clock: Clock) {
    this.#clock = clock;
    this.history.follow((change) => this.log(change.plural).push(change));
  }

  /** Every change to a resource so far. It goes on growing. */
  log(plural: string): Change[] {
    const log = this.#logs.get(plural) ?? [];
    this.#logs.set(plural, log);
    return log;
  }

  create({ apiVersion, kind, plural, namespaced }: Resource, given: KubeObject): Stored<KubeObject> {
    const { status, ...object } = asJson(given) as Whole;
    const { namespace, name } = object.metadata;
    if (this.history.get({ apiVersion, kind, plural, namespaced }, namespace, name))
      throw new ApiError(409, 'AlreadyExists', `${plural} "${name}" already exists`);
    const metadata = {
      ...object.metadata,
      uid: `00000000-0000-4000-8000-${String(++this.#uids).padStart(12, '0')}`,
      creationTimestamp: timestamp(this.#clock.now()),
      generation: 1,
    };
    const start = plural === Pods.plural && { status: { phase: 'Pending' } };
    return this.#store(plural, { ...object, apiVersion, kind, metadata, ...start });
  }

  replace(resource: Resource, given: KubeObject): Stored<KubeObject> {
    const object = asJson(given) as Whole;
    return this.#update(resource, this.#existing(resource, object.metadata), object);
  }

  patch(resource: Resource, ref: ObjectRef, patch: Patch, subresource?: string): Stored<KubeObject> {
    const old = this.#existing(resource, ref);
    return this.#update(resource, old, applyPatch(old, patch) as Whole, subresource);
  }

  async delete(
    resource: Resource,
    ref: ObjectRef,
    options: DeleteOptions,
    user: string,
  ): Promise<'deleted' | 'gone'> {
    const old = this.history.get(resource, ref.namespace, ref.name);
    if (!old) return 'gone';
    if (options.uid !== undefined && options.uid !== old.metadata.uid)
      throw new ApiError(409, 'Conflict', `Precondition failed: ${ref.name} has another UID`);
    const isPod = resource.plural === Pods.plural;
    if (isPod && this.admit) {
      await this.admit(old as Stored<Pod>, options, user);
      if (this.history.get(resource, ref.namespace, ref.name) !== old)
        return this.delete(resource, ref, options, user);
    }

    const seconds = isPod ? graceOf(old as Pod, options) : 0;
    const { deletionGracePeriodSeconds = Infinity, finalizers = [] } = old.metadata;
    let object = old;
    if ((isPod || finalizers.length > 0) && seconds < deletionGracePeriodSeconds) {
      const deletionTimestamp = timestamp(this.#clock.now() + seconds * 1000);
      const metadata = { ...old.metadata, deletionTimestamp, deletionGracePeriodSeconds: seconds };
      object = this.#store(resource.plural, { ...old, metadata });
    }
    if (seconds === 0 && finalizers.length === 0) this.#store(resource.plural, object, true);
    return 'deleted';
  }

  #existing(resource: Resource, { namespace, name }: ObjectRef): Whole {
    const object = this.history.get(resource, namespace, name);
    if (!object) throw new ApiError(404, 'NotFound', `${resource.plural} "${name}" not found`);
    return object;
  }

  #update({ plural }: Resource, old: Whole, wanted: Whole, subresource?: string): Stored<KubeObject> {
    const { uid, resourceVersion, generation = 0 } = old.metadata;
    if ((wanted.metadata.resourceVersion ?? resourceVersion) !== resourceVersion)
      throw new ApiError(409, 'Conflict', `${plural} "${old.metadata.name}" has been modified`);
    if ((wanted.metadata.uid ?? uid) !== uid)
      throw new ApiError(422, 'Invalid', 'metadata.uid: field is immutable');

    const [body, { status }] = subresource === 'status' ? [old, wanted] : [wanted, old];
    const isSameSpec = isDeepStrictEqual(body.spec, old.spec);
    const metadata: StoredMeta = {
      ...body.metadata,
      uid,
      resourceVersion,
      generation: generation + Number(!isSameSpec),
    };
    const next = { ...body, metadata, ...(status !== undefined && { status }) };
    if (isSameSpec && isDeepStrictEqual(next, old)) return old;
    const isReleased = metadata.deletionGracePeriodSeconds === 0 && !metadata.finalizers?.length;
    return this.#store(plural, next, isReleased);
  }

  #store(plural: string, object: Whole, isRemoved = false): Stored<KubeObject> {
    const revision = this.history.revision + 1;
    const stored = { ...object, metadata: { ...object.metadata, resourceVersion: String(revision) } };
    this.history.record(plural, revision, stored, isRemoved);
    return stored;
  }
}

/** No kubelet has to stop a pod that has no node or has ended. */
function graceOf({ spec, status }: Pod, { gracePeriodSeconds = GRACE_SECONDS }: DeleteOptions): number {
  return !spec?.nodeName || status?.phase === 'Succeeded' || status?.phase === 'Failed'
    ? 0
    : gracePeriodSeconds;
}
