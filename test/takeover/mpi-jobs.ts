import { createHash } from 'node:crypto';
import type { TestEnv } from './env.ts';
import { NAMESPACE } from './workloads.ts';

export interface MpiJobOptions {
  readonly workers?: number;
  /** The workers become ready once the signal folder has the file `NAME-ready`, and the launcher waits for that. */
  readonly waits?: boolean;
  readonly exitCode?: number;
  readonly spec?: object;
  readonly annotations?: Readonly<Record<string, string>>;
}

/** An MPIJob v2beta1 whose launcher exits once the folder `signalFolder` has a file with the job's name. */
export function mpiJobOf(name: string, signalFolder: string, options: MpiJobOptions = {}): object {
  const { workers = 1, waits = false, exitCode = 0, spec, annotations } = options;
  const signal = `${signalFolder}/${name}`;
  const replica = (replicas: number, script: string, more: object = {}) => ({
    replicas,
    restartPolicy: 'Never',
    template: {
      spec: {
        terminationGracePeriodSeconds: 1,
        containers: [{ name: 'main', image: 'busybox:1', command: ['sh', '-c', script, signal], ...more }],
      },
    },
  });
  const readinessProbe = {
    exec: { command: ['sh', '-c', '[ -e "$0-ready" ]', signal] },
    periodSeconds: 5,
    timeoutSeconds: 30,
  };
  return {
    apiVersion: 'kubeflow.org/v2beta1',
    kind: 'MPIJob',
    metadata: { namespace: NAMESPACE, name, annotations },
    spec: {
      mpiReplicaSpecs: {
        Launcher: replica(1, `until [ -e "$0" ]; do sleep 2; done; exit ${exitCode}`),
        Worker: replica(workers, 'sleep 3600', waits ? { readinessProbe } : {}),
      },
      ...(waits && { launcherCreationPolicy: 'WaitForWorkersReady' }),
      ...spec,
    },
  };
}

interface Child {
  readonly kind: string;
  readonly metadata: { readonly name: string; readonly uid: string; readonly deletionTimestamp?: string };
  readonly spec?: object;
  readonly data?: object;
  readonly status?: { readonly containerStatuses?: readonly { readonly restartCount: number }[] };
}

/** All that a switch must not change about the jobs' children, by `Kind/name`. A Secret's keys are given as a digest. */
export async function childrenIn(env: TestEnv, ...moreKinds: string[]): Promise<Record<string, object>> {
  const listed = await env.kubectl(
    'get',
    ['pods,jobs,secrets,configmaps,services', ...moreKinds].join(),
    '--output=json',
  );
  const entries = (JSON.parse(listed) as { items: Child[] }).items.map(
    ({ kind, metadata, spec, data, status }) => [
      `${kind}/${metadata.name}`,
      {
        uid: metadata.uid,
        deletionTimestamp: metadata.deletionTimestamp,
        spec,
        data: kind === 'Secret' ? createHash('sha256').update(JSON.stringify(data)).digest('hex') : data,
        restarts: status?.containerStatuses?.map(({ restartCount }) => restartCount),
      },
    ],
  );
  return Object.fromEntries(entries);
}

/** Waits until each of these MPIJobs has the condition. */
export function untilCondition(env: TestEnv, condition: string, ...names: string[]): Promise<void> {
  return env.eventually(`${names.join(', ')} to be ${condition}`, () =>
    env.kubectl(
      'wait',
      `--for=condition=${condition}`,
      '--timeout=5s',
      ...names.map((name) => `mpijob/${name}`),
    ),
  );
}
