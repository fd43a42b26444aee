import { hasLauncherJob, launcherJobName } from '@muster/diagnosis';
import { Events, hasStatus } from '@muster/kube-client';
import type { Event } from '@muster/kubernetes-api/core/v1';
import { serverSetName } from '@muster/rss-controller';
import { predates } from '@muster/labels';
import type { Context } from '../context.ts';
import { replicaNamed } from './pod-names.ts';
import type { Replica } from './replica.ts';
import type { Workload } from './workload.ts';

const MAX_EVENTS = 5000;

/**
 * The events of a workload, its pods and its StatefulSet or Job, in at most three requests whatever its size. If the
 * user may not list events, it warns and returns `undefined`.
 */
export async function eventsOf(
  context: Context,
  workload: Workload,
  replicas: readonly Replica[],
): Promise<Event[] | undefined> {
  const { name, namespace, uid, creationTimestamp = '' } = workload.object.metadata;
  const podNames = new Set(replicas.map(({ metadata }) => metadata.name));
  // The events of a deleted pod often explain a restart, so a job's pods are known by their names. Events from before
  // the job was created are about the pods of an earlier job with the same name.
  const isOurs = ({ involvedObject: { name: pod = '' }, metadata }: Event): boolean =>
    (metadata.creationTimestamp ?? '') >= creationTimestamp &&
    (podNames.has(pod) || (workload.type === 'job' && pod.startsWith(name) && !!replicaNamed(workload, pod)));
  try {
    const [own, ofPods, ofServerSet, ofLauncherJob] = await Promise.all([
      firstPage(context, `involvedObject.uid=${uid}`),
      // A field selector cannot name several pods, so those of the whole namespace are read.
      firstPage(context, 'involvedObject.kind=Pod'),
      workload.type === 'shuffle'
        ? firstPage(context, `involvedObject.kind=StatefulSet,involvedObject.name=${serverSetName({ name })}`)
        : [],
      hasLauncherJob(workload.kind)
        ? firstPage(context, `involvedObject.kind=Job,involvedObject.name=${launcherJobName(name)}`)
        : [],
    ]);

    return [
      ...own,
      ...ofPods.filter(isOurs),
      ...ofServerSet,
      ...ofLauncherJob.filter((event) => !predates(event, workload.object)),
    ];
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    context.output.warn(`you may not list events in namespace ${namespace}, so none are shown`);
    return undefined;
  }
}

async function firstPage(
  { client, namespace, output }: Context,
  fieldSelector: string,
): Promise<readonly Event[]> {
  for await (const { items } of client.pages(Events, { namespace, fieldSelector, pageSize: MAX_EVENTS })) {
    if (items.length >= MAX_EVENTS)
      output.warn(`only ${MAX_EVENTS} events were read, so some may be missing`);
    return items;
  }
  return [];
}
