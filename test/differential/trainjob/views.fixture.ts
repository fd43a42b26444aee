import { TrainJob, type TrainJobObject } from '@muster/crd-schema';
import {
  ConfigMaps,
  defineResource,
  type KubeObject,
  Pods,
  Secrets,
  Services,
  type Stored,
} from '@muster/kube-client';
import type { ConfigMap, Pod, Secret } from '@muster/kubernetes-api/core/v1';
import { parse } from 'yaml';
import { normalize } from '../compare/normalize.fixture.ts';
import { PluginPodGroups, VolcanoPodGroups } from '../compare/pod-groups.fixture.ts';
import { type Compared, Side } from '../compare/side.fixture.ts';
import { podView, type View } from '../compare/view.fixture.ts';
import { secretView } from '../mpi/views.fixture.ts';

const Claims = defineResource('v1', 'PersistentVolumeClaim', 'persistentvolumeclaims');
export const JOB_LABEL = 'jobset.sigs.k8s.io/jobset-name';

/** Stands for any time in a job's spec. It is a valid one, since an edit sends the rest of the spec back. */
const SOME_TIME = '2000-01-01T00:00:00Z';

type Aliases = Readonly<Record<string, string>>;

export const COMPARED: Compared = {
  kinds: [TrainJob],
  children: [Pods, Services, ConfigMaps, Secrets, Claims, VolcanoPodGroups, PluginPodGroups],
  hasGarbageCollector: true,
  jobOf: ({ metadata }) => metadata.labels?.[JOB_LABEL] ?? metadata.ownerReferences?.[0]?.name,
  jobView(job: TrainJobObject) {
    const runtimePatches = job.spec?.runtimePatches?.map((patch) => ({
      ...patch,
      time: patch.time && SOME_TIME,
    }));
    return { ...job, spec: { ...job.spec, runtimePatches }, status: statusView(job) };
  },
  keyOf(resource, child, view) {
    if (resource !== Pods) return `${resource.kind}/${child.metadata.name}`;
    // Under Trainer a pod's name is random, so it goes by its hostname. Any number of failed pods may share one.
    const { spec, status } = child as Pod;
    const kind = status?.phase === 'Failed' ? 'FailedPod' : 'Pod';
    let key = `${kind}/${spec?.hostname}`;
    while (key in view) key += '+';
    return key;
  },
  viewOf(resource, child, aliases) {
    if (resource === Pods) return trainJobPodView(child as Stored<Pod>, aliases);
    if (child.metadata.name.endsWith('-mpi-ssh-auth')) return secretView(child as Stored<Secret>, aliases);
    const view = normalize<KubeObject>(child, { ...aliases, ...ownersAsJob(child) });
    return resource === ConfigMaps ? withParsedSnapshot(view as ConfigMap) : view;
  },
};

/** Messages and times are left out. A count that is 0 must be there, so the counts are compared as text. */
function statusView({ status: { conditions = [], jobsStatus = [], ...others } = {} }: TrainJobObject) {
  return {
    ...others,
    conditions: Object.fromEntries(conditions.map((each) => [each.type, `${each.status} ${each.reason}`])),
    state: conditions.at(-1)?.type,
    jobsStatus: Object.fromEntries(
      jobsStatus.map(({ name, active, ready, succeeded, failed, suspended }) => [
        name,
        `active=${active} ready=${ready} succeeded=${succeeded} failed=${failed} suspended=${suspended}`,
      ]),
    ),
  };
}

/** Uids differ from side to side, so those of a JobSet and a Job can be compared only as being the owner's. */
const ownersAsJob = ({ metadata: { ownerReferences = [], labels } }: Stored<KubeObject>): Aliases =>
  Object.fromEntries(
    [...ownerReferences.map(({ uid }) => uid), labels?.['jobset.sigs.k8s.io/jobset-uid']].flatMap((uid) =>
      uid ? [[uid, 'JOB-UID']] : [],
    ),
  );

function trainJobPodView(pod: Stored<Pod>, aliases: Aliases): object {
  const view = podView(normalize(pod, { ...aliases, ...ownersAsJob(pod) }));
  // JobSet shuffles them when it resumes a Job.
  view.spec?.tolerations?.sort((a, b) => String(a.key).localeCompare(String(b.key)));
  // A failed pod was compared while it ran.
  return view.status?.phase === 'Failed' ? { status: view.status } : { ...view, spec: byKey(view.spec) };
}

const LIST_KEYS: Readonly<Record<string, string>> = {
  containers: 'name',
  initContainers: 'name',
  volumes: 'name',
  imagePullSecrets: 'name',
  env: 'name',
  volumeMounts: 'mountPath',
  ports: 'containerPort',
};

/** Turns each of those lists into a map with the entry `order`, so that a moved or added item is one difference. */
function byKey(fields: object = {}): object {
  const asMap = (items: Record<string, string>[], key: string) => ({
    ...Object.fromEntries(items.map((item) => [item[key], byKey(item)])),
    order: items.map((item) => item[key]).join(' '),
  });
  return Object.fromEntries(
    Object.entries(fields).map(([field, value]) => [
      field,
      LIST_KEYS[field] ? asMap(value, LIST_KEYS[field]) : value,
    ]),
  );
}

function withParsedSnapshot(configMap: ConfigMap): object {
  const { runtime, ...data } = configMap.data ?? {};
  if (runtime === undefined) return configMap;
  const { apiVersion, kind, ...stored } = parse(runtime) as KubeObject;
  return { ...configMap, data: { ...data, runtime: asText({ apiVersion, kind, ...normalize(stored, {}) }) } };
}

/** Go writes a quantity as text, leaves out an empty list, and writes some parts that are not set as empty maps. */
function asText(value: unknown): unknown {
  if (Array.isArray(value)) return value.length > 0 ? value.map(asText) : undefined;
  if (typeof value !== 'object' || value === null) return typeof value === 'number' ? String(value) : value;
  const entries = Object.entries(value)
    .map(([key, item]) => [key, asText(item)])
    .filter(([, item]) => item !== undefined);
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** A side whose views also say, under `Refused`, what its API server would not take. */
export class TrainJobSide extends Side {
  /** By the job's name. */
  readonly refusals = new Map<string, { readonly what: string; readonly message: string }>();

  override views(): Map<string, View> {
    const views = super.views();
    for (const [job, { what }] of this.refusals) views.set(job, { ...views.get(job), Refused: what });
    return views;
  }
}
