import { hasShapeOf } from '@muster/crd-schema';
import type { PersistentVolumeClaimSpec, PodTemplateSpec } from '@muster/kubernetes-api/core/v1';
import * as z from 'zod';
import { serverTemplate } from './pod-template.ts';
import type { Shuffle } from './shuffle.ts';

export interface ClaimTemplate {
  readonly metadata: { readonly name: string };
  readonly spec: PersistentVolumeClaimSpec;
}

/** All that a sync applies to the servers. It is plain JSON. */
export interface ServerSet {
  readonly replicas: number;
  /** Then `replicas` is only a start, even once the autoscaler is off again, until the next sync. */
  readonly isAutoscaled?: boolean;
  readonly template: PodTemplateSpec;
  readonly volumeClaimTemplates: readonly ClaimTemplate[];
  readonly podManagementPolicy: string;
}

export function hasAutoscaler({ spec }: Pick<Shuffle, 'spec'>): boolean {
  return spec.shuffleServer.autoscaler?.enable === true;
}

/** A broken overlay is left out, so do not sync while `policy.brokenPatches` names the servers. */
export function serverSetOf(shuffle: Shuffle): ServerSet {
  const { replicas, autoscaler, volumeClaimTemplates = [], podManagementPolicy } = shuffle.spec.shuffleServer;
  return asJson({
    ...(hasAutoscaler(shuffle)
      ? { replicas: autoscaler?.hpaSpec?.minReplicas ?? 1, isAutoscaled: true }
      : { replicas }),
    template: serverTemplate(shuffle),
    volumeClaimTemplates: volumeClaimTemplates.map(({ volumeNameTemplate: name, spec }) => ({
      metadata: { name },
      spec,
    })),
    podManagementPolicy: podManagementPolicy || 'OrderedReady',
  });
}

/** The servers as they are. Pass their service, so that a number which its autoscaler chose is not taken for a wish. */
export function snapshotOf(
  { replicas, template, volumeClaimTemplates, podManagementPolicy }: ServerSet,
  shuffle?: Shuffle,
): ServerSet {
  const isAutoscaled = (shuffle && hasAutoscaler(shuffle)) || undefined;
  return asJson({ replicas, isAutoscaled, template, volumeClaimTemplates, podManagementPolicy });
}

const serverSet = z.object({
  replicas: z.int32().min(0),
  isAutoscaled: z.boolean().optional(),
  template: z
    .looseObject({ spec: z.looseObject({ containers: z.array(z.unknown()).min(1) }) })
    .refine((template) => hasShapeOf('PodTemplateSpec', template)),
  volumeClaimTemplates: z.array(
    z.object({
      metadata: z.strictObject({ name: z.string() }),
      spec: z.looseObject({}).refine((spec) => hasShapeOf('PersistentVolumeClaimSpec', spec)),
    }),
  ),
  podManagementPolicy: z.enum(['OrderedReady', 'Parallel']),
});

export function isServerSet(value: unknown): value is ServerSet {
  return serverSet.safeParse(value).success;
}

/** Drops what is `undefined`, so that it equals its stored copy. */
function asJson(set: ServerSet): ServerSet {
  return JSON.parse(JSON.stringify(set)) as ServerSet;
}
