import { applyPatch, type Controller } from '@muster/controller-runtime';
import {
  isSameKind,
  type JobDefaults,
  MANAGED_BY_OPERATOR,
  MANAGED_BY_TRAINER,
  RECORD_ANNOTATION,
  RemoteShuffleService,
  type RunPolicy,
  type RuntimeObject,
  trainingKindVersions,
  trainingRecord,
  TrainJob,
  type TrainJobObject,
  readJobDefaults,
} from '@muster/crd-schema';
import type { KubeObject } from '@muster/kube-client';
import { shuffleController } from '@muster/rss-controller';
import {
  frameworks,
  mpiV2beta1,
  type Settings,
  trainingJobControllers,
} from '@muster/training-job-controller';
import { type ReplicatedJob, resolveTrainJob, trainJobController } from '@muster/trainjob-controller';
import { isFields, withoutNulls } from '../json.ts';
import { namespaceDefaultsIn } from '../namespace-defaults.ts';
import type { Problem } from '../problem.ts';
import type { Manifest } from '../read/parse.ts';
import { isTrainJob, runtimeOf, runtimesIn } from '../trainjob.ts';
import { isWorkload, titleOf, validateFor } from '../validate.ts';
import { RenderError, runPlanner } from './run-planner.ts';
import { awaitedOf, laterStepWarnings } from './steps.ts';

/** The owner's uid in rendered owner references, since only an API server can assign a real one. */
export const PLACEHOLDER_UID = '00000000-0000-0000-0000-000000000000';

/** The kinds that a planner reads besides its owner, and so takes from the same files. */
const CONSULTED = ['ConfigMap', 'ServiceAccount', 'PriorityClass', 'PodGroup'];
/** Limits one plan, so that a job that is too large to render is refused before it fills the memory. */
const WRITES_PER_RECONCILE = 1000;

export interface RenderOptions {
  /** For workloads that name none. */
  readonly namespace?: string | undefined;
  readonly settings?: Partial<Settings>;
  /** Replaces these `settings` for an MPIJob `v2beta1`. */
  readonly mpiSettings?: Partial<Pick<Settings, 'gangScheduler'>>;
  /** See `Destination`. */
  readonly lenient?: boolean | undefined;
}

export interface Rendering {
  /** None if any problem is an error. */
  readonly objects: readonly KubeObject[];
  readonly problems: readonly Problem[];
}

type Owner = KubeObject & { readonly metadata: { readonly namespace: string } } & {
  readonly spec?: { runPolicy?: RunPolicy; configMapName?: string; suspend?: boolean; managedBy?: string };
};

/**
 * What the controllers would create for each workload. It yields one at a time, so that not all are in memory at once.
 */
export function* renderManifests(
  manifests: readonly Manifest[],
  { namespace = 'default', settings, mpiSettings, lenient }: RenderOptions = {},
): Generator<Rendering> {
  const options = { ...settings, writesPerReconcile: WRITES_PER_RECONCILE };
  const controllers: Controller[] = [
    ...trainingJobControllers(frameworks, options),
    ...trainingJobControllers([mpiV2beta1], { ...options, ...mpiSettings }),
    trainJobController(options),
    shuffleController(),
  ];
  const consulted = manifests.map(({ object }) => object).filter(({ kind }) => CONSULTED.includes(kind));
  const namespaceDefaults = namespaceDefaultsIn(manifests);
  const runtimes = runtimesIn(manifests);
  for (const manifest of manifests.filter(isWorkload)) {
    const problems = validateFor(
      { namespace, settings, namespaceDefaults, lenient, runtimes, absentRuntime: 'needed' },
      manifest,
    );
    const controller = controllers.find(({ owners: { resource } }) => isSameKind(resource, manifest.object));
    if (!controller || problems.some(({ severity }) => severity === 'error')) {
      yield { objects: [], problems };
      continue;
    }
    const created = asCreated(manifest.object, namespace);
    const runtime = isTrainJob(manifest)
      ? runtimeOf(created as TrainJobObject, runtimes, namespace)
      : undefined;
    const owner = withDefaults(created, {
      installation: settings?.jobDefaults,
      namespace: namespaceDefaults.get(created.metadata.namespace),
      runtime: runtime && readJobDefaults(runtime.metadata?.annotations).values,
    });
    const existing = consulted
      .filter(
        ({ kind, metadata }) =>
          kind === 'PriorityClass' || (metadata?.namespace || namespace) === owner.metadata.namespace,
      )
      .map((object) => withoutNulls(object) as KubeObject)
      .filter(isStorable);
    const rendering = render(controller, manifest, owner, existing, runtime);
    // Validation has already given some of the planner's warnings.
    const more = rendering.problems.filter(
      ({ message }) => !problems.some((each) => each.message === message),
    );
    yield { ...rendering, problems: [...problems, ...more] };
  }
}

function render(
  controller: Controller,
  manifest: Manifest,
  owner: Owner,
  existing: KubeObject[],
  runtime: RuntimeObject | undefined,
): Rendering {
  const problem = (severity: Problem['severity'], message: string): Problem => ({
    ...manifest.locate(''),
    severity,
    object: titleOf(manifest),
    message,
  });
  const assumed = assumedConfigMap(owner, existing);
  const steps: readonly ReplicatedJob[] = runtime
    ? resolveTrainJob(owner as TrainJobObject, runtime).replicatedJobs
    : [];
  try {
    const { objects, later, events } = runPlanner(
      controller,
      owner,
      [...existing, ...assumed, ...(runtime ? [runtime] : [])],
      awaitedOf(steps),
    );
    const warnings = [
      ...assumed.map(
        ({ metadata }) =>
          `ConfigMap ${metadata?.name} is not in these files, so it is taken to exist with no settings`,
      ),
      ...whyNothingIsCreated(owner, objects),
      ...objects
        .filter(({ kind }) => kind === 'Secret')
        .map(
          ({ metadata }) =>
            `Secret ${metadata?.name} is shown with no keys; the operator generates them as it creates it`,
        ),
      ...(runtime
        ? laterStepWarnings(steps, later)
        : later.map(({ metadata }) => `Job ${metadata?.name} is created only once every worker is ready`)),
      ...events.map(({ message }) => message),
    ];
    return {
      objects: [...objects, ...later],
      problems: warnings.map((message) => problem('warning', message)),
    };
  } catch (error) {
    if (!(error instanceof RenderError)) throw error;
    return { objects: [], problems: [problem('error', error.message)] };
  }
}

/**
 * The object as if it had just been created: without nulls, and without the state that `kubectl get -o yaml` exports.
 */
function asCreated(object: KubeObject, fallbackNamespace: string): Owner {
  const { name, generateName = '', namespace, uid } = object.metadata ?? {};
  const body = {
    status: null,
    metadata: {
      name: name || `${generateName.slice(0, 58)}xxxxx`,
      namespace: namespace || fallbackNamespace,
      uid: uid || PLACEHOLDER_UID,
      generation: 1,
      creationTimestamp: null,
      deletionTimestamp: null,
      finalizers: null,
      annotations: { [RECORD_ANNOTATION]: null },
    },
  };
  return applyPatch(withoutNulls(object), { type: 'merge', body }) as Owner;
}

/** The operator stores a job's defaults in its record when it has read the Namespace, and from then on reads them there. */
function withDefaults(owner: Owner, defaults: JobDefaults): Owner {
  if (!defaults.namespace || owner.kind === RemoteShuffleService.kind) return owner;
  const record = { ...trainingRecord.empty(owner.metadata.uid ?? ''), defaults };
  const annotations = { ...owner.metadata.annotations, [RECORD_ANNOTATION]: trainingRecord.format(record) };
  return { ...owner, metadata: { ...owner.metadata, annotations } };
}

/** An API server refuses an object with no name, or with data that is not text, so planners do not expect one. */
function isStorable(object: KubeObject): boolean {
  const { data = {}, binaryData = {} } = object as { data?: unknown; binaryData?: unknown };
  const name: unknown = object.metadata?.name;
  return (
    typeof name === 'string' &&
    name !== '' &&
    [data, binaryData].every(
      (map) => isFields(map) && Object.values(map).every((value) => typeof value === 'string'),
    )
  );
}

/**
 * A shuffle service gets no pods without its ConfigMap. That is often kept in another file, so an empty one is assumed.
 */
function assumedConfigMap({ kind, metadata, spec }: Owner, existing: readonly KubeObject[]): KubeObject[] {
  const name = spec?.configMapName;
  const isGiven = existing.some(
    (each) => each.apiVersion === 'v1' && each.kind === 'ConfigMap' && each.metadata?.name === name,
  );
  if (kind !== RemoteShuffleService.kind || isGiven) return [];
  const data = { 'coordinator.conf': '', 'server.conf': '', 'log4j2.xml': '' };
  return [
    { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, namespace: metadata.namespace }, ...{ data } },
  ];
}

function whyNothingIsCreated({ apiVersion, kind, spec }: Owner, objects: readonly KubeObject[]): string[] {
  const definition = trainingKindVersions.find((each) => isSameKind(each, { apiVersion, kind }));
  const isOfTrainer = kind === TrainJob.kind;
  const operator = isOfTrainer ? MANAGED_BY_TRAINER : (definition?.managedBy ?? MANAGED_BY_OPERATOR);
  const { suspend, managedBy = operator } = (isOfTrainer ? spec : spec?.runPolicy) ?? {};
  if (managedBy !== operator) return [`it is managed by ${managedBy}, so nothing is created in this cluster`];
  const what = objects.length > 0 ? 'no pod' : 'nothing';
  return suspend ? [`it is suspended, so ${what} is created until it is resumed`] : [];
}
