import type { Drain } from '@muster/crd-schema';
import { userConfigMaps } from '../conf/config-map.ts';
import { longIn, readProperties } from '../conf/properties.ts';
import { coordinatorPods } from '../coordinator-source.ts';
import type { ReconcileContext } from '../reconcile-context.ts';
import type { CoordinatorViews } from './coordinator-views.ts';

const CHECK_INTERVAL_KEY = 'rss.coordinator.exclude.nodes.check.interval.ms';
const DEFAULT_CHECK_INTERVAL_MS = 60_000;
/** The kubelet delivers the file as soon as we annotate the pod, which takes far less than this. */
const DELIVERY_MS = 30_000;

/**
 * The Deployments whose coordinator has had time to load the exclude file, and has loaded no line of it. One that
 * version 0.1.0 started has a path without `file://`, and may be looking for the file on HDFS.
 */
export function notReadingExcludeFile(
  { shuffle, observed, now }: ReconcileContext,
  drains: readonly Drain[],
  coordinators: CoordinatorViews,
): string[] {
  const since = Math.min(
    ...drains.flatMap(({ step, unloadedSince }) => (step === 'Excluding' && unloadedSince) || []),
  );
  if (!('views' in coordinators) || now < since + DELIVERY_MS) return [];
  const text = observed.find(userConfigMaps, shuffle.spec.configMapName)?.files['coordinator.conf'];
  const intervalMs = longIn(
    readProperties(text ?? '') ?? new Map(),
    CHECK_INTERVAL_KEY,
    DEFAULT_CHECK_INTERVAL_MS,
  );
  if (now < since + DELIVERY_MS + (intervalMs ?? Infinity)) return [];
  return observed
    .related(coordinatorPods)
    .filter(({ metadata }) =>
      coordinators.views.some(({ name, loaded }) => name === metadata.name && loaded === 0),
    )
    .map(({ app }) => app);
}
