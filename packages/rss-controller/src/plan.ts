import { type Observed, type Plan, warning } from '@muster/controller-runtime';
import {
  applyShuffleDefaults,
  type FieldError,
  formatFieldErrors,
  MAX_COORDINATORS,
  readShuffleAnnotations,
  RemoteShuffleService,
  SHUFFLE_FINALIZER,
  ShuffleAnnotation,
  type ShuffleStatus,
  validateShuffleService,
} from '@muster/crd-schema';
import { isControlledBy, isTerminating } from '@muster/labels';
import { serverSetName, type Shuffle, statefulSets } from './objects/index.ts';
import { coordinatorNames } from './objects/names.ts';
import { deployments } from './objects/sources.ts';
import { isUnborn, type Scene } from './scene.ts';
import { serve } from './serve.ts';
import { isServerOf, serverPods } from './server-source.ts';
import type { CachedService } from './service-source.ts';
import { keepStatus, lastStatus } from './status.ts';
import { tearDown } from './teardown.ts';

const { apiVersion, kind } = RemoteShuffleService;
const INVALID = 'InvalidSpec';

export function describeService({ metadata, spec, annotations }: CachedService): Shuffle {
  const { namespace = '', name, uid } = metadata;
  return {
    apiVersion,
    kind,
    namespace,
    name,
    uid,
    spec: applyShuffleDefaults(spec),
    policy: readShuffleAnnotations(annotations),
  };
}

/** Decides one pass over one service. */
export function plan(service: CachedService, observed: Observed, now: number): Plan<ShuffleStatus> {
  const scene = sceneOf(service, observed, now);
  if (isTerminating(service)) return tearDown(scene);
  // Before any server exists, for a service that was created without the webhook.
  if (!service.finalizers.includes(SHUFFLE_FINALIZER)) {
    return { patch: { value: { metadata: { finalizers: [...service.finalizers, SHUFFLE_FINALIZER] } } } };
  }

  const { metadata, spec } = service;
  const { errors, warnings } = validateShuffleService(
    { apiVersion, kind, metadata: { name: metadata.name }, spec },
    { stored: true },
  );
  const faults = [...errors, ...scene.shuffle.policy.problems];
  const obstacles = faults.filter(forbidsSync);
  // Our rules are stricter than the Go operator's, so they never stop a service that runs.
  const isRefused = isUnborn(scene) && scene.servers.size === 0 && errors.length + obstacles.length > 0;
  const planned: Plan<ShuffleStatus> = isRefused
    ? keepStatus(scene, {
        phase: 'Failed',
        problems: [{ reason: INVALID, message: formatFieldErrors(faults) }],
        waits: [],
        replicas: 0,
      })
    : serve(
        scene,
        obstacles.map((error) => ({
          reason: INVALID,
          message: `sync waits until this is corrected: ${formatFieldErrors([error])}`,
        })),
      );

  const complaints = [
    ...(faults.length > 0 ? [warning(INVALID, formatFieldErrors(faults))] : []),
    ...(warnings.length > 0 ? [warning('DoubtfulSpec', warnings.join('; '))] : []),
  ];
  return { ...planned, standing: [...complaints, ...(planned.standing ?? [])] };
}

/** With these we could not tell which servers to replace, or with what. */
function forbidsSync({ path }: FieldError): boolean {
  return (
    path.includes('upgradeStrategy') ||
    path.includes('shuffleServer.replicas') ||
    path.endsWith('shuffleServer.autoscaler.hpaSpec.minReplicas') ||
    path.includes(ShuffleAnnotation.serverPodPatch)
  );
}

/** The Go operator's CRD lets any count through. One past the limit leaves the coordinators that there are. */
function withUsableCount(shuffle: Shuffle, observed: Observed): Shuffle {
  const { spec } = shuffle;
  if (spec.coordinator.count <= MAX_COORDINATORS) return shuffle;
  const existing = coordinatorNames(shuffle, MAX_COORDINATORS).findLastIndex((name) =>
    observed.find(deployments, name),
  );
  return { ...shuffle, spec: { ...spec, coordinator: { ...spec.coordinator, count: existing + 1 } } };
}

function sceneOf(service: CachedService, observed: Observed, now: number): Scene {
  const shuffle = withUsableCount(describeService(service), observed);
  const named = observed.find(statefulSets, serverSetName(shuffle));
  const servers = observed.children(serverPods).filter((server) => isServerOf(shuffle, server));
  return {
    service,
    shuffle,
    record: service.recollection.record,
    status: lastStatus(service, observed),
    servers: new Map(servers.map((server) => [server.metadata.name, server])),
    set: named && isControlledBy(named, shuffle) ? named : undefined,
    observed,
    now,
  };
}
