import { isDeepStrictEqual as same } from 'node:util';
import { at, kindIn, nameIn, podOf, type PodView } from '../../compare/view.fixture.ts';
import { hasStopped } from '../../mpi/views.fixture.ts';
import { conditionOf, isOver, type TrainJobRule } from '../actions.fixture.ts';
import { countsIn, isOnlyOurs, isOnlyTheirs } from './queries.fixture.ts';

const OWNER: Record<string, (job: string) => string> = {
  apiVersion: () => 'trainer.kubeflow.org/v1alpha1',
  kind: () => 'TrainJob',
  name: (job) => job,
};

export const CHILD_RULES: TrainJobRule[] = [
  {
    row: 'A pod or another child is created',
    aspect: 'the owner',
    explains(d, { job }) {
      const field = /^metadata\.ownerReferences\[0\]\.(\w+)$/.exec(d.path)?.[1] ?? '';
      return d.ours !== undefined && d.ours === OWNER[field]?.(job.metadata.name);
    },
  },
  {
    row: 'A pod or another child is created',
    aspect: 'the finalizer',
    explains: (d) =>
      at(d, 'Pod', 'metadata.finalizers') && !d.ours && same(d.theirs, ['batch.kubernetes.io/job-tracking']),
  },
  {
    row: 'A pod or another child is created',
    aspect: 'the name',
    explains: (d) =>
      (at(d, 'Pod', 'metadata.name') && d.ours === nameIn(d)) ||
      (at(d, 'Pod', 'metadata.generateName') && !d.ours),
  },
  {
    row: 'A failed pod is replaced',
    explains(d, { ours, action }) {
      if (kindIn(d) !== 'FailedPod' || !(isOnlyTheirs(d) || d.path === 'isNew')) return false;
      const name = nameIn(d).replaceAll('+', '');
      const hasJustFailed = 'names' in action && action.names.some((each) => name.startsWith(each));
      // One that has just failed must have a successor, or else be the only one of its name that is kept.
      return !hasJustFailed || !!(podOf(ours, name) ?? ours[`FailedPod/${name}`]);
    },
  },
  {
    row: 'The job ends while one of its Jobs is unfinished',
    explains: (d, { ours }) =>
      isOnlyOurs(d) &&
      isOver(ours) &&
      conditionOf(ours, 'Failed') !== 'True DeadlineExceeded' &&
      hasStopped(d.ours as PodView),
  },
  {
    row: 'The deadline passes',
    explains(d, { ours }) {
      if (conditionOf(ours, 'Failed') !== 'True DeadlineExceeded') return false;
      if (countsIn(d)) return countsIn(d)?.differing === 'active' && String(d.ours).startsWith('active=0');
      return isOnlyOurs(d) && (kindIn(d) !== 'Pod' || hasStopped(d.ours as PodView));
    },
  },
  {
    row: 'A pod or another child is created',
    aspect: 'the priority label',
    explains: (d) => at(d, 'Pod', 'metadata.labels.jobset.sigs.k8s.io/priority') && d.ours === undefined,
  },
  {
    row: 'A pod or another child is created',
    aspect: "Muster's metadata",
    explains: (d) =>
      d.theirs === undefined &&
      ((d.path === 'metadata.labels.muster/managed-by' && d.ours === 'trainjob-operator') ||
        at(d, 'Pod', /^metadata\.(labels\.muster\/replica-index|annotations\.muster\/attempt)$/) ||
        at(d, 'Job', 'metadata.annotations.muster/record')),
  },
];
