import type { Action, ChildPlan, ObservedState } from '@muster/controller-runtime';
import { describeWrite, Sandbox } from '@muster/controller-runtime/sandbox';
import { applyShuffleDefaults, readShuffleAnnotations, RemoteShuffleService } from '@muster/crd-schema';
import type { Resource } from '@muster/kube-client';
import type { StatefulSetSpec } from '@muster/kubernetes-api/apps/v1';
import type { HorizontalPodAutoscalerSpec } from '@muster/kubernetes-api/autoscaling/v2';
import type { ServiceSpec } from '@muster/kubernetes-api/core/v1';
import type { ObjectMeta } from '@muster/kubernetes-api/meta/v1';
import { shuffleController } from '../controller.ts';
import { reconcileStatefulSet, reconcileSupportingObjects, serverSetOf, type ShuffleOwner } from './index.ts';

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

export const NOW = Date.parse('2030-01-01T00:00:00Z');

const controller = shuffleController();
const RESOURCES = new Map(
  [controller.owners, ...controller.watches].map(({ resource }) => [resource.kind, resource]),
);
const resourceOf = (kind: string) => RESOURCES.get(kind) as Resource;

/** The shuffle controller in a sandbox, with shorthands for testing the planners of its children one by one. */
export class Cluster {
  readonly sandbox = new Sandbox(controller, { namespace: 'spark', now: NOW });
  /** The RemoteShuffleService that was last planned for. */
  #ownerName = '';

  constructor(data: object | null = FILES) {
    if (data) this.put({ kind: 'ConfigMap', metadata: { name: 'conf' }, data });
    this.#observe(shuffleOf());
  }

  get observed(): ObservedState {
    return this.sandbox.observe(this.#ownerName);
  }

  #observe({ kind, name, uid, spec }: ShuffleOwner): ObservedState {
    this.put({ kind, metadata: { name, uid }, spec });
    this.#ownerName = name;
    return this.observed;
  }

  /** Every object that has an owner. */
  children(): Json[] {
    const all = [...RESOURCES.values()].flatMap((resource) => this.sandbox.list(resource));
    return all.filter(({ metadata }) => metadata.ownerReferences) as unknown as Json[];
  }

  names(kind: string): string[] {
    return this.sandbox.names(resourceOf(kind));
  }

  get(kind: string, name: string): Json {
    const object = this.sandbox.get(resourceOf(kind), name);
    if (!object) throw new Error(`There is no ${kind} ${name}`);
    return object as unknown as Json;
  }

  put(object: { kind: string; [field: string]: unknown } | Json): void {
    this.sandbox.put(resourceOf(object.kind), object);
  }

  edit(kind: string, name: string, change: (object: Json) => unknown): void {
    const object = structuredClone(this.get(kind, name));
    change(object);
    this.put(object);
  }

  delete(kind: string, name: string): void {
    this.sandbox.remove(resourceOf(kind), name);
  }

  apply({ actions }: ChildPlan): string[] {
    return this.sandbox.execute({ actions }, { name: this.#ownerName }).map(describeWrite);
  }

  /** What the Deployment controller would report once the coordinators run, or fail to. */
  reportReady(name?: string, ready = 1): void {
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
    return reconcileSupportingObjects(shuffle, this.#observe(shuffle), {
      excluded: [],
      exists: () => true,
      ...options,
    });
  }

  servers(shuffle: ShuffleOwner, options: Partial<Parameters<typeof reconcileStatefulSet>[2]> = {}) {
    return reconcileStatefulSet(shuffle, this.#observe(shuffle), {
      wanted: serverSetOf(shuffle),
      onDelete: false,
      ...options,
    });
  }

  /** Plans and applies until nothing is left to do, and returns every write. */
  settle(shuffle: ShuffleOwner): string[] {
    const writes: string[] = [];
    for (let round = 0; round < 10; round += 1) {
      const supporting = this.supporting(shuffle);
      const done = [
        ...this.apply(supporting),
        ...(supporting.isConfigured ? this.apply(this.servers(shuffle)) : []),
      ];
      if (done.length === 0) return writes;
      writes.push(...done);
      this.reportReady();
    }
    throw new Error(`It never settles: ${writes.slice(-5).join(', ')}`);
  }
}

export function settled(shuffle: ShuffleOwner): Cluster {
  const cluster = new Cluster();
  cluster.settle(shuffle);
  return cluster;
}
