import {
  applyDefaults,
  type JobSpec,
  MAX_REPLICAS,
  type ReplicaGroup,
  type ReplicaSpec,
  type RunPolicy,
  type TrainingKind,
  type TrainingPolicy,
  readTrainingAnnotations,
} from '@muster/crd-schema';
import {
  isLabelValue,
  jobSelector,
  type Labels,
  type Owner,
  type ReplicaCount,
  slotName,
} from '@muster/labels';
import type { Framework } from './framework.ts';
import type { CachedJob } from './job-source.ts';
import type { Settings } from './settings.ts';

export interface Group extends ReplicaGroup, ReplicaCount {
  /** The container whose exit code counts. */
  readonly mainContainer: string | undefined;
}

/** A job with its defaults applied, and the questions that frameworks ask of it. */
export interface Job<Spec extends JobSpec = JobSpec, Type extends string = string> extends Owner {
  readonly annotations: Readonly<Record<string, string>>;
  readonly spec: Spec;
  readonly runPolicy: RunPolicy;
  /** From its `muster/` annotations and the administrator's defaults. */
  readonly policy: TrainingPolicy;
  readonly groups: readonly Group[];
  /** The sum of `replicas` over all types. */
  readonly total: number;
  /** False when the spec is too broken to say which pods are wanted. Then none is created or scaled away. */
  readonly isBuildable: boolean;
  /** Selects all of its pods and Services. */
  readonly selector: Labels;
  readonly settings: Settings;
  group(type: Type): Group | undefined;
  has(type: Type): boolean;
  /** 0 for a type that the job does not have. */
  count(type: Type): number;
  /** The number that this type's main container declares under the kind's port name. */
  port(type: Type): number;
  podName(type: Type, index?: number): string;
  /** The name by which the job's other pods reach a replica. */
  host(type: Type, index?: number): string;
  hosts(type: Type): string[];
}

export function controllerName({ kind }: Framework): string {
  return `${kind.singular}-controller`;
}

const defaultsOf = perJob(({ jobDefaults }: Settings) => readTrainingAnnotations(jobDefaults).policy);

/** `services` overrides the annotation, since pods that exist have their peers' addresses built in. */
export function describeJob(
  framework: Framework,
  cached: Pick<CachedJob, 'metadata' | 'spec' | 'annotations'>,
  settings: Settings,
  services?: TrainingPolicy['services'],
): Job {
  const { kind } = framework;
  const { name, namespace = '', uid } = cached.metadata;
  const {
    spec,
    runPolicy,
    groups: declared,
  } = applyDefaults(kind, { ...(cached.spec && { spec: cached.spec }) });
  const total = declared.reduce((sum, { replicas }) => sum + replicas, 0);
  const groups: Group[] = [];
  const group = (type: string): Group | undefined => groups.find((each) => each.type === type);
  const count = (type: string): number => group(type)?.replicas ?? 0;
  const asked = readTrainingAnnotations(cached.annotations, { defaults: defaultsOf(settings) }).policy;
  const policy = { ...asked, services: kind.hasServices ? (services ?? asked.services) : 'per-replica' };
  const podName = (type: string, index = 0): string =>
    slotName(name, group(type) ?? { type, replicas: 0 }, index);
  const host = (type: string, index = 0): string =>
    podName(type, index) + (policy.services === 'per-job' ? `.${name}` : '');

  const job: Job = {
    apiVersion: kind.apiVersion,
    kind: kind.kind,
    namespace,
    name,
    uid,
    annotations: cached.annotations,
    spec,
    runPolicy,
    policy,
    groups,
    total,
    isBuildable:
      isLabelValue(name) &&
      declared.length > 0 &&
      total <= MAX_REPLICAS &&
      hasModestTypes(declared) &&
      declared.every(hasContainer) &&
      !hasNegativeCount(kind, spec),
    selector: jobSelector(controllerName(framework), name),
    settings,
    group,
    has: (type) => group(type) !== undefined,
    count,
    port(type) {
      const main = group(type)?.template.spec?.containers.find((each) => each.name === kind.mainContainer);
      return main?.ports?.find((each) => each.name === kind.port.name)?.containerPort ?? kind.port.number;
    },
    podName,
    host,
    hosts: (type) => Array.from({ length: count(type) }, (_, index) => host(type, index)),
  };

  const preferred = [framework.mainContainer?.(job), kind.mainContainer];
  for (const each of declared) {
    const names = each.template.spec?.containers?.map((container) => container.name) ?? [];
    const mainContainer = preferred.find((one) => one !== undefined && names.includes(one)) ?? names[0];
    groups.push({ ...each, mainContainer, unindexed: framework.unindexed?.includes(each.type) ?? false });
  }
  return job;
}

/** Far past what validation allows, so that a job that ran before goes on. Every peer's address repeats its type. */
export function hasModestTypes(groups: readonly ReplicaGroup[]): boolean {
  return groups.length <= 100 && groups.every(({ type }) => type.length <= 63);
}

function hasContainer({ template }: ReplicaGroup): boolean {
  return (template.spec?.containers?.length ?? 0) > 0;
}

/** Defaults read one as zero, but a slip of the finger should not delete pods. */
function hasNegativeCount({ replicaField }: TrainingKind, spec: JobSpec): boolean {
  const entries = Object.values(
    (spec as Record<string, Record<string, ReplicaSpec | null>>)[replicaField] ?? {},
  );
  return entries.some((entry) => (entry?.replicas ?? 0) < 0);
}

/** Computes something that is the same for all replicas once per pass, rather than once per pod. */
export function perJob<J extends object, T>(compute: (job: J) => T): (job: J) => T {
  const known = new WeakMap<J, T>();
  return (job) => {
    if (!known.has(job)) known.set(job, compute(job));
    return known.get(job) as T;
  };
}
