// The pods and Services that Kubeflow's operator creates for a job, computed without any of the product's code.
import type { Container, EnvVar } from '@muster/kubernetes-api/core/v1';
import { type Job, KINDS, LABEL, replicaSpecs } from './jobs.fixture.ts';

type Variables = Record<string, string | number | undefined>;

const POD_IP = '<status.podIP>';

export const envLines = (env: readonly EnvVar[] = []) =>
  env.map(
    ({ name, value = '', valueFrom }) =>
      `${name}=${valueFrom ? `<${valueFrom.fieldRef?.fieldPath}>` : value}`,
  );

export class ExpectedChildren {
  readonly #job: Job;
  readonly #namespace: string;

  constructor(job: Job, namespace: string) {
    this.#job = job;
    this.#namespace = namespace;
  }

  /** The replica type whose pods make the job Running and Succeeded. */
  get leadType(): string {
    const order = ['Launcher', 'Chief', 'Master', 'Scheduler', 'Tuner', 'Worker'];
    return order.find((type) => this.count(type) > 0) ?? '';
  }

  get types(): string[] {
    return Object.keys(replicaSpecs(this.#job)).sort();
  }

  count(type: string): number {
    const spec = replicaSpecs(this.#job)[type];
    return spec ? (spec.replicas ?? 1) : 0;
  }

  names(type: string): string[] {
    return Array.from({ length: this.count(type) }, (_, index) => this.#name(type, index));
  }

  get pods() {
    const { kind } = this.#job;
    return this.#replicas((type, index) => {
      const spec = replicaSpecs(this.#job)[type];
      const policy = spec?.restartPolicy ?? KINDS[kind].restart;
      const waitsForMaster = kind === 'PyTorchJob' && type === 'Worker' && this.count('Master') > 0;
      const added = Object.entries(this.#variables(type, index)).filter(([, value]) => value !== undefined);
      return {
        name: this.#name(type, index),
        labels: {
          ...spec?.template.metadata?.labels,
          ...this.#labels(type, index),
          ...(this.#isMaster(type, index) && { [`${LABEL}job-role`]: 'master' }),
        },
        annotations: spec?.template.metadata?.annotations,
        restartPolicy: policy === 'ExitCode' ? 'Never' : policy,
        initContainers: [
          ...(spec?.template.spec?.initContainers ?? []).map(({ name }) => name),
          ...(waitsForMaster ? ['init-pytorch'] : []),
          ...(type === 'Launcher' ? ['kubectl-delivery'] : []),
        ],
        containers: spec?.template.spec?.containers.map((container, position) => {
          const isMain = container.name === KINDS[kind].main;
          const getsEnv = kind === 'TFJob' ? isMain : kind !== 'MPIJob' || position === 0;
          const idles = kind === 'MPIJob' && type === 'Worker' && position === 0 && !container.command;
          return {
            name: container.name,
            image: container.image,
            command: idles ? ['sleep'] : container.command,
            args: idles ? ['365d'] : container.args,
            ports: isMain ? this.#ports(type) : portsOf(container),
            env: [...envLines(container.env), ...(getsEnv ? added.map((pair) => pair.join('=')) : [])],
          };
        }),
      };
    });
  }

  get services() {
    if (this.#job.kind === 'MPIJob') return [];
    return this.#replicas((type, index) => ({
      name: this.#name(type, index),
      labels: this.#labels(type, index),
      selector: this.#labels(type, index),
      clusterIP: 'None',
      ports: this.#ports(type),
    }));
  }

  #replicas<T>(describe: (type: string, index: number) => T): T[] {
    return this.types.flatMap((type) => this.names(type).map((_, index) => describe(type, index)));
  }

  #name(type: string, index: number): string {
    const { name } = this.#job.metadata;
    return type === 'Launcher' ? `${name}-launcher` : `${name}-${type.toLowerCase()}-${index}`;
  }

  #labels(type: string, index: number): Record<string, string> {
    return {
      [`${LABEL}operator-name`]: `${this.#job.kind.toLowerCase()}-controller`,
      [`${LABEL}job-name`]: this.#job.metadata.name,
      [`${LABEL}replica-type`]: type.toLowerCase(),
      ...(type !== 'Launcher' && { [`${LABEL}replica-index`]: String(index) }),
    };
  }

  #isMaster(type: string, index: number): boolean {
    if (this.#job.kind === 'MXJob') return type === 'Server';
    return type === this.leadType && (type !== 'Worker' || index === 0);
  }

  #ports(type: string) {
    const {
      main,
      port: [name, port],
    } = KINDS[this.#job.kind];
    const containers = replicaSpecs(this.#job)[type]?.template.spec?.containers;
    const own = portsOf(containers?.find((container) => container.name === main));
    return this.#job.kind === 'MPIJob' || own.some((each) => each.name === name)
      ? own
      : [...own, { name, port }];
  }

  #port(type: string): number | undefined {
    return this.#ports(type).find(({ name }) => name === KINDS[this.#job.kind].port[0])?.port;
  }

  #byType(value: (type: string) => unknown): object {
    return Object.fromEntries(this.types.map((type) => [type.toLowerCase(), value(type)]));
  }

  #variables(type: string, index: number): Variables {
    const total = this.types.reduce((sum, each) => sum + this.count(each), 0);
    const task = { type: type.toLowerCase(), index };
    const hasMaster = this.count('Master') > 0;
    switch (this.#job.kind) {
      case 'TFJob': {
        const cluster = this.#byType((each) =>
          this.names(each).map((name) => `${name}.${this.#namespace}.svc:${this.#port(each)}`),
        );
        return total === 1 ? {} : { TF_CONFIG: JSON.stringify({ cluster, task, environment: 'cloud' }) };
      }
      case 'PyTorchJob':
        return this.#pytorch(type === 'Master' ? 0 : index + 1, total);
      case 'XGBoostJob':
        return {
          MASTER_PORT: this.#port('Master'),
          MASTER_ADDR: this.#name('Master', 0),
          WORLD_SIZE: total,
          RANK: type === 'Master' ? index : index + 1,
          PYTHONUNBUFFERED: 1,
          ...(total > 1 && { WORKER_PORT: this.#port('Worker'), WORKER_ADDRS: this.names('Worker').join() }),
        };
      case 'PaddleJob': {
        const leads = type === this.leadType && index === 0;
        return {
          PYTHONUNBUFFERED: 1,
          PADDLE_JOB_ID: this.#job.metadata.name,
          PADDLE_NNODES: total,
          POD_IP_DUMMY: leads ? POD_IP : undefined,
          PADDLE_MASTER: `${leads ? '$(POD_IP_DUMMY)' : this.#name(this.leadType, 0)}:${this.#port(this.leadType)}`,
          ...(hasMaster && { [type === 'Master' ? 'PADDLE_SERVER_NUM' : 'PADDLE_TRAINER_NUM']: 1 }),
        };
      }
      case 'JAXJob':
        return {
          PYTHONUNBUFFERED: 1,
          COORDINATOR_PORT: this.#port('Worker'),
          COORDINATOR_ADDRESS: this.#name('Worker', 0),
          NUM_PROCESSES: total,
          PROCESS_ID: index,
        };
      case 'MXJob':
        return {
          MX_CONFIG: JSON.stringify({
            cluster: this.#byType((each) => this.names(each).map((url) => ({ url, port: this.#port(each) }))),
            labels: this.#byType(
              (each) =>
                replicaSpecs(this.#job)[each]?.template.metadata?.annotations?.['tuner-server-key'] ?? '',
            ),
            task,
          }),
          DMLC_PS_ROOT_PORT: this.count('Scheduler') > 0 ? this.#port('Scheduler') : 0,
          DMLC_PS_ROOT_URI: this.names('Scheduler')[0] ?? '',
          DMLC_NUM_SERVER: this.count('Server'),
          DMLC_NUM_WORKER: this.count('Worker'),
          DMLC_ROLE: task.type,
          DMLC_USE_KUBERNETES: 1,
          DMLC_WORKER_ID: type === 'Worker' ? index : undefined,
        };
      case 'MPIJob':
        return type === 'Worker'
          ? {}
          : {
              OMPI_MCA_plm_rsh_agent: '/etc/mpi/kubexec.sh',
              OMPI_MCA_orte_default_hostfile: '/etc/mpi/hostfile',
              NVIDIA_VISIBLE_DEVICES: '',
              NVIDIA_DRIVER_CAPABILITIES: '',
              I_MPI_HYDRA_BOOTSTRAP: 'rsh',
              I_MPI_HYDRA_BOOTSTRAP_EXEC: '/etc/mpi/kubexec.sh',
              I_MPI_HYDRA_HOST_FILE: '/opt/kube/hydra-hostfile',
              I_MPI_PERHOST: (this.#job.spec as { slotsPerWorker?: number }).slotsPerWorker ?? 1,
              PRTE_MCA_plm_ssh_agent: '/etc/mpi/kubexec.sh',
              PRTE_MCA_prte_default_hostfile: '/etc/mpi/hostfile',
              HYDRA_LAUNCHER: 'rsh',
              HYDRA_LAUNCHER_EXEC: '/etc/mpi/kubexec.sh',
              HYDRA_HOST_FILE: '/opt/kube/hydra-hostfile',
              OMPI_MCA_plm_rsh_no_tree_spawn: 1,
              PRTE_MCA_plm_ssh_no_tree_spawn: 1,
              I_MPI_HYDRA_BRANCH_COUNT: 0,
              MUSTER_LAUNCHER_IP: '<status.podIP>',
            };
    }
  }

  #pytorch(rank: number, total: number): Variables {
    const { nprocPerNode = 'auto', elasticPolicy } = this.#job.spec as {
      nprocPerNode?: string;
      elasticPolicy?: Variables;
    };
    const [port, address] = [this.#port('Master'), this.#name('Master', 0)];
    return {
      PYTHONUNBUFFERED: 1,
      ...(this.count('Master') > 0 && {
        MASTER_PORT: port,
        PET_MASTER_PORT: port,
        MASTER_ADDR: address,
        PET_MASTER_ADDR: address,
        WORLD_SIZE: total * (Number(nprocPerNode) || 1),
        RANK: rank,
        PET_NODE_RANK: rank,
      }),
      PET_NPROC_PER_NODE: nprocPerNode,
      ...(elasticPolicy
        ? {
            PET_RDZV_ENDPOINT: `${this.#name('Worker', 0)}:${this.#port('Worker')}`,
            PET_RDZV_BACKEND: elasticPolicy.rdzvBackend ?? 'c10d',
            PET_NNODES: `${elasticPolicy.minReplicas}:${elasticPolicy.maxReplicas}`,
            PET_MAX_RESTARTS: elasticPolicy.maxRestarts,
          }
        : { PET_NNODES: total }),
    };
  }
}

export const portsOf = (container: Container | undefined) =>
  (container?.ports ?? []).map(({ name, containerPort }) => ({ name, port: containerPort }));
