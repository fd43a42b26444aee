import {
  KUEUE_PATCH_MANAGER,
  type RuntimeObject,
  runtimeKindOf,
  TrainJob,
  type TrainJobObject,
} from '@muster/crd-schema';
import { replicatedJobsOf, runtimeTitleOf, type TrainJobWithRuntime } from '@muster/diagnosis';
import { hasStatus } from '@muster/kube-client';
import type { Container } from '@muster/kubernetes-api/core/v1';
import { workerTypeOf } from '../cluster/ranks.ts';
import { trainJobWorkload } from '../cluster/workload.ts';
import type { Context } from '../context.ts';
import { CommandError } from '../exit.ts';
import { type Changes, parseCount, setImage, setVariable } from './changes.ts';
import { copiedMetadata, type Draft } from './copy.ts';

/** The copy takes a snapshot of its own, so it is checked against the runtime as that is now. */
export async function draftTrainJob(
  context: Context,
  old: TrainJobWithRuntime,
  changes: Changes,
): Promise<Draft> {
  const { object } = old;
  if (!object.spec) throw new CommandError(`trainjob/${object.metadata.name} has no spec to copy`);
  const { suspend, runtimePatches = [], trainer, ...rest } = structuredClone(object.spec);
  // Kueue adds its patch to every new job, and fills it in with the flavor that it admits the job to.
  const patches = runtimePatches
    .filter(({ manager }) => manager !== KUEUE_PATCH_MANAGER)
    .map(({ time, ...patch }) => patch);
  const runtime = await liveRuntime(context, old);
  const changed = changedTrainer({ ...old, runtime }, trainer, changes);
  const spec = { ...rest, trainer: changed, runtimePatches: patches.length > 0 ? patches : undefined };
  const named = (name: string): TrainJobObject => ({
    apiVersion: TrainJob.apiVersion,
    kind: TrainJob.kind,
    metadata: { name, ...copiedMetadata(object.metadata) },
    spec,
  });
  const copy = trainJobWorkload({ object: { ...object, spec }, runtime });
  const counts = replicatedJobsOf(copy.kind, copy.object);
  return {
    groups: counts.map(({ name, jobs, podsPerJob }) => ({
      type: name,
      replicas: jobs * podsPerJob,
      podsPerJob,
    })),
    runtime,
    // This drops the fields that are `undefined`, which validation would take for values.
    named: (name) => JSON.parse(JSON.stringify(named(name))) as TrainJobObject,
  };
}

async function liveRuntime(
  { client, output }: Context,
  { object, runtime: old }: TrainJobWithRuntime,
): Promise<RuntimeObject | undefined> {
  const kind = runtimeKindOf(object);
  if (!kind) return undefined;
  const title = runtimeTitleOf(object);
  const ref = {
    name: object.spec?.runtimeRef.name ?? '',
    namespace: kind.namespaced ? object.metadata.namespace : undefined,
  };
  try {
    const live = await client.get(kind, ref);
    if (!live) throw new CommandError(`its runtime, ${title}, does not exist; create that first`);
    if (old && old.metadata?.generation !== live.metadata.generation)
      output.note(
        `${title} has been edited since the old job started, and the new job gets it as it is now.`,
      );
    return live;
  } catch (error) {
    if (!hasStatus(error, 403)) throw error;
    output.warn(`you may not get ${title}, so the new job is not checked against it`);
    return undefined;
  }
}

type Trainer = NonNullable<TrainJobObject['spec']>['trainer'];

/** `spec.trainer` is all that a TrainJob can change in the container `node`, and it cannot change another's image. */
function changedTrainer(
  job: TrainJobWithRuntime,
  trainer: Trainer,
  { image = [], env = [], replicas = [] }: Changes,
): Trainer {
  if (image.length + env.length + replicas.length === 0) return trainer;
  const container: Container = { name: 'node', image: trainer?.image, env: trainer?.env };
  for (const text of image) {
    if (/^(?!node=)[^=]+=/.test(text))
      throw new CommandError(
        `--image ${text}: a TrainJob sets only the image of its container node; change any other in its runtime`,
      );
    setImage(text, [container], [container]);
  }
  for (const text of env) {
    if (/^[^=]+-$/.test(text) && !container.env?.some(({ name }) => `${name}-` === text))
      throw new CommandError(
        `--env ${text}: spec.trainer.env has no such variable, and one of the runtime's can only be given another value`,
      );
    setVariable(text, [container]);
  }
  const type = workerTypeOf(trainJobWorkload(job));
  const counts = replicas.map((text) => {
    const count = parseCount(text);
    if (count.asked.toLowerCase() === type) return count.replicas;
    throw new CommandError(
      `--replicas ${text}: a TrainJob sets only spec.trainer.numNodes; write ${type}=${count.replicas}`,
    );
  });
  return {
    ...trainer,
    image: container.image,
    env: container.env,
    numNodes: counts.at(-1) ?? trainer?.numNodes,
  };
}
