import {
  hasStatus,
  type KubeClient,
  type KubeObject,
  mayHaveLanded,
  type RequestOptions,
  type Resource,
  type Stored,
} from '@muster/kube-client';
import { controllerOf } from '@muster/labels';
import { createMergePatch } from '../patches/merge-patch.ts';
import { applyStrategicPatch } from '../patches/strategic-merge.ts';
import type { Action, CreateAction, DeleteAction, PatchAction, Target } from './plan.ts';

/** How one write ended. Only `unknown` and `failed` are errors. */
export type WriteOutcome =
  /**
   * `changedLabels` are the keys of any labels that were sent, and that an admission webhook removed or changed. The watch
   * may then never show the object, so its `resourceVersion` is given too.
   */
  | {
      readonly kind: 'created';
      readonly uid: string;
      readonly changedLabels?: readonly string[];
      readonly resourceVersion?: string;
    }
  | { readonly kind: 'patched'; readonly object: Stored<KubeObject> }
  | { readonly kind: 'deleted' }
  /** The name is in use: by the very child that was to be made (`ours`), or by another object. */
  | { readonly kind: 'exists'; readonly ours: boolean }
  /** The target no longer exists, or its name now belongs to another uid. */
  | { readonly kind: 'gone' }
  /** No answer came, or a 5xx did, so the write may have taken effect. */
  | { readonly kind: 'unknown'; readonly error: unknown }
  | { readonly kind: 'failed'; readonly error: unknown };

/** A request was held back because the process is stopping or its plan is out of date. It is not reported as a failure. */
export class Interrupted extends Error {
  override readonly name = 'Interrupted';
}

/** Sends one action. It never rejects. */
export async function perform(
  client: KubeClient,
  action: Action,
  options: RequestOptions = {},
): Promise<WriteOutcome> {
  try {
    switch (action.verb) {
      case 'create':
        return await create(client, action, options);
      case 'patch':
        return await patch(client, action, options);
      case 'delete':
        return await remove(client, action, options);
    }
  } catch (error) {
    return { kind: mayHaveLanded(error) ? 'unknown' : 'failed', error };
  }
}

/** Whether an uncached read shows this very object, and not being deleted. */
export async function isLive(
  client: KubeClient,
  resource: Resource,
  target: Target,
  options?: RequestOptions,
): Promise<boolean> {
  const live = await client.get(resource, target, options);
  return live?.metadata.uid === target.uid && live.metadata.deletionTimestamp === undefined;
}

async function create(
  client: KubeClient,
  { resource, object, generate }: CreateAction,
  options: RequestOptions,
): Promise<WriteOutcome> {
  try {
    const { uid, labels, resourceVersion } = await client.submit(
      resource,
      { ...object, ...generate?.() },
      options,
    );
    const sent = object.metadata.labels ?? {};
    const changedLabels = Object.keys(sent).filter((key) => labels?.[key] !== sent[key]);
    return { kind: 'created', uid, ...(changedLabels.length > 0 && { changedLabels, resourceVersion }) };
  } catch (error) {
    if (!hasStatus(error, 409) || error.reason !== 'AlreadyExists') throw error;
    const holder = await client.get(resource, object.metadata, options);
    const owner = controllerOf(object)?.uid;
    return {
      kind: 'exists',
      ours: owner !== undefined && holder !== undefined && controllerOf(holder)?.uid === owner,
    };
  }
}

async function patch(
  client: KubeClient,
  action: PatchAction,
  options: RequestOptions,
): Promise<WriteOutcome> {
  const { resource, target, type } = action;
  const body = {
    ...action.body,
    ...action.generate?.(),
    metadata: { ...action.body.metadata, uid: target.uid },
  };
  try {
    return { kind: 'patched', object: await client.patch(resource, target, { type, body }, options) };
  } catch (error) {
    if (hasStatus(error, 404)) return { kind: 'gone' };
    if (hasStatus(error, 415) && type === 'strategic') return patchCustomResource(client, action, options);
    // A wrong uid is refused with the same codes as a bad patch, so only a read tells them apart.
    if (
      hasStatus(error, 409, 422) &&
      (await client.get(resource, target, options))?.metadata.uid !== target.uid
    ) {
      return { kind: 'gone' };
    }
    throw error;
  }
}

/**
 * Only built-in kinds accept a strategic merge patch, by which `adopt` and `release` change one owner reference. For a
 * custom resource it is applied here, and the result is sent on the condition that the object has not changed since.
 */
async function patchCustomResource(
  client: KubeClient,
  action: PatchAction,
  options: RequestOptions,
): Promise<WriteOutcome> {
  const current = await client.get(action.resource, action.target, options);
  if (current?.metadata.uid !== action.target.uid) return { kind: 'gone' };
  const changes = createMergePatch(current, applyStrategicPatch(current, action.body) as object) ?? {};
  const metadata = { ...(changes['metadata'] as object), resourceVersion: current.metadata.resourceVersion };
  return patch(client, { ...action, type: 'merge', body: { ...changes, metadata } }, options);
}

async function remove(
  client: KubeClient,
  { resource, target, force, gracePeriodSeconds }: DeleteAction,
  options: RequestOptions,
): Promise<WriteOutcome> {
  try {
    return {
      kind: await client.delete(resource, target, {
        ...options,
        uid: target.uid,
        propagationPolicy: 'Background',
        gracePeriodSeconds: force ? 0 : gracePeriodSeconds,
      }),
    };
  } catch (error) {
    if (hasStatus(error, 409) && (await client.get(resource, target, options))?.metadata.uid !== target.uid) {
      return { kind: 'gone' };
    }
    throw error;
  }
}
