import { isDeepStrictEqual } from 'node:util';
import {
  ApiError,
  type DeleteOptions,
  type KubeObject,
  type ObjectRef,
  type Patch,
  type Resource,
  type Selection,
  type Stored,
  type StoredMeta,
  type WriteOptions,
} from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import { groupOf } from '../cache/resource-name.ts';
import { type Clock, timestamp } from '../clock.ts';
import { applyPatch, type LocalPatch } from '../patches/apply-patch.ts';
import { jsonCopy } from '../patches/json.ts';
import { createMergePatch } from '../patches/merge-patch.ts';
import { selectionPredicate } from './selector.ts';

/** One stored write. A creation has no `before`, and a removal has no `after`. */
export interface ClusterChange<T extends KubeObject = KubeObject> {
  readonly resource: Resource;
  /** The resourceVersion that the write made. */
  readonly revision: number;
  /** `after`, or the final state of an object that was removed. */
  readonly object: Stored<T>;
  readonly before: Stored<T> | undefined;
  readonly after: Stored<T> | undefined;
}

type AnyObject = Stored<KubeObject> & { readonly status?: unknown };

const DEFAULT_GRACE_SECONDS = 30;

/** Such as `Pod` or `StatefulSet.apps`. All versions of a kind share their objects, so the version is left out. */
export function groupKindOf({ apiVersion, kind }: Pick<Resource, 'apiVersion' | 'kind'>): string {
  const group = groupOf(apiVersion);
  return group ? `${kind}.${group}` : kind;
}

/**
 * The storage rules of an API server, in memory and synchronous: uids, resourceVersions, preconditions, the status
 * subresource, finalizers and the graceful deletion of pods. A refused request throws `ApiError`.
 *
 * It has no schemas, so it neither validates nor adds defaults, and it runs no controllers or garbage collector.
 * It copies the objects that it is given but not those that it returns, so treat those as read-only.
 */
export class MemoryCluster {
  readonly #clock: Pick<Clock, 'now'>;
  readonly #objectsByKind = new Map<string, Map<string, AnyObject>>();
  readonly #changes: ClusterChange[] = [];
  readonly #listeners = new Set<(change: ClusterChange) => void>();
  readonly #undelivered: ClusterChange[] = [];
  /** What each field manager last applied, by the object's uid and the manager's name. */
  readonly #applied = new Map<string, Record<string, unknown>>();
  #revision = 1;
  #uids = 0;

  constructor(clock: Pick<Clock, 'now'>) {
    this.#clock = clock;
  }

  /** The resourceVersion of the cluster as a whole. It starts at 1, because 0 means "any version" in a request. */
  get revision(): number {
    return this.#revision;
  }

  get<T extends KubeObject>(resource: Resource<T>, ref: ObjectRef): Stored<T> | undefined {
    return this.#objectsOf(resource).get(keyOf(resource, ref)) as Stored<T> | undefined;
  }

  /** In the order of their creation. */
  list<T extends KubeObject>(resource: Resource<T>, selection: Selection = {}): Stored<T>[] {
    return [...this.#objectsOf(resource).values()].filter(selectionPredicate(selection)) as Stored<T>[];
  }

  create<T extends KubeObject>(resource: Resource<T>, given: T): Stored<T> {
    const { status, ...object } = received(resource, given);
    const { generateName, name = generateName && generatedName(generateName, this.revision) } =
      given.metadata ?? {};
    if (!name) throw new ApiError(422, 'Invalid', 'metadata.name: name or generateName is required');
    if (this.get(resource, { ...object.metadata, name }))
      throw new ApiError(409, 'AlreadyExists', `${resource.plural} "${name}" already exists`);
    const metadata = { ...object.metadata, name, ...this.#newIdentity() };
    return this.#store(resource, { ...object, metadata, ...initialStatus(resource, status) });
  }

  replace<T extends KubeObject>(resource: Resource<T>, given: T, options: WriteOptions = {}): Stored<T> {
    const object = received(resource, given);
    const old = this.#existing(resource, object.metadata);
    checkUid(old, object.metadata.uid);
    return this.#update(resource, old, object, options);
  }

  patch<T extends KubeObject>(
    resource: Resource<T>,
    ref: ObjectRef,
    patch: Patch,
    options: WriteOptions = {},
  ): Stored<T> {
    const { type, body, fieldManager } = patch;
    if (type === 'apply') return this.#apply(resource, ref, body as T, fieldManager);
    const old = this.#existing(resource, ref);
    return this.#update(resource, old, received(resource, patched(resource, old, { type, body })), options);
  }

  /** As a server-side apply with `force`, except that lists are replaced whole and no field has two managers. */
  #apply<T extends KubeObject>(resource: Resource<T>, ref: ObjectRef, object: T, manager = ''): Stored<T> {
    const applied = { ...(object as KubeObject) };
    const { uid } = (this.get(resource, ref) ?? this.create(resource, object)).metadata;
    const key = `${uid} ${manager}`;
    const body = createMergePatch(this.#applied.get(key) ?? {}, applied) ?? {};
    this.#applied.set(key, applied);
    return this.patch(resource, ref, { type: 'merge', body });
  }

  /** An object with finalizers stays until they are removed, and a running pod until it is deleted with no grace. */
  delete(resource: Resource, ref: ObjectRef, options: DeleteOptions = {}): 'deleted' | 'gone' {
    const old = this.get(resource, ref);
    if (!old) return 'gone';
    checkUid(old, options.uid);
    const isPod = groupKindOf(resource) === 'Pod';
    const seconds = isPod ? graceSecondsOf(old as Pod, options) : 0;
    const { deletionGracePeriodSeconds = Infinity, finalizers = [], generation = 0 } = old.metadata;
    // A pod is always marked as terminating first, even when it is then removed at once.
    if ((isPod || finalizers.length > 0) && seconds < deletionGracePeriodSeconds) {
      const metadata = {
        ...old.metadata,
        generation: generation + Number(old.metadata.deletionTimestamp === undefined),
        deletionTimestamp: timestamp(this.#clock.now() + seconds * 1000),
        deletionGracePeriodSeconds: seconds,
      };
      this.#store(resource, { ...old, metadata });
    }
    if (seconds === 0 && finalizers.length === 0) this.remove(resource, ref);
    return 'deleted';
  }

  /**
   * Sets up state: stores an object as it is given, status and all, in place of any under its name. A uid, creation
   * time or generation that it lacks is filled in.
   */
  put<T extends KubeObject>(resource: Resource<T>, given: T): Stored<T> {
    const object = received(resource, given);
    if (!object.metadata.name) throw new ApiError(422, 'Invalid', 'metadata.name: name is required');
    const holder = this.get(resource, object.metadata);
    const old =
      holder && (given.metadata?.uid ?? holder.metadata.uid) === holder.metadata.uid ? holder : undefined;
    if (holder && !old) this.remove(resource, holder.metadata);
    const { uid, creationTimestamp, generation } = old?.metadata ?? this.#newIdentity();
    const metadata = Object.assign({ uid, creationTimestamp, generation }, object.metadata);
    // An edited copy of the stored object still carries the old generation.
    if (old && metadata.generation === generation) metadata.generation = nextGeneration(old, object);
    return this.#store(resource, { ...object, metadata });
  }

  /** Sets up state: removes an object at once, whatever its finalizers and grace period. */
  remove(resource: Resource, ref: ObjectRef): void {
    const old = this.get(resource, ref);
    if (old) this.#store(resource, old, { isRemoval: true });
  }

  /** Calls `listener` after each write from now on, in the order of the writes. Returns a function that stops that. */
  subscribe(listener: (change: ClusterChange) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  /** The writes that came after a revision, oldest first. */
  changesSince(revision: number): ClusterChange[] {
    return this.#changes.slice(this.#changes.findLastIndex((change) => change.revision <= revision) + 1);
  }

  /** Uses up resourceVersions, as writes to other objects would. */
  skipRevisions(count: number): void {
    this.#revision += count;
  }

  /** Undoes the writes that came after a revision, as restoring a snapshot of etcd does. No listener is told. */
  rewind(revision: number): void {
    const undone = this.#changes.splice(this.#changes.length - this.changesSince(revision).length);
    for (const { resource, object, before } of undone.reverse()) {
      const key = keyOf(resource, object.metadata);
      if (before) this.#objectsOf(resource).set(key, before);
      else this.#objectsOf(resource).delete(key);
    }
    this.#revision = Math.min(revision, this.#revision);
  }

  #update<T extends KubeObject>(
    resource: Resource,
    old: AnyObject,
    wanted: AnyObject,
    { subresource }: WriteOptions,
  ): Stored<T> {
    const { name, uid, resourceVersion, creationTimestamp, deletionTimestamp, deletionGracePeriodSeconds } =
      old.metadata;
    if (subresource !== undefined && subresource !== 'status')
      throw new ApiError(400, 'BadRequest', `the in-memory cluster has no subresource ${subresource}`);
    if ((wanted.metadata.resourceVersion ?? resourceVersion) !== resourceVersion)
      throw new ApiError(409, 'Conflict', `${resource.plural} "${name}" has been modified`);
    if ((wanted.metadata.uid ?? uid) !== uid)
      throw new ApiError(422, 'Invalid', 'metadata.uid: field is immutable');

    const [body, { status }] = subresource === 'status' ? [old, wanted] : [wanted, old];
    const metadata = jsonCopy({
      ...body.metadata,
      ...{ uid, resourceVersion, creationTimestamp, deletionTimestamp, deletionGracePeriodSeconds },
      generation: nextGeneration(old, body),
    });
    const { status: _ignored, ...content } = body;
    const next = { ...content, metadata, ...(status !== undefined && { status }) };
    if (isDeepStrictEqual(next, old)) return old as Stored<T>;
    const isRemoval = deletionGracePeriodSeconds === 0 && !metadata.finalizers;
    return this.#store(resource, next, { isRemoval });
  }

  #store<T extends KubeObject>(resource: Resource, next: AnyObject, { isRemoval = false } = {}): Stored<T> {
    const revision = ++this.#revision;
    const object = { ...next, metadata: { ...next.metadata, resourceVersion: String(revision) } };
    const objects = this.#objectsOf(resource);
    const key = keyOf(resource, object.metadata);
    const change = {
      resource,
      revision,
      object,
      before: objects.get(key),
      after: isRemoval ? undefined : object,
    };
    if (isRemoval) objects.delete(key);
    else objects.set(key, object);
    this.#changes.push(change);
    this.#deliver(change);
    return object as Stored<T>;
  }

  /** A listener may write. Its change then waits until every listener has seen the one that caused it. */
  #deliver(change: ClusterChange): void {
    if (this.#undelivered.push(change) > 1) return;
    try {
      for (const each of this.#undelivered) for (const listener of this.#listeners) listener(each);
    } finally {
      this.#undelivered.length = 0;
    }
  }

  #existing(resource: Resource, ref: ObjectRef): AnyObject {
    const object = this.get(resource, ref);
    if (!object) throw new ApiError(404, 'NotFound', `${resource.plural} "${ref.name}" not found`);
    return object;
  }

  #objectsOf(resource: Resource): Map<string, AnyObject> {
    const groupKind = groupKindOf(resource);
    const objects = this.#objectsByKind.get(groupKind) ?? new Map<string, AnyObject>();
    this.#objectsByKind.set(groupKind, objects);
    return objects;
  }

  #newIdentity(): Pick<StoredMeta, 'uid' | 'creationTimestamp' | 'generation'> {
    return {
      uid: `00000000-0000-4000-8000-${String(++this.#uids).padStart(12, '0')}`,
      creationTimestamp: timestamp(this.#clock.now()),
      generation: 1,
    };
  }
}

function keyOf({ namespaced }: Resource, { namespace = '', name }: ObjectRef): string {
  return namespaced ? `${namespace}/${name}` : name;
}

/** A copy of a request's object, as the API server decodes it. */
function received({ apiVersion, kind, namespaced }: Resource, given: KubeObject): AnyObject {
  const object = jsonCopy({ apiVersion, kind, ...given, metadata: given.metadata ?? {} }) as AnyObject;
  if (!namespaced) delete object.metadata.namespace;
  for (const field of ['labels', 'annotations', 'finalizers', 'ownerReferences'] as const)
    if (Object.keys(object.metadata[field] ?? {}).length === 0)
      Reflect.deleteProperty(object.metadata, field);
  return object;
}

function generatedName(prefix: string, revision: number): string {
  return prefix.slice(0, 58) + revision.toString(36).padStart(5, '0');
}

/** A creation cannot set a status, except for a Node's. */
function initialStatus(resource: Resource, given: unknown): { status?: unknown } {
  const groupKind = groupKindOf(resource);
  if (groupKind === 'Pod') return { status: { phase: 'Pending' } };
  return groupKind === 'Node' && given !== undefined ? { status: given } : {};
}

function patched(resource: Resource, object: AnyObject, { type, body }: LocalPatch): KubeObject {
  if (type === 'strategic' && isCustomResource(resource))
    throw new ApiError(
      415,
      'UnsupportedMediaType',
      `${resource.kind} is a custom resource, so use a merge patch`,
    );
  try {
    return applyPatch(object, { type, body }) as KubeObject;
  } catch (error) {
    throw new ApiError(422, 'Invalid', (error as Error).message);
  }
}

/** Built-in groups either have no dot, such as `apps`, or end in `.k8s.io`. */
function isCustomResource({ apiVersion }: Resource): boolean {
  return apiVersion.includes('.') && !apiVersion.includes('.k8s.io/');
}

function checkUid({ metadata }: AnyObject, uid: string | undefined): void {
  if (uid !== undefined && uid !== metadata.uid)
    throw new ApiError(409, 'Conflict', `Precondition failed: ${metadata.name} has another UID`);
}

/** The generation counts the changes to anything but metadata and status. */
function nextGeneration(old: AnyObject, next: AnyObject): number {
  const contentOf = ({ metadata, status, ...content }: AnyObject): object => content;
  return (old.metadata.generation ?? 0) + Number(!isDeepStrictEqual(contentOf(old), contentOf(next)));
}

/** A pod that has no node, or has ended, has no containers for a kubelet to stop. */
function graceSecondsOf({ spec, status }: Pod, { gracePeriodSeconds }: DeleteOptions): number {
  if (!spec?.nodeName || status?.phase === 'Succeeded' || status?.phase === 'Failed') return 0;
  return gracePeriodSeconds ?? spec.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS;
}
