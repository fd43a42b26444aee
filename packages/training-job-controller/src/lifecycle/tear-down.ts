import { combine, release, type Work } from '@muster/controller-runtime';
import { Pods } from '@muster/kube-client';
import { removeCompanions } from '../companions/plan-companions.ts';
import { deletePods } from '../pods/plan-pods.ts';
import { leftoversOf, stopPods } from '../policies/finish-on.ts';
import type { Scene } from '../scene.ts';
import { removeServices } from '../services.ts';

/** Removes what a job that is not running should not have. Any policy that is not known deletes no pod. */
export function tearDown(scene: Scene, policy: string | undefined): Required<Work> {
  const { job, pods, limit } = scene;
  // Deleting a pod loses its logs, so one that only a sidecar keeps running is stopped instead.
  const leftovers = policy === 'All' ? [] : leftoversOf(scene);
  const stops = { actions: stopPods(leftovers, limit) };
  if (policy !== 'All' && policy !== 'Running') return combine(stops, removeCompanions(scene));

  const spared = new Set(leftovers);
  const doomed = pods.owned.filter(
    (pod) => policy === 'All' || (['Pending', 'Running'].includes(pod.phase) && !spared.has(pod)),
  );
  return combine(
    stops,
    { actions: pods.release.slice(0, limit).map((pod) => release(Pods, pod, job)) },
    { actions: deletePods(doomed, limit) },
    removeServices(scene),
    removeCompanions(scene),
  );
}
