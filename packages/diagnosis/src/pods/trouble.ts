import type { Stored } from '@muster/kube-client';
import type { Pod } from '@muster/kubernetes-api/core/v1';
import type { Cause } from '../finding.ts';

/** What is wrong with one pod. */
export interface Trouble {
  readonly cause: Cause;
  /** A few words that name no pod, so that like troubles can be grouped. */
  readonly what: string;
  /** The cluster's or the container's own account. */
  readonly detail?: string | undefined;
  readonly container?: string | undefined;
  readonly hasRestarted?: boolean;
  /** When it failed. */
  readonly at?: string | undefined;
}

export interface TroubledPod extends Trouble {
  readonly pod: Stored<Pod>;
}

export function conditionOf(
  { status }: Pod,
  type: string,
  value: 'True' | 'False',
): { reason?: string; message?: string; lastTransitionTime?: string } | undefined {
  return status?.conditions?.find((each) => each.type === type && each.status === value);
}

/** The scheduler and the kubelet each have their own words for an object that is not there. */
export function missingObject(message: string): Trouble | undefined {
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
