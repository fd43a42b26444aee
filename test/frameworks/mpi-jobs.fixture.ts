import { fileURLToPath } from 'node:url';
import { afterEach, beforeAll, expect } from '@jest/globals';
import { crdsYaml, type TrainingKind } from '@muster/crd-schema';
import { eventually, type NodeCluster } from '@muster/local-cluster';
import { installMesh, MESH_API_SERVER_ARGS } from './mesh.fixture.ts';
import { type Mpi, MPIS } from './mpi-images.fixture.ts';
import { useNode } from './node.fixture.ts';

export const ALLREDUCE = ['python', '/script/allreduce.py'];
const JOB_TIMEOUT_MS = 180_000;

/** The replicas of one type. */
export interface Replicas {
  readonly replicas?: number;
  readonly restartPolicy?: string;
  readonly labels?: object;
  readonly pod?: object;
  readonly container?: object;
}

export interface JobOptions {
  readonly annotations?: object;
  readonly spec?: object;
  readonly launcher: Replicas;
  readonly worker: Replicas;
}

/** The lines that the ranks print when rank n runs on `hosts[n]`. */
export function ranksOn(hosts: readonly string[], uid = 0): string[] {
  const sum = '1'.repeat(hosts.length);
  return hosts.map((host, rank) => `rank ${rank} of ${hosts.length} on j-${host} as ${uid}: sum ${sum}`);
}

/** Gives a file a node that serves this version of MPIJob. A test has one job, `j`, which is deleted after it. */
export function useMpiJobs(kind: TrainingKind): MpiJobs {
  // With a kubelet that does not refresh volumes by itself, a changed host file arrives only if the operator sees to it.
  const env = useNode({ crds: crdsYaml([kind]), apiServerArgs: MESH_API_SERVER_ARGS, syncFrequency: '1h' });
  const jobs = new MpiJobs(env, kind.apiVersion);
  beforeAll(async () => {
    const script = fileURLToPath(new URL('allreduce.py', import.meta.url));
    await env.node.provideImages(MPIS.map(({ standIn, image }) => standIn ?? image));
    await jobs.kubectl('create', 'configmap', 'script', `--from-file=${script}`);
    await installMesh(env.node);
  });
  afterEach(() => jobs.kubectl('delete', 'mpijobs', '--all', '--cascade=foreground'));
  return jobs;
}

class MpiJobs {
  readonly #env: { readonly node: NodeCluster };
  readonly #apiVersion: string;

  constructor(env: { readonly node: NodeCluster }, apiVersion: string) {
    this.#env = env;
    this.#apiVersion = apiVersion;
  }

  get node(): NodeCluster {
    return this.#env.node;
  }

  kubectl(...args: string[]): Promise<string> {
    return this.node.kubectl(args);
  }

  async create({ image }: Mpi, { annotations, spec, launcher, worker }: JobOptions): Promise<void> {
    const job = {
      apiVersion: this.#apiVersion,
      kind: 'MPIJob',
      metadata: { name: 'j', annotations },
      spec: {
        ...spec,
        mpiReplicaSpecs: {
          Launcher: replicaSpec(image, { replicas: 1, ...launcher }),
          Worker: replicaSpec(image, { replicas: 2, ...worker }),
        },
      },
    };
    await this.node.kubectl(['create', '--filename=-'], { input: JSON.stringify(job) });
  }

  /** The name of the newest launcher pod. */
  async launcher(): Promise<string> {
    const pods = await this.kubectl('get', 'pods', '--sort-by=.metadata.creationTimestamp', '--output=name');
    const newest = pods.match(/j-launcher.*/g)?.at(-1);
    if (!newest) throw new Error('There is no launcher pod');
    return newest;
  }

  async log(): Promise<string> {
    return this.kubectl('logs', await this.launcher(), '--container=mpi');
  }

  /** Waits for the job to end in this state, and resolves to the launcher's log. */
  async ends(state: 'Succeeded' | 'Failed'): Promise<string> {
    const get = (path: string) => this.kubectl('get', 'mpijob/j', `--output=jsonpath={${path}}`);
    try {
      await eventually(
        'the job to end',
        async () => expect(await get('.status.completionTime')).not.toBe(''),
        JOB_TIMEOUT_MS,
      );
      expect(await get('.status.conditions[-1:].type')).toBe(state);
    } catch (error) {
      const logs = [
        'logs',
        '--selector=training.kubeflow.org/job-name',
        '--all-containers',
        '--prefix',
        '--tail=40',
      ];
      const facts = [
        await get('.status'),
        await this.kubectl('get', 'pods'),
        await this.kubectl(...logs).catch(String),
      ];
      throw new Error([String(error), ...facts].join('\n'), { cause: error });
    }
    return this.log();
  }

  /** Waits for the job to succeed with this MPI, and resolves to its ranks' lines, in order. */
  async ranks({ version }: Mpi): Promise<string[]> {
    const log = await this.ends('Succeeded');
    expect(log).toContain(`library ${version}`);
    return (log.match(/rank \d+ of .*/g) ?? []).sort();
  }
}

function replicaSpec(image: string, { replicas, restartPolicy, labels, pod, container }: Replicas): object {
  const volumeMounts = [{ name: 'script', mountPath: '/script' }];
  const spec = {
    terminationGracePeriodSeconds: 1,
    containers: [{ name: 'mpi', image, volumeMounts, ...container }],
    volumes: [{ name: 'script', configMap: { name: 'script' } }],
    ...pod,
  };
  return { replicas, restartPolicy, template: { metadata: { labels }, spec } };
}

/** A command that names no host and no way to reach one, so that both must come from the operator. */
export function mpirun({ implementation }: Mpi, ranks: number, ...rest: readonly string[]): string[] {
  // All pods share the machine's cores.
  const own = implementation === 'OpenMPI' ? ['--allow-run-as-root', '--bind-to', 'none'] : [];
  return ['mpirun', ...own, '-n', String(ranks), ...rest];
}
