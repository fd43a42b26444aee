// These mistakes are only warnings, because the API server and the operator accept such a workload and run it.
import { nearest } from '@muster/controller-runtime';
import {
  applyDefaults,
  type FieldError,
  JOB_DEFAULT_KEYS,
  type JobDefaults,
  jobSettings,
  ShuffleAnnotation,
  TrainingAnnotation,
  type TrainingJob,
  type TrainingKind,
} from '@muster/crd-schema';
import { isFields } from './json.ts';

type Warning = Pick<FieldError, 'path' | 'message'>;

const PREFIX = 'muster/';
/** Kubernetes refuses a longer key. */
const MAX_KEY_LENGTH = 317;

const keysOf = (map: unknown): string[] => Object.keys(isFields(map) ? map : {});
const fieldOf = (value: unknown, field: string): unknown => (isFields(value) ? value[field] : undefined);

/** Keys that are nearly one of Muster's annotations, or are one but in a place where nothing reads it. */
export function ignoredKeyWarnings(kind: TrainingKind | undefined, object: unknown): Warning[] {
  return warningsAbout(Object.values(kind ? TrainingAnnotation : ShuffleAnnotation), object, kind);
}

/** Keys on a Namespace that are nearly those of a default, or are among its labels, where nothing reads them. */
export function ignoredDefaultWarnings(namespace: unknown): Pick<FieldError, 'path' | 'message'>[] {
  return warningsAbout(JOB_DEFAULT_KEYS, namespace);
}

/** The same for a TrainJob or a runtime, which take the keys of all defaults. */
export function ignoredTrainerKeyWarnings(object: unknown): Warning[] {
  return warningsAbout([...JOB_DEFAULT_KEYS, TrainingAnnotation.restartRequested], object);
}

function warningsAbout(known: readonly string[], object: unknown, kind?: TrainingKind): Warning[] {
  const metadata = fieldOf(object, 'metadata');
  const misspelt = keysOf(fieldOf(metadata, 'annotations')).flatMap((key) => {
    // An unknown key with the right prefix is an error already.
    const meant = key.startsWith(PREFIX) ? undefined : meantKey(key, known);
    return meant
      ? [{ path: `metadata.annotations[${key}]`, message: `has no effect; did you mean ${meant}?` }]
      : [];
  });
  const replicaSpecs = kind && fieldOf(fieldOf(object, 'spec'), kind.replicaField);
  const otherMaps = [
    { path: 'metadata.labels', map: fieldOf(metadata, 'labels') },
    ...keysOf(replicaSpecs).map((type) => ({
      path: `spec.${kind?.replicaField}[${type}].template.metadata.annotations`,
      map: [type, 'template', 'metadata', 'annotations'].reduce(fieldOf, replicaSpecs),
    })),
  ];
  const misplaced = otherMaps.flatMap(({ path, map }) =>
    keysOf(map)
      .filter((key) => known.includes(key))
      .map((key) => ({
        path: `${path}[${key}]`,
        message: 'has no effect here; move it to the top metadata.annotations',
      })),
  );
  return [...misspelt, ...misplaced];
}

function meantKey(key: string, known: readonly string[]): string | undefined {
  if (key.length > MAX_KEY_LENGTH) return undefined;
  const names = known.map((each) => each.slice(PREFIX.length));
  const [, ours] = /^(?:(?:[^/]*\.)?muster(?:\.[^/]*)?\/|muster[-._:])(.+)$/i.exec(key) ?? [];
  const [, prefix, theirs = key] = /^([^/]*)\/(.*)$/.exec(key) ?? [];
  // Without our prefix, a name of one word such as `services` is more likely to be another tool's key.
  const isNear = theirs.includes('-') && (prefix === undefined || nearest(prefix, ['muster']));
  const name = ours ? nearest(ours, names) : names.find((each) => isNear && each === theirs);
  return name && PREFIX + name;
}

/** For a valid job, and the defaults that it would get. */
export function endlessRestartWarnings(
  kind: TrainingKind,
  job: TrainingJob,
  defaults: JobDefaults,
): Warning[] {
  const own = job.metadata?.annotations;
  const { policy, runPolicy } = jobSettings(
    kind,
    { ...applyDefaults(kind, job), annotations: own },
    defaults,
  );
  const { backoffLimit, activeDeadlineSeconds } = runPolicy;
  const bound = backoffLimit ?? activeDeadlineSeconds ?? policy.identicalFailureLimit;
  const key =
    own?.[TrainingAnnotation.restartScope] === 'job'
      ? TrainingAnnotation.restartScope
      : own?.[TrainingAnnotation.restartStrategy] === 'in-place' && TrainingAnnotation.restartStrategy;
  if (!key || bound !== undefined) return [];
  return [
    {
      path: `metadata.annotations[${key}]`,
      message:
        'nothing limits the whole-job restarts, so a bug would restart the job for ever; set ' +
        `spec.runPolicy.backoffLimit, spec.runPolicy.activeDeadlineSeconds or ${TrainingAnnotation.identicalFailureLimit}`,
    },
  ];
}

/** A progress text that never matches ends a healthy job. */
export function progressTextWarnings({ metadata }: Pick<TrainingJob, 'metadata'>): Warning[] {
  const { progressText: key } = TrainingAnnotation;
  if (!/\\[dsw]|\.[*+]|\[0-9]|^\^/.test(metadata?.annotations?.[key] ?? '')) return [];
  const message =
    'looks like a regular expression, but is compared as plain text; give only the words that each progress line contains';
  return [{ path: `metadata.annotations[${key}]`, message }];
}
