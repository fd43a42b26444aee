import {
  childSource,
  type Notice,
  type Observed,
  type Source,
  type Tracked,
  trimMetadata,
} from '@muster/controller-runtime';
import type { JobSpec } from '@muster/crd-schema';
import type { KubeObject, Resource, Stored } from '@muster/kube-client';
import { formatSelector, LabelKey, type Labels } from '@muster/labels';
import type { PolicyRule } from '@muster/kubernetes-api/rbac/v1';
import type { Framework } from '../framework.ts';
import type { Job } from '../job.ts';
import type { Census } from '../pods/census.ts';

/** The top-level fields that we keep as wanted, such as `spec` or `data`. */
export type Content = Readonly<Record<string, unknown>>;

export interface CachedCompanion extends Tracked {
  readonly content: Content;
  readonly phase?: string | undefined;
}

export interface CompanionContext {
  readonly framework: Framework;
  readonly census: Census;
  readonly observed: Observed;
  readonly current: CachedCompanion | undefined;
}

export interface WantedCompanion {
  readonly content: Content;
  /** These two are set at creation only. */
  readonly labels?: Labels;
  readonly annotations?: Labels;
}

/** A child of which a job has at most one, such as a ConfigMap or an autoscaler. */
export interface Companion<Spec extends JobSpec = JobSpec, Type extends string = string> {
  readonly source: Source<CachedCompanion>;
  /** `undefined` for a job that cannot have one. */
  name(job: Job<Spec, Type>): string | undefined;
  /** `undefined` when it should not exist now. */
  wanted(job: Job<Spec, Type>, context: CompanionContext): WantedCompanion | undefined;
  /** With `run` it is deleted when the job is suspended or ends. With `job` it goes with the job. */
  readonly lifetime: 'run' | 'job';
  /** What waits until it exists and is ready: the creation of `pods`, or the job's `start` as well. */
  readonly holds?: 'pods' | 'start';
  isReady?(current: CachedCompanion): boolean;
  /** Whether an object that has its name, but is not the job's, may be used as it is. */
  mayBorrow?(existing: CachedCompanion): boolean;
  /** Rights that it hands on to pods. Kubernetes lets the operator grant only what it has itself. */
  readonly grants?: readonly PolicyRule[];
  readonly onCreated?: readonly Notice[];
  readonly onDeleted?: readonly Notice[];
}

/** Companions have no replica labels, so this one lets us watch them without watching their whole kind. */
export const MANAGED: Labels = { [LabelKey.managedBy]: 'training-operator' };

export function companionSource<T extends KubeObject>(
  resource: Resource<T>,
  keep: (object: Stored<T>) => Omit<CachedCompanion, 'metadata'>,
): Source<CachedCompanion> {
  return childSource({
    resource,
    labelSelector: formatSelector(MANAGED),
    trim: (object): CachedCompanion => ({
      metadata: trimMetadata(object.metadata, [LabelKey.managedBy]),
      ...keep(object),
    }),
  });
}
