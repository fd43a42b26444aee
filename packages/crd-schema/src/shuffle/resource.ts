import type { ObjectMeta } from '@muster/kubernetes-api/meta/v1';
import { changeAt, mapChildren, type OpenApiSchema } from '../schema/open-api-schema.ts';
import type { ResourceDefinition } from '../schema/resource-definition.ts';
import { essentialRules, stricterRules } from './rules.ts';
import { shuffleServiceSpec, type ShuffleServiceSpec } from './spec.ts';
import { shuffleStatus, type ShuffleStatus } from './status.ts';

/** Keeps the RemoteShuffleService, and so its coordinators, from being deleted until the last shuffle server has been drained. */
export const SHUFFLE_FINALIZER = 'WaitingShuffleServer';

export interface ShuffleService {
  readonly apiVersion?: string;
  readonly kind?: string;
  readonly metadata: ObjectMeta;
  /** Uniffle's own CRD does not require it. */
  readonly spec?: ShuffleServiceSpec;
  readonly status?: ShuffleStatus;
}

export const RemoteShuffleService: ResourceDefinition<ShuffleServiceSpec> = {
  apiVersion: 'uniffle.apache.org/v1alpha1',
  kind: 'RemoteShuffleService',
  singular: 'remoteshuffleservice',
  plural: 'remoteshuffleservices',
  shortNames: ['rss'],
  namespaced: true,
  description: 'An Apache Uniffle cluster: coordinators, and servers that hold shuffle data.',
  spec: shuffleServiceSpec,
  status: shuffleStatus,
  rules: [...essentialRules, ...stricterRules],
  columns: [
    { name: 'UpgradeStrategyType', type: 'string', jsonPath: '.spec.shuffleServer.upgradeStrategy.type' },
    { name: 'Phase', type: 'string', jsonPath: '.status.phase' },
    { name: 'Coordinators', type: 'integer', jsonPath: '.status.coordinators.ready' },
    { name: 'Servers', type: 'integer', jsonPath: '.status.servers.ready' },
    { name: 'Wanted', type: 'integer', jsonPath: '.status.servers.wanted' },
    { name: 'Reason', type: 'string', jsonPath: '.status.reason', priority: 1 },
    { name: 'Age', type: 'date', jsonPath: '.metadata.creationTimestamp' },
  ],
  adjustSchema: (schema) => changeAt(schema, ['spec'], (spec) => withoutListKeys(spec, 'spec')),
};

/** Removes the keys of lists. In Uniffle's CRD only a sidecar's ports have keys, so a stored object may repeat items elsewhere. */
function withoutListKeys(schema: OpenApiSchema, field: string): OpenApiSchema {
  const { 'x-kubernetes-list-type': type, 'x-kubernetes-list-map-keys': keys, ...plain } = schema;
  return mapChildren(type === 'atomic' || (keys && field === 'ports') ? schema : plain, withoutListKeys);
}
