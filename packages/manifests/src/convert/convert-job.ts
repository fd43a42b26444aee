import { type RuntimeObject, TrainingAnnotation, TrainJob, type TrainJobObject } from '@muster/crd-schema';
import type { ObjectMeta } from '@muster/kubernetes-api/meta/v1';
import { withoutNulls } from '../json.ts';
import { convertGang } from './gang.ts';
import { convertMetadata, shortHash } from './metadata.ts';
import { oldNamesIn } from './old-names.ts';
import { convertTemplate, NODE } from './pod-template.ts';
import { processesOf } from './processes.ts';
import { convertRunPolicy } from './run-policy.ts';
import {
  changesToStandard,
  needsRuntimeFor,
  ownRuntime,
  type RuntimeParts,
  standardRuntime,
} from './runtime.ts';
import type { Finding, SourceJob } from './source-job.ts';
import { templateDifferences } from './template-differences.ts';
import { variablesOf } from './variables.ts';

export interface ConvertedJob {
  readonly trainJob: TrainJobObject;
  readonly runtime: RuntimeObject;
  /** Whether the runtime is made for this job. Otherwise it is a standard one, which the cluster should have. */
  readonly isOwnRuntime: boolean;
  readonly findings: readonly Finding[];
}

export function convertJob(job: SourceJob, gangScheduler: string | undefined): ConvertedJob {
  const variables = variablesOf(job);
  const { metadata, findings: ofMetadata } = convertMetadata(job);
  const pod = convertTemplate(job, variables);
  const run = convertRunPolicy(job);
  const gang = convertGang(job, gangScheduler);
  const { numProcPerNode, findings: ofProcesses } = processesOf(job);

  const { schedulerName = pod.template.spec.schedulerName } = gang;
  const template = {
    ...pod.template,
    spec: { restartPolicy: run.restartPolicy, ...pod.template.spec, schedulerName },
  };
  const needs = [...(gang.podGroupPolicy ? ['the PodGroup'] : []), ...needsRuntimeFor(template)];
  const isOwnRuntime = needs.length > 0;
  const parts = { policy: job.policy, template, backoffLimit: run.backoffLimit, gang };
  const runtime = isOwnRuntime
    ? ownRuntime(runtimeMetadata(metadata, parts), parts)
    : standardRuntime(job.policy);
  const { trainer, runtimePatches } = isOwnRuntime
    ? { trainer: {}, runtimePatches: undefined }
    : changesToStandard(template);

  const annotations = { ...metadata.annotations, ...run.annotations };
  const trainJob = {
    apiVersion: TrainJob.apiVersion,
    kind: TrainJob.kind,
    metadata: {
      ...metadata,
      annotations: Object.values(annotations).some((each) => each !== undefined) ? annotations : undefined,
    },
    spec: {
      runtimeRef: { kind: runtime.kind, name: runtime.metadata?.name },
      ...run.spec,
      trainer: {
        numNodes: job.nodes,
        numProcPerNode,
        ...trainer,
        env: [...(trainer?.env ?? []), ...variables],
      },
      runtimePatches,
    },
  };
  const why = isOwnRuntime ? `, which it needs for ${new Intl.ListFormat('en-GB').format(needs)}` : '';
  return {
    trainJob: withoutNulls(trainJob) as TrainJobObject,
    runtime: withoutNulls(runtime) as RuntimeObject,
    isOwnRuntime,
    findings: [
      { message: `It becomes a TrainJob on the ${runtime.kind} ${runtime.metadata?.name}${why}.` },
      ...generalFindings(job, metadata.name ?? 'JOB'),
      ...[
        ofMetadata,
        pod.findings,
        templateDifferences(job),
        run.findings,
        gang.findings,
        ofProcesses,
      ].flat(),
      ...oldNamesIn(job.chosen.template, `${job.chosen.path}.template`, [job]),
      ...oldNamesIn(job.torch.elasticPolicy, 'spec.elasticPolicy', [job]),
    ],
  };
}

/** Different jobs may share a `generateName`, so the name of their runtime depends on its content too. */
function runtimeMetadata(
  { name, generateName = '', namespace }: ObjectMeta,
  parts: RuntimeParts,
): ObjectMeta {
  return { name: name ?? generateName + shortHash(JSON.stringify(parts)), namespace };
}

/** What changes although no field asks for it. */
function generalFindings({ kind, policy, groups, metadata }: SourceJob, name: string): Finding[] {
  const hasBothTypes = groups.length > 1;
  const waitedForAll = metadata.annotations?.[TrainingAnnotation.successPolicy] === 'all-replicas';
  const messages = [
    `Rank N is the pod ${name}-${NODE}-0-N, and the container ${kind.mainContainer} is now ${NODE}.`,
    hasBothTypes &&
      !waitedForAll &&
      'It completes once every pod has, and not once the Master has, so the workers must exit too.',
    hasBothTypes &&
      policy === 'torch' &&
      "No init container waits for rank 0's address, so the program must retry, as torch.distributed does.",
  ];
  return messages.flatMap((message) => (message ? [{ message }] : []));
}
