import { isDeepStrictEqual } from 'node:util';
import {
  type FieldError,
  formatFieldErrors,
  missingRuntimeError,
  parseSnapshot,
  replicatedJobsOf,
  runtimeKindOf,
  type RuntimeObject,
  SNAPSHOT_KEY,
  snapshotName,
  TrainJob,
  type TrainJobObject,
  validateRuntime,
  validateTrainJob,
} from '@muster/crd-schema';
import { ConfigMaps, PriorityClasses, type KubeClient } from '@muster/kube-client';
import { lookUp } from '../resources/look-up.ts';
import { podWarnings, verdictOn } from '../resources/validation-verdict.ts';
import { type AdmissionRequest, objectOf } from '../review/request.ts';
import { ALLOWED, type Verdict } from '../review/verdict.ts';

type Client = Pick<KubeClient, 'get'>;

/** The runtime to check a job against, and what there is to say about it. */
interface RuntimeReview {
  readonly runtime?: RuntimeObject | undefined;
  readonly errors?: readonly FieldError[];
  readonly warnings?: readonly string[];
}

export async function reviewTrainJob(client: Client, request: AdmissionRequest): Promise<Verdict> {
  if (request.operation === 'DELETE' || request.subResource) return ALLOWED;
  // The API server has checked types against the CRD by now. Where a CRD checks none, the name is still only looked up.
  const job = objectOf(request) as TrainJobObject;
  const previous = (request.oldObject ?? undefined) as TrainJobObject | undefined;
  const found = await (previous ? runtimeOfStoredJob : runtimeOfNewJob)(
    client,
    previous ?? job,
    request.namespace,
  );
  const { errors, warnings, podErrors } = validateTrainJob(job, {
    runtime: found.runtime,
    previous,
    acceptNewerFields: true,
  });
  return verdictOn(
    TrainJob.kind,
    [...(found.errors ?? []), ...errors],
    [...(found.warnings ?? []), ...warnings, ...podWarnings(podErrors)],
  );
}

/** Undefined if `runtimeRef` is malformed, which `validateTrainJob` reports. */
function liveRuntimeOf(client: Client, job: TrainJobObject, namespace: string | undefined) {
  const kind = runtimeKindOf(job);
  const name = job.spec?.runtimeRef?.name;
  if (!kind || typeof name !== 'string' || name === '') return undefined;
  return {
    title: `${kind.kind} ${JSON.stringify(name)}`,
    read: () =>
      lookUp<RuntimeObject>(client, kind, { name, namespace: kind.namespaced ? namespace : undefined }),
  };
}

async function runtimeOfNewJob(
  client: Client,
  job: TrainJobObject,
  namespace: string | undefined,
): Promise<RuntimeReview> {
  const live = liveRuntimeOf(client, job, namespace);
  if (!live) return {};
  const runtime = await live.read();
  if (!runtime) return { errors: [missingRuntimeError(job)] };

  // The runtime may have been stored without this webhook, and the operator would fail the job for its errors.
  const { errors } = validateRuntime(runtime, { stored: true });
  const problems = errors.length > 0 ? errors : await missingPriorityClasses(client, runtime);
  return {
    runtime,
    errors: problems.map((error) => ({
      type: error.type,
      path: 'spec.runtimeRef',
      message: `${live.title} must be corrected first: ${formatFieldErrors([error])}`,
    })),
  };
}

/** Volcano's PodGroup takes its priority from a pod template, and waits for ever if that class does not exist. */
async function missingPriorityClasses(client: Client, runtime: RuntimeObject): Promise<FieldError[]> {
  if (!runtime.spec?.podGroupPolicy?.volcano) return [];
  const names = replicatedJobsOf(runtime).map(
    ({ template }) => template.spec?.template.spec?.priorityClassName,
  );
  const errors = names.map(async (name, index): Promise<FieldError[]> => {
    if (!name || names.indexOf(name) < index || (await lookUp(client, PriorityClasses, { name }))) return [];
    const path = `spec.template.spec.replicatedJobs[${index}].template.spec.template.spec.priorityClassName`;
    return [
      {
        type: 'Invalid',
        path,
        message: `there is no PriorityClass ${JSON.stringify(name)}; create it, or name another`,
      },
    ];
  });
  return (await Promise.all(errors)).flat();
}

/** A runtime that is gone, broken or cannot be read never gets an update refused, or Kueue could not stop and resume the job. */
async function runtimeOfStoredJob(
  client: Client,
  job: TrainJobObject,
  namespace: string | undefined,
): Promise<RuntimeReview> {
  const live = liveRuntimeOf(client, job, namespace);
  if (!live) return {};
  const [read, copied] = await Promise.allSettled([live.read(), readSnapshot(client, job, namespace)]);
  if (read.status === 'rejected' || copied.status === 'rejected')
    return {
      runtime: copied.status === 'fulfilled' ? copied.value : undefined,
      warnings: [
        `spec.runtimeRef: ${live.title} or the job's copy of it could not be read, so some checks were skipped`,
      ],
    };

  const [current, snapshot] = [read.value, copied.value];
  if (!snapshot)
    return current ? { runtime: current } : { warnings: [formatFieldErrors([missingRuntimeError(job)])] };
  if (current && isSameRuntime(current, snapshot)) return { runtime: snapshot };
  const change = current ? 'has changed since the job copied it' : 'has been deleted';
  return {
    runtime: snapshot,
    warnings: [
      `spec.runtimeRef: ${live.title} ${change}. The job runs from its copy, but Kueue and the SDK read the live one`,
    ],
  };
}

async function readSnapshot(client: Client, { metadata }: TrainJobObject, namespace: string | undefined) {
  const configMap = await lookUp(client, ConfigMaps, { namespace, name: snapshotName(metadata?.name ?? '') });
  // One that an earlier job of the same name left behind says nothing about this job.
  const isOwn = configMap?.metadata?.ownerReferences?.some(({ uid }) => uid === metadata?.uid);
  return isOwn ? parseSnapshot(configMap?.data?.[SNAPSHOT_KEY]).runtime : undefined;
}

/** A snapshot that Trainer wrote spells some values differently, so the generation is compared first. */
function isSameRuntime(
  { metadata: a, spec }: RuntimeObject,
  { metadata: b, spec: copied }: RuntimeObject,
): boolean {
  return (a?.uid === b?.uid && a?.generation === b?.generation) || isDeepStrictEqual(spec, copied);
}
