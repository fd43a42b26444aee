import { isDeepStrictEqual as same } from 'node:util';
import type { ReplicaGroup } from '@muster/crd-schema';
import { at, hasEnded, kindIn, named } from '../../compare/view.fixture.ts';
import { expectedMinResources, inBaseUnits } from '../../training/rules/min-resources.fixture.ts';
import { PRIORITIES } from '../../training/templates.fixture.ts';
import type { MpiRule, RuleContext } from '../actions.fixture.ts';
import { groupOf } from '../jobs.fixture.ts';
import { hasStopped, workersIn } from '../views.fixture.ts';
import { awaitsWorkers, countOf, isOnlyTheirs } from './queries.fixture.ts';

interface PodGroup {
  readonly spec: { readonly queue?: string; readonly minResources?: Record<string, string> };
}

const podGroupOf = ({ ours }: RuleContext) => named<PodGroup>(ours, 'PodGroup')[0]?.[1];

/** One entry for each pod that the PodGroup should ask for, worked out from the docs and with none of the operator's code. */
function expectedMembers(context: RuleContext, withLauncher: boolean): ReplicaGroup[] {
  const { job, ours } = context;
  const isVolcano = !!podGroupOf(context)?.spec.queue;
  const gone = countOf(workersIn(ours), (pod) =>
    isVolcano ? pod.status?.phase === 'Failed' : hasStopped(pod),
  );
  const [launcher, worker] = [groupOf(job, 'Launcher'), groupOf(job, 'Worker')];
  const priority = ({ template }: ReplicaGroup) => PRIORITIES[template.spec?.priorityClassName ?? ''] ?? 0;
  return [
    ...(launcher && withLauncher ? [launcher] : []),
    ...(worker ? Array<ReplicaGroup>(Math.max(0, worker.replicas - gone)).fill(worker) : []),
  ]
    .sort((a, b) => priority(b) - priority(a))
    .slice(0, job.spec.runPolicy?.schedulingPolicy?.minAvailable);
}

export const GANG_RULES: MpiRule[] = [
  {
    row: 'The PodGroup after the end',
    explains: (d, { job, ours }) =>
      kindIn(d) === 'PodGroup' &&
      isOnlyTheirs(d) &&
      hasEnded(ours) &&
      (job.spec.runPolicy?.cleanPodPolicy ?? 'None') === 'None',
  },
  {
    row: "An MPIJob's `minMember`",
    explains: (d, s) =>
      at(d, 'PodGroup', 'spec.minMember') &&
      d.ours === Math.max(1, expectedMembers(s, !awaitsWorkers(s)).length) &&
      Number(d.ours) < Number(d.theirs),
  },
  {
    row: "An MPIJob's computed `minResources`",
    explains: (d, s) =>
      at(d, 'PodGroup', /^spec\.minResources/) &&
      !s.job.spec.runPolicy?.schedulingPolicy?.minResources &&
      same(
        inBaseUnits(podGroupOf(s)?.spec.minResources ?? {}),
        expectedMinResources(expectedMembers(s, true)),
      ),
  },
];
