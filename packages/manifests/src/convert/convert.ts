import {
  formatFieldErrors,
  isSameKind,
  trainingKindVersions,
  validateRuntime,
  validateTrainJob,
} from '@muster/crd-schema';
import type { KubeObject } from '@muster/kube-client';
import type { Problem } from '../problem.ts';
import type { Manifest } from '../read/parse.ts';
import { titleOf } from '../validate.ts';
import { type ConvertedJob, convertJob } from './convert-job.ts';
import { oldNamesIn } from './old-names.ts';
import { type Finding, isConvertible, readSourceJob, type SourceJob } from './source-job.ts';

export interface ConvertOptions {
  /** Whose pod template all pods get, where a job has both. `Worker` by default. */
  readonly template?: 'Master' | 'Worker' | undefined;
  /** The training operator's `--gang-scheduler-name`. With it, each TrainJob gets a PodGroup. */
  readonly gangScheduler?: string | undefined;
}

/** What becomes of one manifest. */
export interface Conversion {
  readonly manifest: Manifest;
  /** A TrainJob, after its runtime if it needs one of its own. Any other kind is passed on as it is. None after an error. */
  readonly objects: readonly KubeObject[];
  /** A warning for each field that is not carried over as it is, or an error if there can be no TrainJob. */
  readonly problems: readonly Problem[];
  /** Sentences about what changes although no field asks for it. */
  readonly notes: readonly string[];
}

/** Whether it is a PyTorchJob, a JAXJob or an XGBoostJob. */
export const convertsToTrainJob = ({ object }: Manifest): boolean => isConvertible(object);

/** Turns each PyTorchJob, JAXJob and XGBoostJob into a TrainJob. The manifests must be valid. */
export function convertManifests(manifests: readonly Manifest[], options: ConvertOptions = {}): Conversion[] {
  const sources = manifests.map(({ object }) => readSourceJob(object, options.template ?? 'Worker'));
  const jobs = sources.filter((job) => job !== undefined);
  const owners = new Map(manifests.map(({ object }) => [identityOf(object), object]));
  return manifests.map((manifest, position): Conversion => {
    const job = sources[position];
    if (!job) return convertsToTrainJob(manifest) ? refused(manifest, NO_REPLICA) : passedOn(manifest, jobs);

    const converted = convertJob(job, options.gangScheduler);
    const objects = converted.isOwnRuntime ? [converted.runtime, converted.trainJob] : [converted.trainJob];
    const error = invalidity(converted) ?? collision(manifest, objects, owners);
    if (error) return refused(manifest, error);
    for (const object of objects) owners.set(identityOf(object), manifest.object);
    return conversion(manifest, objects, converted.findings);
  });
}

const NO_REPLICA: Finding = {
  path: 'spec',
  message: 'has no replica, and a TrainJob needs one; set replicas to 1 or more',
};

const identityOf = ({ kind, metadata }: KubeObject): string =>
  JSON.stringify([kind, metadata?.namespace, metadata?.name]);

function passedOn(manifest: Manifest, jobs: readonly SourceJob[]): Conversion {
  const { object } = manifest;
  const isOtherJob = trainingKindVersions.some((kind) => isSameKind(kind, object));
  const message =
    'is printed as it is, since only a PyTorchJob, a JAXJob or an XGBoostJob is converted; Muster still runs it';
  return conversion(
    manifest,
    [object],
    isOtherJob ? [{ path: 'kind', message }] : oldNamesIn(object, '', jobs),
  );
}

function invalidity({ trainJob, runtime }: ConvertedJob): Finding | undefined {
  const options = { acceptNewerFields: true };
  const errors = [
    ...validateRuntime(runtime, options).errors,
    ...validateTrainJob(trainJob, { ...options, runtime }).errors,
  ];
  return errors.length > 0
    ? { message: `its TrainJob or runtime would be invalid: ${formatFieldErrors(errors)}` }
    : undefined;
}

/** Jobs of different kinds may share a name, and their TrainJobs may not. */
function collision(
  manifest: Manifest,
  objects: readonly KubeObject[],
  owners: ReadonlyMap<string, KubeObject>,
): Finding | undefined {
  for (const object of objects) {
    const owner = object.metadata?.name ? owners.get(identityOf(object)) : undefined;
    if (!owner || identityOf(owner) === identityOf(manifest.object)) continue;
    const message = `its ${object.kind} would have the same name as that of ${owner.kind} ${owner.metadata?.name}; rename one of them`;
    return { path: 'metadata.name', message };
  }
  return undefined;
}

function problemOf(manifest: Manifest, severity: Problem['severity'], { path, message }: Finding): Problem {
  return { ...manifest.locate(path ?? ''), severity, object: titleOf(manifest), path, message };
}

function refused(manifest: Manifest, finding: Finding): Conversion {
  return { manifest, objects: [], problems: [problemOf(manifest, 'error', finding)], notes: [] };
}

function conversion(
  manifest: Manifest,
  objects: readonly KubeObject[],
  findings: readonly Finding[],
): Conversion {
  return {
    manifest,
    objects,
    problems: findings
      .filter(({ path }) => path !== undefined)
      .map((finding) => problemOf(manifest, 'warning', finding))
      .sort((a, b) => (a.line ?? 0) - (b.line ?? 0)),
    notes: findings.filter(({ path }) => path === undefined).map(({ message }) => message),
  };
}
