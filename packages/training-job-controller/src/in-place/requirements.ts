import { type EventSpec, warning } from '@muster/controller-runtime';
import { TrainingAnnotation, type TrainingJob } from '@muster/crd-schema';
import type { Container, PodSpec } from '@muster/kubernetes-api/core/v1';
import type { JobContext } from '../context.ts';
import { describeManifest } from '../describe-job.ts';
import type { Framework } from '../framework.ts';
import type { Group, Job } from '../job.ts';
import { memoizePerJob } from '../memoize.ts';
import { startsAfterPeers } from '../pods/dependencies.ts';
import type { Settings } from '../settings.ts';

type JobOfKind = Pick<JobContext, 'framework' | 'job'>;

/** What keeps the wrapper from running a main container, each with words that follow the container's name. */
const OBSTACLES: readonly (readonly [applies: (main: Container, pod: PodSpec) => unknown, text: string])[] = [
  [({ command }) => !command?.length, "has no command; set it to the image's entry point"],
  [({ livenessProbe }) => livenessProbe, 'has a livenessProbe, which would fail between attempts; remove it'],
  [({ startupProbe }) => startupProbe, 'has a startupProbe, which would fail between attempts; remove it'],
  [
    ({ lifecycle }) => lifecycle?.postStart,
    'has a postStart hook, which would not run again; move it into the command',
  ],
  [({ restartPolicy }) => restartPolicy, 'has a restartPolicy of its own; remove it'],
  [
    ({ command = [], args = [], env = [] }) =>
      [...command, ...args, ...env.map(({ value }) => value)].some((text) =>
        text?.includes('$(MUSTER_ATTEMPT)'),
      ),
    'uses $(MUSTER_ATTEMPT), which Kubernetes fills in only once; read the variable instead',
  ],
  [
    (_, { shareProcessNamespace, hostPID }) => shareProcessNamespace || hostPID,
    'shares its process namespace, so its processes cannot be told from others; remove shareProcessNamespace and hostPID',
  ],
  [(_, { os }) => os?.name === 'windows', 'runs on Windows, and the wrapper needs Linux'],
];

/** If the job asks to restart in place and its pods cannot have the wrapper, a clause that completes "because". */
export function whyNoWrapper({ framework, job }: JobOfKind): string | undefined {
  if (job.policy.restartStrategy !== 'in-place') return undefined;
  return findObstacle(job, framework);
}

/** Whether the job's new pods get the wrapper. */
export const usesWrapper = (context: JobOfKind): boolean =>
  context.job.policy.restartStrategy === 'in-place' && whyNoWrapper(context) === undefined;

/** A preparation does not run again. A group that starts after its peers gets new pods, once the peers run again. */
export const takesWrapper = (job: Job, group: Group): boolean =>
  !group.isPreparation && !startsAfterPeers(job, group);

const findObstacle = memoizePerJob((job: Job, framework: Framework): string | undefined => {
  if (!job.settings.restartWrapperImage) return "the operator's --restart-wrapper-image is empty";
  if (!job.isBuildable) return 'the job is invalid';
  for (const { type, replicas, template, mainContainer } of job.groups.filter((group) =>
    takesWrapper(job, group),
  )) {
    if (replicas === 0 || !template.spec) continue;
    // A framework may supply a command, as MPI does for its workers.
    const pod = framework.mutatePodSpec?.(template.spec, { job, type, index: 0 }) ?? template.spec;
    const main = pod.containers.find(({ name }) => name === mainContainer);
    const obstacle = main && OBSTACLES.find(([applies]) => applies(main, pod));
    if (obstacle) return `container ${mainContainer} of the ${type} template ${obstacle[1]}`;
  }
  return undefined;
});

/** Warnings about annotations that will not have the effect which the job asks for. */
export function inPlaceWarnings(context: Pick<JobContext, 'framework' | 'job'>): EventSpec[] {
  const obstacle = whyNoWrapper(context);
  if (obstacle !== undefined)
    return [warning('CannotRestartInPlace', `A restart will re-create all pods, because ${obstacle}.`)];
  if (context.job.policy.checkpointSignal === undefined || usesWrapper(context)) return [];
  const { checkpointSignal, restartStrategy } = TrainingAnnotation;
  return [
    warning(
      'CheckpointSignalUnused',
      `${checkpointSignal} has no effect without ${restartStrategy}: in-place.`,
    ),
  ];
}

/** The warnings that a valid manifest would get about restarting in place. */
export function checkRestartInPlace(
  framework: Framework,
  manifest: TrainingJob,
  settings: Partial<Settings> = {},
): EventSpec[] {
  return inPlaceWarnings({ framework, job: describeManifest(framework, manifest, settings) });
}
