import { timestamp } from '@muster/controller-runtime';
import { RECORD_ANNOTATION } from '@muster/crd-schema';
import { ConfigMaps, Pods } from '@muster/kube-client';
import { jax } from '../frameworks/jax.ts';
import { RuntimeEnv } from '../runtime-env.fixture.ts';
import { manifest } from '../test-env.fixture.ts';

export const traceback = (error, line = 11) =>
  `Traceback (most recent call last):\n  File "/app/train.py", line ${line}, in <module>\n    step()\n${error}`;
export const BUG = traceback('ValueError: no data');
export const LOST_PEER = traceback(
  'RuntimeError: [/pytorch/third_party/gloo/gloo/transport/tcp/pair.cc:534] Connection closed by peer [10.0.0.7]:41234',
  12,
);

/** A job, by default a JAXJob, under the whole runtime, whose pods have logs. A replica is named by its index. */
export class LogsEnv extends RuntimeEnv {
  /** By index. A function gives the chunks itself. */
  logOf = {};
  /** Each request for a log, with the pod's name. */
  logRequests = [];
  nodeOf = () => 'node-a';

  constructor({
    replicas = 2,
    restartPolicy = 'Never',
    annotations = {},
    runPolicy,
    options,
    framework = jax,
    others,
  } = {}) {
    const job = manifest(framework, { ...others, Worker: { replicas, restartPolicy } }, { runPolicy });
    job.metadata.annotations = Object.fromEntries(
      Object.entries(annotations).map(([key, value]) => [`muster/${key}`, value]),
    );
    super(framework, job, { keepsFailureLogs: true, ...options });
    this.logs = (name, request) => this.#serveLog(name, request);
    // As a kubelet does, once the containers have stopped.
    this.cluster.subscribe(({ resource, after }) => {
      if (resource.kind === 'Pod' && after?.metadata.deletionTimestamp)
        this.cluster.remove(Pods, after.metadata);
    });
  }

  async *#serveLog(name, request) {
    this.logRequests.push({ name, ...request });
    const log = this.logOf[name.split('-').at(-1)] ?? '';
    if (typeof log === 'function') return yield* await log(request);
    const time = request.timestamps ? `${timestamp(this.clock.now() - 60_000)} ` : '';
    if (log)
      yield Buffer.from(
        log
          .split('\n')
          .map((line) => `${time}${line}\n`)
          .join(''),
      );
  }

  /** Waits for every pod of the attempt to be created, and runs it on its node. */
  async runAll() {
    for (let seconds = 0; this.pods.length === 0 && seconds < 400; seconds += 1) await this.after(1);
    await this.after(1);
    for (const pod of this.pods) {
      const nodeName = this.nodeOf(Number(pod.metadata.name.split('-').at(-1)));
      this.cluster.put(Pods, { ...pod, spec: { ...pod.spec, nodeName } });
    }
    return super.runAll();
  }

  /** The replica's pod fails, long enough ago that the operator awaits no other reports. */
  fail(index, { code = 1, ago = 5, ...rest } = {}) {
    const terminated = { exitCode: code, finishedAt: timestamp(this.clock.now() - ago * 1000), ...rest };
    this.setPod(`j-worker-${index}`, 'Failed', {
      containerStatuses: [{ name: 'jax', restartCount: 0, state: { terminated } }],
    });
    return this;
  }

  /** The replica's container has failed for the `restarts`th time, and runs again. */
  crash(index, restarts) {
    const at = timestamp(this.clock.now() - 5000);
    const lastState = { terminated: { exitCode: 1, finishedAt: at } };
    this.setPod(`j-worker-${index}`, 'Running', {
      containerStatuses: [
        { name: 'jax', restartCount: restarts, lastState, state: { running: { startedAt: at } } },
      ],
    });
    return this;
  }

  /** Runs an attempt in which these replicas print these logs and fail. */
  async failAttempt(logOf, exit) {
    await this.runAll();
    this.logOf = logOf;
    for (const index of Object.keys(logOf)) this.fail(index, exit);
    await this.after(1);
  }

  get record() {
    return JSON.parse(this.job.metadata.annotations[RECORD_ANNOTATION] ?? '{}');
  }
  get incident() {
    return this.record.history?.at(-1);
  }
  get kept() {
    return this.cluster.list(ConfigMaps).find(({ metadata }) => metadata.name.includes('-logs-'))?.data ?? {};
  }
}

/** A log that never comes. */
export const noAnswer = ({ signal }) =>
  new Promise((_, reject) => signal.addEventListener('abort', () => reject(new Error('aborted'))));
