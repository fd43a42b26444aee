import { type Action, combine, namesTaken, targetOf, warning, type Work } from '@muster/controller-runtime';
import { controllerReference, isControlledBy, isTerminating, matches } from '@muster/labels';
import type { Census } from '../pods/census.ts';
import type { Scene } from '../scene.ts';
import { type CachedCompanion, type Companion, MANAGED, type WantedCompanion } from './companion.ts';
import { mergePatch } from './merge-patch.ts';

export interface CompanionWork extends Work {
  /** What has to wait for a companion. */
  readonly holds?: Companion['holds'];
}

export function keepCompanions(scene: Scene, census: Census): CompanionWork {
  const parts = scene.companions.map((companion) => keep(scene, companion, census));
  const holds = (['start', 'pods'] as const).find((what) => parts.some((part) => part.holds === what));
  return { ...combine(...parts), holds };
}

/** Deletes those that exist only while the job runs. */
export function removeCompanions(scene: Scene): Work {
  return combine(
    ...scene.companions
      .filter(({ lifetime }) => lifetime === 'run')
      .map((companion) => remove(scene, companion)),
  );
}

function keep(scene: Scene, companion: Companion, census: Census): CompanionWork {
  const { job, observed, framework } = scene;
  const { source, holds } = companion;
  const name = companion.name(job);
  const current = name === undefined ? undefined : observed.find(source, name);
  const wanted = name !== undefined && companion.wanted(job, { framework, census, observed, current });
  if (!wanted) return companion.lifetime === 'run' ? remove(scene, companion) : {};
  if (!current) return { actions: [create(scene, companion, name, wanted)], holds };

  const isOurs = isControlledBy(current, job);
  if (isTerminating(current) || !(isOurs || companion.mayBorrow?.(current))) {
    return { ...namesTaken(source.resource, [current], job), holds };
  }
  const isReady = companion.isReady?.(current) ?? true;
  return {
    actions: isOurs ? update(companion, current, wanted) : [],
    holds: isReady ? undefined : holds,
    // No watch of ours reports on a borrowed object.
    blocked: !isReady && !isOurs,
  };
}

function create(
  { job }: Scene,
  { source: { resource }, onCreated = [] }: Companion,
  name: string,
  wanted: WantedCompanion,
): Action {
  const { content, labels, annotations = {} } = wanted;
  const metadata = {
    namespace: job.namespace,
    name,
    labels: { ...labels, ...MANAGED },
    ...(Object.keys(annotations).length > 0 && { annotations }),
    ownerReferences: [controllerReference(job)],
  };
  return {
    verb: 'create',
    resource,
    object: { apiVersion: resource.apiVersion, kind: resource.kind, metadata, ...content },
    onSuccess: onCreated,
    onFailure: [warning(`FailedCreate${resource.kind}`, `Could not create ${resource.kind} ${name}`)],
  };
}

function update(
  { source: { resource } }: Companion,
  current: CachedCompanion,
  wanted: WantedCompanion,
): Action[] {
  const changes = mergePatch(current.content, wanted.content);
  const isWatched = matches(current.metadata.labels, MANAGED);
  if (!changes && isWatched) return [];
  const onFailure = [
    warning(`FailedUpdate${resource.kind}`, `Could not update ${resource.kind} ${current.metadata.name}`),
  ];
  const body = { ...changes, ...(!isWatched && { metadata: { labels: MANAGED } }) };
  return [{ verb: 'patch', resource, target: targetOf(current), type: 'merge', body, onFailure }];
}

function remove({ job, observed }: Scene, { source, onDeleted = [] }: Companion): Work {
  const { resource } = source;
  const owned = observed.children(source).filter((each) => isControlledBy(each, job) && !isTerminating(each));
  return {
    actions: owned.map((each) => ({
      verb: 'delete',
      resource,
      target: targetOf(each),
      onSuccess: onDeleted,
      onFailure: [
        warning(`FailedDelete${resource.kind}`, `Could not delete ${resource.kind} ${each.metadata.name}`),
      ],
    })),
  };
}
