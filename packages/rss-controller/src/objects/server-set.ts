import { hasShapeOf } from '@muster/crd-schema';
import type { PersistentVolumeClaimSpec, PodTemplateSpec } from '@muster/kubernetes-api/core/v1';
import * as z from 'zod';
import { serverTemplate } from './pod-template.ts';
import type { ShuffleOwner } from './shuffle-owner.ts';

export interface ClaimTemplate {
  readonly metadata: { readonly name: string };
  readonly spec: PersistentVolumeClaimSpec;
}

/**
 * Everything that a sync applies to the shuffle servers' StatefulSet. It is plain JSON, and is stored in the record.
 */
export interface ServerSet {
  readonly replicas: number;
  /**
   * If set, `replicas` is only the initial number. That holds until the next sync, even if the autoscaler is turned
   * off.
   */
  readonly isAutoscaled?: boolean;
  readonly template: PodTemplateSpec;
  readonly volumeClaimTemplates: readonly ClaimTemplate[];
  readonly podManagementPolicy: string;
}

export function hasAutoscaler({ spec }: Pick<ShuffleOwner, 'spec'>): boolean {
  return spec.shuffleServer.autoscaler?.enable === true;
}

/**
 * A broken overlay is left out of the result, so do not sync while `policy.brokenPatches` names the shuffle servers.
 */
export function serverSetOf(shuffle: ShuffleOwner): ServerSet {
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

/**
 * A `ServerSet` for the StatefulSet as it is. Pass `shuffle`, so that replicas chosen by its autoscaler are not fixed.
 */
export function snapshotOf(
  { replicas, template, volumeClaimTemplates, podManagementPolicy }: ServerSet,
  shuffle?: ShuffleOwner,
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

/** Drops `undefined` fields, so that the value equals its stored copy. */
function asJson(set: ServerSet): ServerSet {
  return JSON.parse(JSON.stringify(set)) as ServerSet;
}
