import { applyDefaults, type ReplicaGroup } from '@muster/crd-schema';
import type { SeededRandom } from '../compare/random.fixture.ts';
import { hasEnded, isTrue, type Job, named, type PodView, type View } from '../compare/view.fixture.ts';
import { kindOf } from './jobs.fixture.ts';

/** One thing that a node, a scheduler or a user does. `name` is a pod's or a Service's. */
export type Action =
  | { readonly verb: 'submit' | 'admit' | 'finishDeletion' | 'suspend' | 'resume' | 'expire' | 'dropMetrics' }
  | { readonly verb: 'run'; readonly names: readonly string[] }
  | { readonly verb: 'exit' | 'failInit' | 'drain'; readonly name: string; readonly code: number }
  | { readonly verb: 'restart' | 'evict' | 'remove' | 'removeService' | 'editService'; readonly name: string }
  | { readonly verb: 'scale'; readonly replicas: number }
  | { readonly verb: 'editTemplate' };

export const VERBS = [
  ...[
    'submit',
    'admit',
    'finishDeletion',
    'suspend',
    'resume',
    'expire',
    'dropMetrics',
    'run',
    'exit',
    'failInit',
  ],
  ...['drain', 'restart', 'evict', 'remove', 'removeService', 'editService', 'scale', 'editTemplate'],
];

export const groupsOf = (job: Job): readonly ReplicaGroup[] => applyDefaults(kindOf(job), job).groups;

/** The group of a pod or Service. */
export const groupOf = (job: Job, name: string) =>
  groupsOf(job).find(({ type }) => name.startsWith(`${job.metadata.name}-${type.toLowerCase()}`));

/** Only Volcano's groups have a queue. */
const isQueued = (view: View) =>
  named<{ spec: { queue?: string }; status?: object }>(view, 'PodGroup').some(
    ([, { spec, status }]) => spec.queue && !status,
  );

/** Picks an action that is possible for both jobs. */
export function chooseAction(random: SeededRandom, job: Job, ours: View, theirs: View): Action | undefined {
  const isTerminating = ([, pod]: [string, PodView]) => pod.metadata?.deletionTimestamp !== undefined;
  if ([ours, theirs].some((view) => named<PodView>(view, 'Pod').some(isTerminating)))
    return { verb: 'finishDeletion' };
  if (isTrue(ours, 'Suspended')) return random.chance(0.25) ? { verb: 'editTemplate' } : { verb: 'resume' };
  if (isQueued(ours)) return random.chance(0.9) ? { verb: 'admit' } : { verb: 'suspend' };

  const pods = named<PodView>(ours, 'Pod').filter(([name]) => `Pod/${name}` in theirs);
  const pending = pods.filter(([, pod]) => pod.status?.phase === 'Pending').map(([name]) => name);
  if (pending.length > 0 && random.chance(0.75))
    return { verb: 'run', names: random.chance(0.8) ? pending : [random.pick(pending)] };

  const options: [weight: number, ...actions: Action[]][] = [];
  const offer = (weight: number, actions: Action[]) =>
    void (actions.length > 0 && options.push([weight, ...actions]));
  const onPods = (weight: number, test: (pod: PodView) => unknown, action: (name: string) => Action) =>
    offer(
      weight,
      pods.filter(([, pod]) => test(pod)).map(([name]) => action(name)),
    );
  const runs = (pod: PodView) => pod.status?.phase === 'Running';
  const waits = (pod: PodView) => pod.status?.phase === 'Pending';

  onPods(
    10,
    (pod) => runs(pod) && pod.spec?.restartPolicy !== 'Always',
    (name) => ({ verb: 'exit', name, code: 0 }),
  );
  onPods(4, runs, (name) => ({ verb: 'exit', name, code: random.pick([128, 137, 143, 255]) }));
  onPods(3, runs, (name) => ({ verb: 'exit', name, code: random.pick([1, 2, 127]) }));
  onPods(
    6,
    (pod) => runs(pod) && pod.spec?.restartPolicy !== 'Never',
    (name) => ({ verb: 'restart', name }),
  );
  onPods(
    2,
    () => true,
    (name) => ({ verb: 'remove', name }),
  );
  onPods(
    6,
    (pod) => pod.status?.phase === 'Succeeded',
    (name) => ({ verb: 'remove', name }),
  );
  onPods(
    2,
    (pod) => runs(pod) || waits(pod),
    (name) => ({ verb: 'evict', name }),
  );
  onPods(2, runs, (name) => ({ verb: 'drain', name, code: random.pick([0, 143, 143]) }));
  onPods(
    10,
    (pod) =>
      waits(pod) && pod.spec?.restartPolicy === 'Never' && pod.spec.initContainers?.[0]?.name === 'prepare',
    (name) => ({ verb: 'failInit', name, code: random.pick([1, 1, 137]) }),
  );

  const services = named(ours, 'Service').filter(([name]) => `Service/${name}` in theirs);
  offer(
    1,
    services.map(([name]) => ({ verb: random.pick(['removeService', 'editService']), name })),
  );
  if (!hasEnded(ours) && ours.Job?.status.startTime) {
    offer(3, [{ verb: 'suspend' }]);
    offer(1, [{ verb: 'editTemplate' }, { verb: 'expire' }]);
    const workers = groupsOf(job).find(({ type }) => type === 'Worker')?.replicas;
    const counts = workers === undefined ? [] : [1, 2, 4].filter((count) => count !== workers);
    offer(
      4,
      counts.map((replicas) => ({ verb: 'scale', replicas })),
    );
    if (named(ours, 'HorizontalPodAutoscaler').length > 0) offer(4, [{ verb: 'dropMetrics' }]);
  }
  if (options.length === 0) return undefined;
  return random.pick(
    random.pick(options.flatMap(([weight, ...actions]) => Array<Action[]>(weight).fill(actions))),
  );
}
