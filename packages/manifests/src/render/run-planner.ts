import type { Controller, EventSpec } from '@muster/controller-runtime';
import { groupKindOf, NeverSettlesError, Sandbox } from '@muster/controller-runtime/sandbox';
import { Jobs, type KubeObject, Pods, type Resource, type Stored } from '@muster/kube-client';

/**
 * The limit on one workload's objects, as compact JSON. Some frameworks list every replica in each pod, so the size of
 * a job's objects grows with the square of its replicas.
 */
export const MAX_RENDERED_BYTES = 64 * 2 ** 20;

/** The clock stands still at this time, so that no deadline passes and the output is the same on every run. */
const NOW = Date.UTC(2000, 0, 1);

const READY = { status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] } };
const SUCCEEDED = { status: { phase: 'Succeeded', conditions: null } };

export class RenderError extends Error {
  override readonly name = 'RenderError';
}

export interface PlannerResult {
  /** What the planner created, kind by kind. */
  readonly objects: KubeObject[];
  /** What is created only once pods among `objects` are ready or have succeeded: a launcher Job, or a later step's pods. */
  readonly later: KubeObject[];
  /** What the controller would go on reporting. */
  readonly events: readonly EventSpec[];
}

/** What another pod waits for this one to reach, if anything. */
export type Awaited = (pod: KubeObject) => 'Ready' | 'Complete' | undefined;

/** Runs a planner on a new owner, beside `existing`, until it has nothing left to write. Throws `RenderError`. */
export function runPlanner(
  controller: Controller,
  owner: KubeObject,
  existing: readonly KubeObject[],
  awaited: Awaited = () => undefined,
): PlannerResult {
  const sandbox = new Sandbox(controller, { namespace: owner.metadata?.namespace, now: NOW });
  admitPodGroups(sandbox);
  const watched = new Map(controller.watches.map(({ resource }) => [groupKindOf(resource), resource]));
  /** By group and kind, in the order that each first appears; then by uid. */
  const created = new Map<string, Map<string, KubeObject>>();
  for (const { apiVersion = '', kind = '', metadata, ...content } of existing) {
    const resource = watched.get(groupKindOf({ apiVersion, kind }));
    if (!resource) continue;
    sandbox.put(resource, {
      ...content,
      metadata: { ...metadata, namespace: owner.metadata?.namespace, uid: undefined },
    });
    created.set(groupKindOf(resource), new Map());
  }
  sandbox.put(controller.owners.resource, owner);

  let bytes = 0;
  sandbox.cluster.subscribe(({ resource, object, before, after }) => {
    const ofKind = created.get(groupKindOf(resource)) ?? new Map<string, KubeObject>();
    if (!after) return void ofKind.delete(object.metadata.uid);
    if (before && !ofKind.has(object.metadata.uid)) return;
    const manifest = withoutServerFields(object);
    created.set(groupKindOf(resource), ofKind.set(object.metadata.uid, manifest));
    if (!before) bytes += JSON.stringify(manifest).length;
    if (bytes > MAX_RENDERED_BYTES)
      throw new RenderError(
        `its objects take more than ${MAX_RENDERED_BYTES / 2 ** 20} MiB; render it with fewer replicas`,
      );
  });
  settle(sandbox);
  const objects = [...created.values()].flatMap((ofKind) => [...ofKind.values()]);
  const { events = [] } = sandbox.plan();
  const jobs = groupKindOf(Jobs);
  const awaitsLauncher = watched.has(jobs) && !created.has(jobs);
  const later: KubeObject[] = [];
  const seen = new Set([...created.values()].flatMap((ofKind) => [...ofKind.keys()]));
  let newest = objects;
  while (advancePods(sandbox, newest, awaitsLauncher ? () => 'Ready' : awaited)) {
    const unseen = [...created.values()].flatMap((ofKind) => [...ofKind]).filter(([uid]) => !seen.has(uid));
    for (const [uid] of unseen) seen.add(uid);
    newest = unseen.map(([, object]) => object);
    later.push(...newest);
  }
  return { objects, later, events };
}

/** Brings the pods among `objects` to the state that is awaited of them, and returns whether there were any. */
function advancePods(sandbox: Sandbox, objects: readonly KubeObject[], awaited: Awaited): boolean {
  const pods = objects.filter((object) => object.kind === 'Pod' && awaited(object));
  for (const pod of pods)
    sandbox.edit(Pods, pod.metadata?.name ?? '', awaited(pod) === 'Ready' ? READY : SUCCEEDED);
  if (pods.length > 0) settle(sandbox);
  return pods.length > 0;
}

function settle(sandbox: Sandbox): void {
  try {
    sandbox.settle();
  } catch (error) {
    throw error instanceof NeverSettlesError ? new RenderError(error.message) : error;
  }
}

/** With Volcano, pods are created only once their PodGroup is admitted, so this admits each one as Volcano would. */
function admitPodGroups({ cluster }: Sandbox): void {
  const status = { phase: 'Inqueue' };
  const admit = (resource: Resource, group: KubeObject) => cluster.put(resource, { ...group, ...{ status } });
  cluster.subscribe(({ resource, object, before }) => {
    if (!before && groupKindOf(resource) === 'PodGroup.scheduling.volcano.sh') admit(resource, object);
  });
}

function withoutServerFields(object: Stored<KubeObject> & { readonly status?: unknown }): KubeObject {
  const { status, ...manifest } = object;
  const { uid, resourceVersion, generation, creationTimestamp, ...metadata } = object.metadata;
  return { ...manifest, metadata };
}
