import { type ReplicatedJobSpec, STEP_LABEL } from '@muster/crd-schema';
import type { Difference } from '../../compare/diff.fixture.ts';
import type { RuleContext } from '../actions.fixture.ts';

export const isOnlyOurs = ({ path, theirs }: Difference) => path === '' && theirs === undefined;
export const isOnlyTheirs = ({ path, ours }: Difference) => path === '' && ours === undefined;

export const jobSetOf = ({ runtime }: RuleContext) => runtime.spec?.template?.spec ?? {};
export const replicatedJobsOf = (context: RuleContext) => jobSetOf(context).replicatedJobs ?? [];
export const stepOf = ({ template }: ReplicatedJobSpec) => template.metadata?.labels?.[STEP_LABEL];
export const trainerOf = (context: RuleContext) =>
  replicatedJobsOf(context).find((each) => stepOf(each) === 'trainer');
export const podSpecOf = (job: ReplicatedJobSpec | undefined) => job?.template.spec?.template.spec;
export const nodeContainerOf = (job: ReplicatedJobSpec | undefined) =>
  podSpecOf(job)?.containers.find(({ name }) => name === 'node');

/** For a difference in `jobsStatus`: the replicated job's name, and the names of the counts that differ. */
export function countsIn({ object, path, ours, theirs }: Difference) {
  const name = object === 'Job' ? /^status\.jobsStatus\.(.+)/.exec(path)?.[1] : undefined;
  const [a = [], b = []] = [ours, theirs].map((text) => String(text).split(' '));
  const differing = a.filter((each, at) => each !== b[at]).map((each) => each.split('=')[0]);
  return name === undefined ? undefined : { name, differing: differing.join(' ') };
}
