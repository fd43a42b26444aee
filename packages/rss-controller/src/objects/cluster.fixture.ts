import type { Action, ObservedState, Source, CachedObject, ChildPlan } from '@muster/controller-runtime';
import { applyShuffleDefaults, readShuffleAnnotations, RemoteShuffleService } from '@muster/crd-schema';
import type { StatefulSetSpec } from '@muster/kubernetes-api/apps/v1';
import type { HorizontalPodAutoscalerSpec } from '@muster/kubernetes-api/autoscaling/v2';
import type { ServiceSpec } from '@muster/kubernetes-api/core/v1';
import type { ObjectMeta } from '@muster/kubernetes-api/meta/v1';
import { reconcileStatefulSet, reconcileSupportingObjects, serverSetOf, type ShuffleOwner } from './index.ts';
import { strategicMerge } from './strategic-merge.ts';

/** The fields that tests read, of all the kinds together. */
export interface Json {
  kind: string;
  metadata: ObjectMeta & { name: string };
  spec: StatefulSetSpec & Omit<ServiceSpec, 'selector'> & Partial<HorizontalPodAutoscalerSpec>;
  data: Record<string, string>;
  immutable?: boolean;
  status?: object;
}

export interface Given {
  readonly name?: string;
  readonly configMapName?: string;
  readonly coordinator?: object;
  readonly shuffleServer?: object;
  readonly annotations?: Record<string, string>;
}

export function shuffleOf({
  name = 'demo',
  annotations,
  coordinator,
  shuffleServer,
  ...rest
}: Given = {}): ShuffleOwner {
  const role = { image: 'uniffle:1', xmxSize: '1G', configDir: '/conf' };
  const spec = {
    configMapName: 'conf',
    ...rest,
    coordinator: { ...role, ...coordinator },
    shuffleServer: { ...role, upgradeStrategy: { type: 'FullUpgrade' }, ...shuffleServer },
  };
  const { apiVersion, kind } = RemoteShuffleService;
  return {
    apiVersion,
    kind,
    namespace: 'spark',
    name,
    uid: `uid-${name}`,
    spec: applyShuffleDefaults(spec),
    policy: readShuffleAnnotations(annotations),
  };
}

export const FILES = { 'coordinator.conf': '', 'server.conf': '', 'log4j2.xml': '' };

export const summary = ({ actions = [] }: ChildPlan): string[] =>
  actions.map((action) => `${action.verb} ${action.resource.kind} ${nameOf(action)}`);

const nameOf = (action: Action) => (action.verb === 'create' ? action.object.metadata : action.target).name;

/** Whole objects, which planners see through their sources and change through their actions. It adds no defaults. */
export class Cluster {
  readonly #objects = new Map<string, Json>();
  #version = 0;

  constructor(data: object | null = FILES) {
    if (data) this.put({ kind: 'ConfigMap', metadata: { name: 'conf' }, data });
  }

  readonly observed: ObservedState = {
    find: (source, name) => this.#trimmed(source).find(({ metadata }) => metadata.name === name),
    children: (source) => this.#trimmed(source),
    departed: () => [],
    pollResult: () => undefined,
    writtenStatus: undefined,
  };

  #trimmed<T extends CachedObject>(source: Source<T>): T[] {
    return this.all(source.resource.kind).map((object) => source.trim(object as never, undefined));
  }

  all(kind?: string): Json[] {
    return [...this.#objects.values()].filter((object) => kind === undefined || object.kind === kind);
  }

  names(kind: string): string[] {
    return this.all(kind)
      .map(({ metadata }) => metadata.name)
      .sort();
  }

  get(kind: string, name: string): Json {
    const object = this.#objects.get(`${kind}/${name}`);
    if (!object) throw new Error(`There is no ${kind} ${name}`);
    return object;
  }

  put(given: object): void {
    const object = given as Json;
    const key = `${object.kind}/${object.metadata.name}`;
    const old = this.#objects.get(key);
    const generation =
      (old?.metadata.generation ?? 0) + Number(JSON.stringify(old?.spec) !== JSON.stringify(object.spec));
    const metadata = {
      namespace: 'spark',
      uid: key,
      ...object.metadata,
      generation,
      resourceVersion: `${++this.#version}`,
    };
    this.#objects.set(key, JSON.parse(JSON.stringify({ ...object, metadata })));
  }

  edit(kind: string, name: string, change: (object: Json) => unknown): void {
    const object = structuredClone(this.get(kind, name));
    change(object);
    this.put(object);
  }

  delete(kind: string, name: string): void {
    this.#objects.delete(`${kind}/${name}`);
  }

  apply(plan: ChildPlan): string[] {
    for (const action of plan.actions ?? []) {
      const { kind } = action.resource;
      if (action.verb === 'create') this.put(action.object);
      else if (action.verb === 'delete') this.delete(kind, nameOf(action));
      else {
        const merge = action.type === 'merge' ? jsonMerge : strategicMerge;
        this.put(merge(this.get(kind, nameOf(action)), JSON.parse(JSON.stringify(action.body))) as Json);
      }
    }
    return summary(plan);
  }

  /** What the Deployment controller would report once the coordinators run, or fail to. */
  report(name?: string, ready = 1): void {
    for (const each of name ? [name] : this.names('Deployment')) {
      this.edit('Deployment', each, (live) => {
        live.status = {
          observedGeneration: live.metadata.generation,
          replicas: 1,
          updatedReplicas: 1,
          readyReplicas: ready,
          availableReplicas: ready,
        };
      });
    }
  }

  supporting(shuffle: ShuffleOwner, options: Partial<Parameters<typeof reconcileSupportingObjects>[2]> = {}) {
    return reconcileSupportingObjects(shuffle, this.observed, {
      excluded: [],
      exists: () => true,
      ...options,
    });
  }

  servers(shuffle: ShuffleOwner, options: Partial<Parameters<typeof reconcileStatefulSet>[2]> = {}) {
    return reconcileStatefulSet(shuffle, this.observed, {
      wanted: serverSetOf(shuffle),
      onDelete: false,
      ...options,
    });
  }

  /** Plans and applies until nothing is left to do, and gives every write. */
  settle(shuffle: ShuffleOwner): string[] {
    const writes: string[] = [];
    for (let pass = 0; pass < 10; pass += 1) {
      const supporting = this.supporting(shuffle);
      const done = [
        ...this.apply(supporting),
        ...(supporting.isConfigured ? this.apply(this.servers(shuffle)) : []),
      ];
      if (done.length === 0) return writes;
      writes.push(...done);
      this.report();
    }
    throw new Error(`It never settles: ${writes.slice(-5).join(', ')}`);
  }
}

export function settled(shuffle: ShuffleOwner): Cluster {
  const cluster = new Cluster();
  cluster.settle(shuffle);
  return cluster;
}

function jsonMerge(base: unknown, patch: unknown): unknown {
  if (typeof patch !== 'object' || patch === null || Array.isArray(patch)) return patch ?? undefined;
  const changes = Object.entries(patch).map(([key, value]) => [
    key,
    jsonMerge((base as Record<string, unknown> | undefined)?.[key], value),
  ]);
  return { ...(base as object), ...Object.fromEntries(changes) };
}
