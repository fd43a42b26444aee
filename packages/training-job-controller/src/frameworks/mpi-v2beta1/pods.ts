import type { MPIJobV2beta1Spec } from '@muster/crd-schema';
import type { Container, PodSpec, Volume } from '@muster/kubernetes-api/core/v1';
import type { Replica } from '../../job.ts';
import { withFirstContainer, withMounts } from '../../pods/pod-spec.ts';
import { withAttemptForRanks } from './attempt.ts';
import { CONFIG_PATH, configName } from './hosts.ts';
import { PRIVATE_KEY, PUBLIC_KEY } from '../../child-resources/ssh-keys.ts';
import { secretName } from './ssh-secret.ts';

type MpiReplica = Replica<MPIJobV2beta1Spec>;

const ROOT_SSH_PATH = '/root/.ssh';

export function workerPod(spec: PodSpec, replica: MpiReplica): PodSpec {
  const { name, namespace, settings } = replica.job;
  const withSshd = (container: Container): Container =>
    container.command?.length || container.args?.length
      ? container
      : { ...container, command: ['/usr/sbin/sshd', '-De'] };
  // Intel MPI and MPICH have workers connect back to the launcher by its short hostname.
  const searches = [
    ...(spec.dnsConfig?.searches ?? []),
    `${name}.${namespace}.svc.${settings.clusterDomain || 'cluster.local'}`,
  ];
  return {
    ...reachableBySsh(withFirstContainer(spec, withSshd), replica),
    dnsConfig: { ...spec.dnsConfig, searches },
  };
}

export function launcherPod(spec: PodSpec, replica: MpiReplica): PodSpec {
  const items = [
    { key: 'hostfile', path: 'hostfile', mode: 0o444 },
    { key: 'discover_hosts.sh', path: 'discover_hosts.sh', mode: 0o555 },
  ];
  const volume = { name: 'mpi-job-config', configMap: { name: configName(replica.job), items } };
  const withAttempt = withFirstContainer(spec, (container) => withAttemptForRanks(container, replica.job));
  return withVolume(reachableBySsh(withAttempt, replica), volume, CONFIG_PATH);
}

/** Gives the pod its DNS name, and the job's keys. */
function reachableBySsh(spec: PodSpec, { job, type, index }: MpiReplica): PodSpec {
  const { sshAuthMountPath = ROOT_SSH_PATH } = job.spec;
  const secret = {
    secretName: secretName(job),
    // The files belong to root. ssh refuses a key of its own user that others can read, and any other user needs to.
    ...(sshAuthMountPath === ROOT_SSH_PATH && { defaultMode: 0o600 }),
    items: [
      { key: PRIVATE_KEY, path: 'id_rsa' },
      { key: PUBLIC_KEY, path: 'id_rsa.pub' },
      { key: PUBLIC_KEY, path: 'authorized_keys' },
    ],
  };
  return {
    ...withVolume(spec, { name: 'ssh-auth', secret }, sshAuthMountPath),
    hostname: job.podName(type, index),
    subdomain: job.name,
    ...(spec.hostNetwork && { dnsPolicy: 'ClusterFirstWithHostNet' }),
  };
}

function withVolume(spec: PodSpec, volume: Volume, mountPath: string): PodSpec {
  return {
    ...withFirstContainer(spec, (container) => withMounts(container, { name: volume.name, mountPath })),
    volumes: [...(spec.volumes ?? []), volume],
  };
}
