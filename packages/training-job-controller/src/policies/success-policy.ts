import type { Census, Member } from '../pods/census.ts';
import type { Scene } from '../scene.ts';

export function hasSucceeded(scene: Scene, census: Census): boolean {
  const { framework, job } = scene;
  const lead = framework.lead(job);
  const isCounted = job.count(lead) > 0 || (job.has(lead) && job.isBuildable);
  const isLeadDone =
    (isCounted && census.counts(lead).succeeded === job.count(lead)) ||
    (framework.succeedsEarly?.(job, census) ?? false);
  if (!isLeadDone || job.policy.successPolicy === 'default') return isLeadDone;

  // A replica that the job has lived without is not going to succeed.
  const isDone = (member: Member): boolean =>
    member.state === 'succeeded' || (member.state === 'failed' && isSurvivable(scene, member));
  const done = census.members.filter(isDone);
  return job.groups
    .filter(({ type, restartPolicy }) => restartPolicy !== 'Always' && !framework.endless?.includes(type))
    .every(({ type, replicas }) => done.filter((member) => member.type === type).length >= replicas);
}

export function isSurvivable({ framework, job }: Scene, { group }: Member): boolean {
  return group.restartPolicy === 'Never' && (framework.survivesLossOf?.(job, group.type) ?? false);
}
