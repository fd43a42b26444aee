// MPIJob has two versions with different fields, so the version in a manifest decides how it is checked.

import { type FieldError, MPIJob, MPIJobV2beta1, type TrainingKind, validateJob } from '@muster/crd-schema';

/** An unknown version is taken for the one that it is nearer to, so that the errors are about the right fields. */
export function mpiJobKindOf(apiVersion: string): TrainingKind {
  return /(^|\/)v2/i.test(apiVersion) ? MPIJobV2beta1 : MPIJob;
}

/** The errors of a job. One about a field or a value that the other version of MPIJob has says so. */
export function withOtherVersion(
  kind: TrainingKind,
  job: unknown,
  errors: readonly FieldError[],
): FieldError[] {
  if (kind.kind !== MPIJob.kind || errors.length === 0) return [...errors];
  const other: TrainingKind = kind.apiVersion === MPIJob.apiVersion ? MPIJobV2beta1 : MPIJob;
  const inOther = validateJob(other, job, { acceptNewerFields: true }).errors;
  const otherVersion = `MPIJob ${other.apiVersion}`;
  return errors.map((error) => {
    const { type, path, message } = error;
    if (path === 'apiVersion')
      return { ...error, message: message.replace(kind.apiVersion, `$& or ${other.apiVersion}`) };
    const isInOther = !inOther.some(
      (each) => each.path === path && (each.type === type || each.type === 'Unknown'),
    );
    if (type === 'Unknown' && isInOther) {
      const fix = `${path === 'spec.cleanPodPolicy' ? 'move it into spec.runPolicy' : 'remove it'}, or set apiVersion: ${other.apiVersion}`;
      return { ...error, message: `is a field of ${otherVersion}, and not of ${kind.apiVersion}; ${fix}` };
    }
    return type === 'NotSupported' && isInOther
      ? { ...error, message: `${message}; only ${otherVersion} has that value` }
      : error;
  });
}
