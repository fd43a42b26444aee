// A job takes the defaults that hold when the operator first acts on it. They are stored in its record before its first
// pod is created, and later changes to the defaults do not reach it.

import { type ObservedState, warning } from '@muster/controller-runtime';
import { type JobDefaults, RunPolicyDefault } from '@muster/crd-schema';
import { parseTime } from '../deadline.ts';
import type { ChosenDefaults } from '../engine.ts';
import type { CachedJob } from '../job-source.ts';
import type { Settings } from '../settings.ts';
import { hasStarted } from '../status/lifecycle.ts';
import { namespaces } from './namespaces.ts';

/** A job that is applied together with its Namespace may reach its cache before the Namespace reaches the other. */
const NAMESPACE_WAIT_MS = 10_000;

export function chooseDefaults(
  settings: Settings,
  { metadata, status, runtimeDefaults, loadedRecord: { record } }: CachedJob,
  observed: ObservedState,
  now: number,
): ChosenDefaults {
  if (record.defaults) return { values: record.defaults };
  const { jobDefaults: installation = {}, readsNamespaceDefaults } = settings;
  const ofEarlierReleases = Object.entries(installation).filter(([key]) => !isRunPolicyKey(key));
  // Another operator started it. Earlier releases applied the installation's annotations, so it keeps those. It gets
  // nothing else: a deadline or a time to live that it never had could end or delete it at once.
  if (hasStarted(status))
    return { values: bySource(Object.fromEntries(ofEarlierReleases), {}, runtimeDefaults) };

  const namespace = readsNamespaceDefaults ? observed.find(namespaces, metadata.namespace ?? '') : undefined;
  const values = bySource(installation, namespace?.defaults, runtimeDefaults);
  const chosen = {
    values,
    needStoring: !!values.namespace || !!values.runtime || Object.keys(installation).some(isRunPolicyKey),
  };
  if (namespace || !readsNamespaceDefaults) return chosen;

  const watch = observed.watchState(namespaces);
  // As with every cache, the first list is awaited. It soon succeeds or fails, and either reconciles the job again.
  if (watch.kind === 'syncing') return { values, awaitedUntil: now + NAMESPACE_WAIT_MS };
  const awaitedUntil = (parseTime(metadata.creationTimestamp) ?? 0) + NAMESPACE_WAIT_MS;
  if (watch.kind === 'synced' && now < awaitedUntil) return { values, awaitedUntil };
  const why = watch.kind === 'failing' ? watch.problem : 'the watch on Namespaces does not show it';
  const message = `It starts without any defaults of its namespace, which cannot be read: ${why}`;
  return { ...chosen, reports: [warning('NamespaceUnreadable', message)] };
}

const isRunPolicyKey = (key: string): boolean => Object.values<string>(RunPolicyDefault).includes(key);

type Values = Readonly<Record<string, string>>;

function bySource(installation: Values, namespace: Values = {}, runtime: Values = {}): JobDefaults {
  return {
    ...(Object.keys(installation).length > 0 && { installation }),
    ...(Object.keys(namespace).length > 0 && { namespace }),
    ...(Object.keys(runtime).length > 0 && { runtime }),
  };
}
