import type { Case as CaseOf, CaseContext, CaseRule } from '../compare/case.fixture.ts';
import type { SeededRandom } from '../compare/random.fixture.ts';
import {
  hasEnded,
  isTrue,
  type Job,
  named,
  podOf,
  type PodView,
  type View,
} from '../compare/view.fixture.ts';
import { workersOf } from './jobs.fixture.ts';
import { BATCH_JOB, isLauncher } from './views.fixture.ts';

/** One thing that a node or a user does. `name` is that of a pod in a view. */
export type Action =
  | { readonly verb: 'submit' | 'finishDeletion' | 'suspend' | 'resume' | 'expire' | 'delete' }
  | { readonly verb: 'editPlacement' | 'editImage' | 'editSlots' }
  | { readonly verb: 'run' | 'runUnready'; readonly names: readonly string[] }
  | { readonly verb: 'exit'; readonly name: string; readonly code: number }
  | { readonly verb: 'restart' | 'evict' | 'drain'; readonly name: string }
  | { readonly verb: 'removeChild' | 'editChild'; readonly kind: string }
  | { readonly verb: 'scale'; readonly replicas: number };

export type Case = CaseOf<Action>;
export type RuleContext = CaseContext<Action>;
export type MpiRule = CaseRule<Action>;

export const VERBS = [
  ...['submit', 'finishDeletion', 'suspend', 'resume', 'expire', 'delete'],
  ...['editPlacement', 'editImage', 'editSlots', 'run', 'runUnready', 'exit', 'restart', 'evict', 'drain'],
  ...['removeChild', 'editChild', 'scale'],
];

export const isTerminating = (pod: PodView) => pod.metadata?.deletionTimestamp !== undefined;
export const runs = (pod: PodView) => pod.status?.phase === 'Running';
export const isReady = (pod: PodView) => pod.status?.conditions !== undefined;

/** Picks an action that is possible for both jobs. */
export function chooseAction(random: SeededRandom, job: Job, ours: View, theirs: View): Action | undefined {
  if ([ours, theirs].some((view) => named<PodView>(view, 'Pod').some(([, pod]) => isTerminating(pod))))
    return { verb: 'finishDeletion' };
  if (isTrue(ours, 'Suspended'))
    return { verb: random.chance(0.6) ? 'resume' : random.pick(['editPlacement', 'editImage']) };

  const pods = (test: (pod: PodView, name: string) => boolean) =>
    named<PodView>(ours, 'Pod')
      .filter(([name, pod]) => podOf(theirs, name) && test(pod, name))
      .map(([name]) => name);
  const starting = pods((pod) => pod.status?.phase === 'Pending' || (runs(pod) && !isReady(pod)));
  if (starting.length > 0 && random.chance(0.85))
    return {
      verb: random.chance(0.9) ? 'run' : 'runUnready',
      names: random.chance(0.85) ? starting : [random.pick(starting)],
    };

  const launchers = pods((pod, name) => runs(pod) && isLauncher(name));
  const workers = pods((pod, name) => runs(pod) && !isLauncher(name));
  const restarts = (name: string) => podOf(ours, name)?.spec?.restartPolicy === 'OnFailure';
  const fail = (name: string): Action =>
    restarts(name) ? { verb: 'restart', name } : { verb: 'exit', name, code: random.pick([1, 137]) };
  const children = (...kinds: string[]) =>
    kinds.filter((kind) => [ours, theirs].every((view) => named(view, kind).length > 0));
  // Scaling down with this field makes mpi-operator delete a worker that it needs. If that one is on no node, it goes at
  // once, and is created and deleted again without pause for as long as a surplus worker terminates.
  const wouldLoop = job.spec.runLauncherAsWorker === true && workers.length < workersOf(job);
  const counts = [1, 2, 4].filter(
    (count) => workersOf(job) > 0 && (count > workersOf(job) || (count < workersOf(job) && !wouldLoop)),
  );
  const whileActive = (actions: Action[]) => (hasEnded(ours) ? [] : actions);

  const options: [weight: number, actions: Action[]][] = [
    [8, launchers.map((name) => ({ verb: 'exit', name, code: 0 }))],
    [12, launchers.map(fail)],
    [3, launchers.map((name) => ({ verb: random.pick(['evict', 'drain']), name }))],
    [1, workers.map((name) => ({ verb: 'exit', name, code: 0 }))],
    [4, workers.map(fail)],
    [5, workers.map((name) => ({ verb: random.pick(['evict', 'drain', 'drain']), name }))],
    [
      2,
      children('Service', 'ConfigMap', 'Secret', 'PodGroup', BATCH_JOB).map((kind) => ({
        verb: 'removeChild',
        kind,
      })),
    ],
    [2, children('Service', 'ConfigMap', 'Secret', 'PodGroup').map((kind) => ({ verb: 'editChild', kind }))],
    [6, whileActive([{ verb: 'suspend' }])],
    [6, whileActive(counts.map((replicas) => ({ verb: 'scale', replicas })))],
    [2, whileActive([{ verb: 'editPlacement' }, { verb: 'editSlots' }, { verb: 'expire' }])],
    [1, [{ verb: 'delete' }]],
  ];
  return random.pick(
    random.pick(
      options.flatMap(([weight, actions]) =>
        actions.length > 0 ? Array<Action[]>(weight).fill(actions) : [],
      ),
    ),
  );
}
