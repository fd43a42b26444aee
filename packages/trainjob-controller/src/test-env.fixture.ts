import { timestamp } from '@muster/controller-runtime';
import { Sandbox } from '@muster/controller-runtime/sandbox';
import { ClusterTrainingRuntime, RECORD_ANNOTATION, STEP_LABEL, TrainJob } from '@muster/crd-schema';
import { Pods } from '@muster/kube-client';
import { trainJobController } from './controller.ts';

export const START = Date.parse('2030-01-01T00:00:00Z');

/** An entry of `replicatedJobs`. `job`, `pod` and `container` are further fields at those levels. */
export function replicatedJob(name, { step, job, pod, container, ...rest } = {}) {
  const containers = [{ name: step?.endsWith('initializer') ? step : 'node', image: 'train', ...container }];
  return {
    name,
    ...rest,
    template: {
      ...(step && { metadata: { labels: { [STEP_LABEL]: step } } }),
      spec: { ...job, template: { spec: { containers, ...pod } } },
    },
  };
}

export const trainer = (fields = {}) =>
  replicatedJob('node', { step: 'trainer', container: { command: ['train'] }, ...fields });

/** A dataset initializer, and a trainer that waits for it. */
export const withInitializer = (fields = {}) => [
  replicatedJob('dataset-initializer', { step: 'dataset-initializer', pod: fields.pod }),
  trainer({ dependsOn: [{ name: 'dataset-initializer', status: 'Complete' }], ...fields }),
];

export const NEVER = { pod: { restartPolicy: 'Never' } };

/** ClusterTrainingRuntime `r`. Fields other than the named ones go into the JobSet's spec. */
export function runtimeOf({
  replicatedJobs = [trainer()],
  mlPolicy = { torch: {} },
  podGroupPolicy,
  metadata,
  ...jobSet
} = {}) {
  const { apiVersion, kind } = ClusterTrainingRuntime;
  const spec = { mlPolicy, podGroupPolicy, template: { spec: { replicatedJobs, ...jobSet } } };
  return JSON.parse(JSON.stringify({ apiVersion, kind, metadata: { name: 'r', ...metadata }, spec }));
}

/** TrainJob `n/j`, of two nodes, in the runtime's sandbox. A pod is named without the `j-`. A change is followed by `settle`. */
export class TestEnv {
  constructor({ runtime = {}, spec = {}, annotations = {}, status, options = {} } = {}) {
    this.controller = trainJobController(options);
    this.sandbox = new Sandbox(this.controller, { namespace: 'n', now: START });
    if (runtime) this.sandbox.put(ClusterTrainingRuntime, runtimeOf(runtime));
    this.sandbox.put(TrainJob, {
      metadata: { name: 'j', annotations },
      spec: { runtimeRef: { name: 'r' }, trainer: { numNodes: 2 }, ...spec },
      ...(status && { status }),
    });
  }

  get job() {
    return this.sandbox.get(TrainJob, 'j');
  }
  get record() {
    return JSON.parse(this.job.metadata.annotations?.[RECORD_ANNOTATION] ?? '{}');
  }
  /** Such as `['Suspended=False Resumed']`. */
  get conditions() {
    return (this.job.status?.conditions ?? []).map(
      ({ type, status, reason }) => `${type}=${status} ${reason}`,
    );
  }
  get message() {
    return this.job.status.conditions.at(-1).message;
  }
  /** `jobsStatus` by name, without the zeros. */
  get counts() {
    const entries = (this.job.status?.jobsStatus ?? []).map(({ name, ...counts }) => [
      name,
      Object.fromEntries(Object.entries(counts).filter(([, count]) => count > 0)),
    ]);
    return Object.fromEntries(entries);
  }
  /** Those that are not being deleted. */
  get pods() {
    return this.all('pods')
      .filter(({ metadata }) => !metadata.deletionTimestamp)
      .map(({ metadata }) => metadata.name.slice(2))
      .sort();
  }
  pod(name) {
    return this.sandbox.get(Pods, `j-${name}`);
  }
  uids(...names) {
    return names.map((name) => this.pod(name)?.metadata.uid);
  }
  resource(plural, apiGroup = '') {
    return this.controller.watches.find(
      ({ resource }) => resource.plural === plural && resource.apiVersion.startsWith(apiGroup),
    ).resource;
  }
  all(plural, apiGroup = '') {
    return this.sandbox.list(this.resource(plural, apiGroup));
  }
  events(reason) {
    return this.sandbox.events.filter((event) => event.reason === reason).map(({ message }) => message);
  }

  settle() {
    this.sandbox.settle();
    return this;
  }
  /** Lets the pods that are being deleted go, and then this many seconds pass. */
  wait(seconds = 0) {
    for (const { metadata } of this.all('pods'))
      if (metadata.deletionTimestamp) this.sandbox.remove(Pods, metadata.name);
    this.sandbox.settle();
    this.sandbox.advance(seconds * 1000);
    return this.settle();
  }
  edit(patch) {
    this.sandbox.edit(TrainJob, 'j', patch);
    return this.settle();
  }
  setStatus(name, status) {
    const pod = this.pod(name);
    this.sandbox.put(Pods, { ...pod, spec: { ...pod.spec, nodeName: 'node-a' }, status });
    return this;
  }
  /** Makes the named pods run and be ready, or else all that are pending. */
  run(...names) {
    const pending = this.pods.filter((name) => (this.pod(name).status?.phase ?? 'Pending') === 'Pending');
    for (const name of names.length > 0 ? names : pending)
      this.setStatus(name, {
        phase: 'Running',
        conditions: [{ type: 'Ready', status: 'True' }],
        containerStatuses: [this.#container(name, { running: { startedAt: this.#now } })],
      });
    return this.settle();
  }
  /** Ends these pods with an exit code. A failure is acted on within the seconds that follow. */
  exit(exitCode, ...names) {
    for (const name of names)
      this.setStatus(name, {
        phase: exitCode === 0 ? 'Succeeded' : 'Failed',
        containerStatuses: [this.#container(name, { terminated: { exitCode, finishedAt: this.#now } })],
      });
    return this.#decide();
  }
  /** The container has failed, and the kubelet has started it again this many times. */
  crash(name, restartCount) {
    const lastState = { terminated: { exitCode: 1, finishedAt: this.#now } };
    const container = {
      ...this.#container(name, { running: { startedAt: this.#now } }),
      lastState,
      restartCount,
    };
    return this.setStatus(name, { phase: 'Running', containerStatuses: [container] }).#decide();
  }

  get #now() {
    return timestamp(this.sandbox.now);
  }
  #container(name, state) {
    return { name: this.pod(name).spec.containers[0].name, restartCount: 0, state };
  }
  #decide() {
    this.sandbox.settle();
    this.sandbox.advance(1500);
    return this.settle();
  }
}

export const started = (setup) => new TestEnv(setup).settle();
export const running = (setup) => started(setup).run();
