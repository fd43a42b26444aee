import {
  applyDefaults,
  type JobDefaults,
  jobSettings,
  type JobSpec,
  MAX_REPLICAS,
  type ReplicaGroup,
  type ReplicaSpec,
  type TrainingJob,
  type TrainingKind,
  type TrainingPolicy,
} from '@muster/crd-schema';
import { isLabelValue, jobSelector, replicaName } from '@muster/labels';
import { operatorName } from './controller-name.ts';
import type { Framework } from './framework.ts';
import type { Group, Job } from './job.ts';
import type { CachedJob } from './job-source.ts';
import { defaultSettings, type Settings } from './settings.ts';

/** What is the same for every job of one kind. */
export interface KindConfig {
  readonly framework: Framework;
  readonly settings: Settings;
}

/** `ofPods` overrides the annotations with what the job's existing pods were created under, and depend on. */
export function describeJob(
  { framework, settings }: KindConfig,
  cached: Pick<CachedJob, 'metadata' | 'spec' | 'annotations'>,
  defaults?: JobDefaults,
  ofPods: Partial<Pick<TrainingPolicy, 'services' | 'restartScope'>> = {},
): Job {
  const { kind } = framework;
  const { name, namespace = '', uid } = cached.metadata;
  const { annotations } = cached;
  const defaulted = applyDefaults(kind, { ...(cached.spec && { spec: cached.spec }) });
  const { spec, groups: declared } = defaulted;
  const { policy: annotated, runPolicy } = jobSettings(kind, { ...defaulted, annotations }, defaults);
  const total = declared.reduce((sum, { replicas }) => sum + replicas, 0);
  const groups: Group[] = [];
  const group = (type: string): Group | undefined => groups.find((each) => each.type === type);
  const count = (type: string): number => group(type)?.replicas ?? 0;
  const policy = {
    ...annotated,
    restartScope: ofPods.restartScope ?? annotated.restartScope,
    services: kind.hasServices ? (ofPods.services ?? annotated.services) : 'per-replica',
  };
  const podName = (type: string, index = 0): string =>
    replicaName(name, group(type) ?? { type, replicas: 0 }, index);
  const host = (type: string, index = 0): string =>
    podName(type, index) + (policy.services === 'per-job' ? `.${name}` : '');

  const job: Job = {
    apiVersion: kind.apiVersion,
    kind: kind.kind,
    namespace,
    name,
    uid,
    annotations,
    spec,
    runPolicy,
    policy,
    groups,
    total,
    isBuildable:
      isLabelValue(name) &&
      declared.length > 0 &&
      total <= MAX_REPLICAS &&
      hasBoundedTypes(declared) &&
      declared.every(hasContainer) &&
      !hasNegativeCount(kind, spec),
    selector: framework.selector?.(name) ?? jobSelector(operatorName(kind), name),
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

  for (const each of declared) groups.push(describeGroup(framework, job, each));
  return job;
}

function describeGroup(framework: Framework, job: Job, declared: ReplicaGroup): Group {
  const { type, template } = declared;
  const preferred = [framework.mainContainer?.(job), framework.kind.mainContainer];
  const names = template.spec?.containers?.map((container) => container.name) ?? [];
  return {
    ...declared,
    mainContainer: preferred.find((one) => one !== undefined && names.includes(one)) ?? names[0],
    unindexed: framework.unindexed?.includes(type) ?? false,
    inBatchJob: type === framework.batchJobType,
    ...framework.describeGroup?.(job.spec, type),
  };
}

/** A manifest that has not been stored, under the installation's defaults. */
export function describeManifest(
  framework: Framework,
  { metadata, spec }: TrainingJob,
  settings: Partial<Settings>,
): Job {
  const { name = '', namespace, annotations = {} } = metadata ?? {};
  const source = { metadata: { name, namespace, uid: '', resourceVersion: '' }, spec, annotations };
  return describeJob({ framework, settings: { ...defaultSettings, ...settings } }, source, {
    installation: settings.jobDefaults,
  });
}

/**
 * Every peer's address repeats its replica type, so very many or very long types would make each pod huge. These
 * bounds are far looser than validation's, so that a job which another operator started keeps running.
 */
export function hasBoundedTypes(groups: readonly ReplicaGroup[]): boolean {
  return groups.length <= 100 && groups.every(({ type }) => type.length <= 63);
}

function hasContainer({ template }: ReplicaGroup): boolean {
  return (template.spec?.containers?.length ?? 0) > 0;
}

/** `applyDefaults` reads a negative count as zero. Acting on that would let a typing mistake delete pods. */
function hasNegativeCount({ replicaField }: TrainingKind, spec: JobSpec): boolean {
  const entries = Object.values(
    (spec as Record<string, Record<string, ReplicaSpec | null>>)[replicaField] ?? {},
  );
  return entries.some((entry) => (entry?.replicas ?? 0) < 0);
}
