import { createHash } from 'node:crypto';
import { RunPolicyDefault, TrainingAnnotation } from '@muster/crd-schema';
import type { ObjectMeta } from '@muster/kubernetes-api/meta/v1';
import { isGitOpsKey, isStoredKey } from '../stored-keys.ts';
import type { Finding, SourceJob } from './source-job.ts';

const MAX_HOSTNAME = 63;
/** The API server adds this many characters to `generateName`. JobSet's pods have as many after a further dash. */
const RANDOM_SUFFIX = 5;
const HASH_LENGTH = 5;

const SERVER_FIELDS = [
  'uid',
  'resourceVersion',
  'generation',
  'creationTimestamp',
  'managedFields',
  'selfLink',
];
const NOT_COPIED = {
  ownerReferences:
    'is left out, since the owner does not know of the TrainJob; have the owner create TrainJobs',
  finalizers: 'is left out, since nothing may remove it from a TrainJob; add it again if something does',
  deletionTimestamp: 'is left out: the original is being deleted, and the TrainJob is a new job',
};

export const shortHash = (text: string): string =>
  createHash('sha256').update(text).digest('hex').slice(0, HASH_LENGTH);

/** The labels and annotations for whose keys `whyDropped` has no reason. An empty map is left out. */
export function filterKeys(
  metadata: ObjectMeta,
  path: string,
  whyDropped: (key: string, field: string) => string | undefined,
): Pick<ObjectMeta, 'labels' | 'annotations'> & { findings: Finding[] } {
  const filter = (field: 'labels' | 'annotations') => {
    const entries = Object.entries(metadata[field] ?? {});
    const kept = entries.filter(([key]) => !whyDropped(key, field));
    const findings = entries.flatMap(([key]): Finding[] => {
      const message = whyDropped(key, field);
      return message ? [{ path: `${path}.${field}[${key}]`, message }] : [];
    });
    return { map: kept.length > 0 ? Object.fromEntries(kept) : undefined, findings };
  };
  const [labels, annotations] = [filter('labels'), filter('annotations')];
  return {
    labels: labels.map,
    annotations: annotations.map,
    findings: [...labels.findings, ...annotations.findings],
  };
}

/** The TrainJob's metadata, without the annotations that the run policy adds. */
export function convertMetadata(job: SourceJob): { metadata: ObjectMeta; findings: Finding[] } {
  const { metadata } = job;
  const isStored = SERVER_FIELDS.some((field) => field in metadata);
  const { labels, annotations, findings } = filterKeys(metadata, 'metadata', (key, field) => {
    if (isStoredKey(key)) return 'is left out, since it is about the stored job';
    if (isStored && isGitOpsKey(key))
      return "is left out, since the tool that owns the original would prune the TrainJob; convert that tool's source instead";
    return field === 'annotations' ? whyNoAnnotation(key) : undefined;
  });
  const names = namesOf(job);
  return {
    metadata: { ...names.metadata, namespace: metadata.namespace, labels, annotations },
    findings: [
      ...names.findings,
      ...findings,
      ...Object.entries(NOT_COPIED)
        .filter(([field]) => field in metadata)
        .map(([field, message]) => ({ path: `metadata.${field}`, message })),
      ...(isStored ? storedFindings(job) : []),
    ],
  };
}

function whyNoAnnotation(key: string): string | undefined {
  if (key === TrainingAnnotation.services) return 'is left out, since a TrainJob always has one Service';
  if (key === TrainingAnnotation.successPolicy)
    return 'is left out, since the TrainJob always waits for all its pods';
  return Object.values<string>(RunPolicyDefault).includes(key)
    ? 'is left out, since it had no effect on this kind; add it to the TrainJob if you want it'
    : undefined;
}

function storedFindings({ metadata, chosen }: SourceJob): Finding[] {
  const isQueued = metadata.labels?.['kueue.x-k8s.io/queue-name'] !== undefined;
  const placement = (['nodeSelector', 'tolerations'] as const).filter(
    (field) => isQueued && chosen.template.spec?.[field],
  );
  return [
    {
      message:
        "The status and the API server's metadata are left out. The TrainJob starts afresh, and does not stop the original.",
    },
    ...placement.map((field) => ({
      path: `${chosen.path}.template.spec.${field}`,
      message:
        'may hold what Kueue added on admission, which would tie the TrainJob to that flavor; remove what is not yours',
    })),
  ];
}

function namesOf({ metadata: { name, generateName = '' }, nodes }: SourceJob) {
  const field = name ? 'name' : 'generateName';
  const path = `metadata.${field}`;
  const text = name || generateName;
  const room = MAX_HOSTNAME - `-node-0-${nodes - 1}`.length - (name ? 0 : RANDOM_SUFFIX);
  const roomInJobSet = room - RANDOM_SUFFIX - 1;
  if (text.length <= room) {
    const message = `Muster runs this, but Kubeflow Trainer's pod names would be too long; use at most ${roomInJobSet} characters there`;
    return { metadata: { [field]: text }, findings: text.length > roomInJobSet ? [{ path, message }] : [] };
  }
  // The hash keeps apart two names that differ only in the part that is cut.
  const short = name
    ? `${name.slice(0, roomInJobSet - HASH_LENGTH - 1)}-${shortHash(name)}`
    : generateName.slice(0, roomInJobSet);
  const message = `is shortened to ${short}, so that the pods' host names fit in ${MAX_HOSTNAME} characters; choose another if you like`;
  return { metadata: { [field]: short }, findings: [{ path, message }] };
}
