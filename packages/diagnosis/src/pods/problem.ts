import type { RecordedError } from '@muster/crd-schema';
import type { Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import type { Cause } from '../finding.ts';

/** What is wrong with one pod. */
export interface PodProblem {
  readonly cause: Cause;
  /** A short description that names no pod, so that pods with the same problem can be grouped. */
  readonly what: string;
  /** Kubernetes' reason, where the advice depends on it. */
  readonly reason?: string | undefined;
  /** The message of the scheduler or the kubelet. */
  readonly detail?: string | undefined;
  /** What a container that exited had printed. */
  readonly error?: RecordedError | undefined;
  readonly container?: string | undefined;
  readonly hasRestarted?: boolean;
  /** When it failed. */
  readonly at?: string | undefined;
}

export interface ProblemPod extends PodProblem {
  readonly pod: Stored<Pod>;
}

export const isCrash = ({ cause }: { readonly cause: Cause }): boolean =>
  cause === 'CrashLoop' || cause === 'ReplicaFailed' || cause === 'OutOfMemory';

export function consequenceNote(error: RecordedError | undefined): string | false {
  return (
    error?.kind === 'PeerFailure' &&
    'That error is usually a consequence: another rank ended, hung or could not be reached.'
  );
}

export function conditionOf(
  { status }: Pod,
  type: string,
  value: 'True' | 'False',
): { reason?: string; message?: string; lastTransitionTime?: string } | undefined {
  return status?.conditions?.find((each) => each.type === type && each.status === value);
}

/** Recognises a missing ConfigMap, Secret or claim in the messages of both the scheduler and the kubelet. */
export function missingObject(message: string): PodProblem | undefined {
  const [, kind, name] =
    /\b(configmap|secret|persistentvolumeclaim)s? "([^"]+)" not found/i.exec(message) ?? [];
  const [, key, holder, holderName] =
    /couldn't find key (\S+) in (ConfigMap|Secret) (\S+)/.exec(message) ?? [];
  const known = { configmap: 'ConfigMap', secret: 'Secret' }[(kind ?? holder ?? '').toLowerCase()];
  if (!kind && !holder) return undefined;
  return {
    cause: known === 'ConfigMap' ? 'MissingConfigMap' : known ? 'MissingSecret' : 'MissingVolume',
    what: kind
      ? `${known ?? 'PersistentVolumeClaim'} ${name} does not exist`
      : `${known} ${holderName} has no key ${key}`,
    detail: message,
  };
}

/** Whether this is a kubelet's message for a pod that it did not admit. Its reasons vary, but the messages begin alike. */
export const isRejection = (message = ''): boolean => message.startsWith('Pod was rejected');
