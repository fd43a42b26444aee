import { createPrivateKey } from 'node:crypto';
import {
  ConfigMaps,
  Jobs,
  type KubeObject,
  Pods,
  RoleBindings,
  Roles,
  Secrets,
  ServiceAccounts,
  Services,
  type Stored,
} from '@muster/kube-client';
import type { Job as BatchJob } from '@muster/kubernetes-api/batch/v1';
import type { Pod, Secret } from '@muster/kubernetes-api/core/v1';
import { normalize } from '../compare/normalize.fixture.ts';
import type { Compared } from '../compare/side.fixture.ts';
import { named, podView, type PodView, type View } from '../compare/view.fixture.ts';
import { KIND } from './jobs.fixture.ts';

/** The launcher's Job is under this kind in a view, where `Job` is the MPIJob. */
export const BATCH_JOB = 'BatchJob';

export const isLauncher = (name: string) => name.includes('-launcher');
export const hasStopped = ({ status }: Pod) => status?.phase === 'Succeeded' || status?.phase === 'Failed';

export const workersIn = (view: View) => named<PodView>(view, 'Pod').filter(([name]) => !isLauncher(name));
export const launchersIn = (view: View) => named<PodView>(view, 'Pod').filter(([name]) => isLauncher(name));
export const batchJobIn = (view: View) => named<BatchJob & { isNew?: true }>(view, BATCH_JOB)[0]?.[1];

export const COMPARED: Compared = {
  kinds: [KIND],
  // The last three are what MPIJob v1 has, and this version must not.
  children: [Pods, Services, ConfigMaps, Secrets, Jobs, ServiceAccounts, Roles, RoleBindings],
  hasGarbageCollector: true,
  keyOf(resource, child, view) {
    const { name, generateName } = child.metadata;
    if (resource === Jobs) return `${BATCH_JOB}/${name}`;
    if (!generateName) return `${resource.kind}/${name}`;
    // A launcher's pod has a random name, so it is `J-launcher-live-0`, or `J-launcher-stopped-0` and so on by age.
    const prefix = `Pod/${generateName}${hasStopped(child as Pod) ? 'stopped' : 'live'}-`;
    return prefix + Object.keys(view).filter((key) => key.startsWith(prefix)).length;
  },
  viewOf(resource, child, aliases) {
    if (resource === Jobs) return batchJobView(child as Stored<BatchJob>, aliases);
    if (resource === Secrets) return secretView(child as Stored<Secret>, aliases);
    return resource === Pods
      ? mpiPodView(child as Stored<Pod>, aliases)
      : normalize<KubeObject>(child, aliases);
  },
};

function mpiPodView(pod: Stored<Pod>, aliases: Readonly<Record<string, string>>): PodView {
  const { name, generateName, ownerReferences } = pod.metadata;
  const random = generateName && { [name]: 'LAUNCHER-POD', [ownerReferences?.[0]?.uid ?? name]: 'BATCH-UID' };
  const view = podView(normalize(pod, { ...aliases, ...random }));
  const conditions = pod.status?.conditions?.filter(
    ({ type, status }) => type === 'Ready' && status === 'True',
  );
  return conditions?.length
    ? { ...view, status: { ...view.status, conditions: [{ type: 'Ready', status: 'True' }] } }
    : view;
}

/** Of the status, which the Job controller writes, only the counts and the true conditions are kept. */
function batchJobView(job: Stored<BatchJob>, aliases: Readonly<Record<string, string>>): object {
  const { active, succeeded, failed, conditions = [] } = job.status ?? {};
  const reasons = conditions
    .filter(({ status }) => status === 'True')
    .map(({ type, reason }) => [type, reason]);
  return {
    ...normalize(job, { ...aliases, [job.metadata.uid]: 'BATCH-UID' }),
    status: { active, succeeded, failed, conditions: Object.fromEntries(reasons) },
  };
}

const firstKeys = new Map<string, string | undefined>();

/** Keys are random, so a view says what kind they are, and whether they are still the Secret's first. */
export function secretView(secret: Stored<Secret>, aliases: Readonly<Record<string, string>>): object {
  const { 'ssh-privatekey': privateKey, 'ssh-publickey': publicKey, ...others } = secret.data ?? {};
  const { uid } = secret.metadata;
  if (!firstKeys.has(uid)) firstKeys.set(uid, privateKey);
  const pem = atob(privateKey ?? '');
  const { crv, x = '', y = '' } = createPrivateKey(pem).export({ format: 'jwk' });
  const point = Buffer.concat([Buffer.of(4), Buffer.from(x, 'base64url'), Buffer.from(y, 'base64url')]);
  const line = atob(publicKey ?? '').replace(/ (\S+)/, (_, base64: string) => {
    const blob = Buffer.from(base64, 'base64');
    const isPair = blob.subarray(-point.length).equals(point);
    return ` ${blob.subarray(0, -point.length).toString('hex')} ${isPair ? 'ITS-POINT' : 'ANOTHER-POINT'}`;
  });
  return {
    ...normalize(secret, aliases),
    data: { ...others, 'ssh-privatekey': `${pem.split('\n')[0]} ${crv}`, 'ssh-publickey': line },
    hasFirstKey: firstKeys.get(uid) === privateKey,
  };
}
