import { expect } from '@jest/globals';
import { ConfigMaps, Jobs, Pods, Secrets, Services } from '@muster/kube-client';
import { eventually } from '@muster/local-cluster';
import { envLines } from './expected-children.fixture.ts';
import { job, LABEL, replicaSpecs, workers } from './jobs.fixture.ts';
import type { Scenario } from './scenario.fixture.ts';

export const mpiJob = (roles, spec = {}, name = 'j') => ({
  ...job('MPIJob', roles, spec, name),
  apiVersion: 'kubeflow.org/v2beta1',
});

/** Waits until the Job controller has made a launcher pod that has not ended, and gives its name. */
export function launcherPod(s: Scenario): Promise<string> {
  return eventually(`a new launcher pod in ${s.namespace}`, async () => {
    const found = (await s.list(Pods)).find(
      ({ metadata, status }) =>
        metadata.name.startsWith(`${s.name}-launcher-`) &&
        status?.phase === 'Pending' &&
        !metadata.deletionTimestamp,
    );
    if (!found) throw new Error('There is none');
    return found.metadata.name;
  });
}

const SSH = '-o ConnectionAttempts=10';
// Written out here and not imported, so that the tests catch a mistake in the operator's own table.
const VARIABLES = {
  OpenMPI: (slots) => [
    'OMPI_MCA_orte_keep_fqdn_hostnames=true',
    'OMPI_MCA_orte_default_hostfile=/etc/mpi/hostfile',
    `OMPI_MCA_plm_rsh_args=${SSH}`,
    `OMPI_MCA_orte_set_default_slots=${slots}`,
    'PRTE_MCA_prte_keep_fqdn_hostnames=true',
    'PRTE_MCA_prte_default_hostfile=/etc/mpi/hostfile',
    `PRTE_MCA_plm_ssh_args=${SSH}`,
    `PRTE_MCA_prte_set_default_slots=${slots}`,
  ],
  Intel: (slots) => [
    'I_MPI_HYDRA_HOST_FILE=/etc/mpi/hostfile',
    `I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS=${SSH}`,
    `I_MPI_PERHOST=${slots}`,
  ],
  MPICH: () => [
    'HYDRA_HOST_FILE=/etc/mpi/hostfile',
    `HYDRA_LAUNCH_EXTRA_ARGS=${SSH}`,
    `HYDRA_LAUNCHER_EXTRA_ARGS=${SSH}`,
  ],
};

/** Checks every child of a job that has just been submitted, and whose launcher is not a worker. */
export async function expectChildren(s: Scenario): Promise<void> {
  const { name, namespace, manifest } = s;
  const {
    mpiImplementation = 'OpenMPI',
    slotsPerWorker = 1,
    sshAuthMountPath = '/root/.ssh',
  } = manifest.spec;
  const { Launcher, Worker } = replicaSpecs(manifest);
  const selector = { [`${LABEL}operator-name`]: 'mpi-operator', [`${LABEL}job-name`]: name };
  const ownerReferences = await s.owners();
  const metadata = { labels: { app: name }, ownerReferences };
  const names = workers(Worker.replicas, name);

  const launcher = await s.find(Jobs, `${name}-launcher`);
  expect(await s.get(Services, name)).toMatchObject({ metadata, spec: { clusterIP: 'None', selector } });
  const slots = mpiImplementation === 'OpenMPI' ? ` slots=${slotsPerWorker}` : `:${slotsPerWorker}`;
  expect(await s.get(ConfigMaps, `${name}-config`)).toMatchObject({
    metadata,
    data: {
      hostfile: names.map((each) => `${each}.${name}.${namespace}.svc${slots}\n`).join(''),
      'discover_hosts.sh': '#!/bin/sh\n',
    },
  });
  const secret = await s.get(Secrets, `${name}-ssh`);
  expect(secret).toMatchObject({ metadata, type: 'kubernetes.io/ssh-auth' });
  expect(Object.values(secret.data).map(atob)).toEqual([
    expect.stringMatching(/^-----BEGIN EC PRIVATE KEY-----\n/),
    expect.stringMatching(/^ecdsa-sha2-nistp521 \S+\n$/),
  ]);

  const keysMount = { name: 'ssh-auth', mountPath: sshAuthMountPath };
  const keys = {
    name: 'ssh-auth',
    secret: {
      secretName: `${name}-ssh`,
      defaultMode: sshAuthMountPath === '/root/.ssh' ? 0o600 : 0o644,
      items: [
        { key: 'ssh-privatekey', path: 'id_rsa' },
        { key: 'ssh-publickey', path: 'id_rsa.pub' },
        { key: 'ssh-publickey', path: 'authorized_keys' },
      ],
    },
  };
  const [ofWorker] = Worker.template.spec.containers;
  for (const [index, each] of names.entries()) {
    const pod = await s.find(Pods, each);
    expect(pod.metadata.labels).toEqual({
      ...selector,
      [`${LABEL}job-role`]: 'worker',
      [`${LABEL}replica-index`]: `${index}`,
    });
    expect(pod).toMatchObject({
      metadata: { ownerReferences },
      spec: {
        hostname: each,
        subdomain: name,
        restartPolicy: 'Never',
        dnsConfig: { searches: [`${name}.${namespace}.svc.cluster.local`] },
        volumes: [keys],
        containers: [
          {
            image: ofWorker.image,
            env: [{ name: 'K_MPI_JOB_ROLE', value: 'worker' }],
            volumeMounts: [keysMount],
          },
        ],
      },
    });
    const { command, args } = pod.spec.containers[0];
    const given = [ofWorker.command ?? undefined, ofWorker.args];
    expect([command, args]).toEqual(given.some(Boolean) ? given : [['/usr/sbin/sshd', '-De'], undefined]);
  }

  const items = [
    { key: 'hostfile', path: 'hostfile', mode: 0o444 },
    { key: 'discover_hosts.sh', path: 'discover_hosts.sh', mode: 0o555 },
  ];
  expect(launcher).toMatchObject({ metadata, spec: { backoffLimit: 6, podReplacementPolicy: 'Failed' } });
  expect(launcher.spec.ttlSecondsAfterFinished).toBeUndefined();
  expect(launcher.spec.template).toMatchObject({
    metadata: { labels: { ...selector, [`${LABEL}job-role`]: 'launcher' } },
    spec: {
      hostname: `${name}-launcher`,
      subdomain: name,
      restartPolicy: 'OnFailure',
      volumes: [keys, { name: 'mpi-job-config', configMap: { name: `${name}-config`, items } }],
      containers: [{ volumeMounts: [keysMount, { name: 'mpi-job-config', mountPath: '/etc/mpi' }] }],
    },
  });
  const [container] = launcher.spec.template.spec.containers;
  const [ofLauncher] = Launcher.template.spec.containers;
  expect([container.command, container.args]).toEqual([ofLauncher.command, ofLauncher.args]);
  expect(envLines(container.env)).toEqual([
    'K_MPI_JOB_ROLE=launcher',
    ...VARIABLES[mpiImplementation](slotsPerWorker),
    'NVIDIA_VISIBLE_DEVICES=',
    'NVIDIA_DRIVER_CAPABILITIES=',
  ]);
}
