import { afterEach } from '@jest/globals';
import { createLogger, ManualClock, Metrics, runControllers } from '@muster/controller-runtime';
import { memoryClient, MemoryCluster } from '@muster/controller-runtime/sandbox';
import { Events, Pods } from '@muster/kube-client';
import { trainingJobControllers } from './controller.ts';
import { jobResource } from './job-source.ts';

const stops = [];
afterEach(() => Promise.all(stops.splice(0).map((stop) => stop())));

/** One job under the whole runtime, on a cluster in memory and a clock that the test moves. Its requests can fail. */
export class RuntimeEnv {
  clock = new ManualClock();
  cluster = new MemoryCluster(this.clock);
  metrics = new Metrics();
  /** Such as `create Pod` or `status JAXJob`. */
  requests = [];
  /** Runs in place of each request. */
  intercept = (_line, send) => send();
  /** Is given a pod's name and the request, and gives the chunks of its log. */
  logs = () => [];

  constructor(framework, job, options = {}) {
    this.jobs = jobResource(framework.kind);
    this.cluster.put(this.jobs, job);
    const api = memoryClient(this.cluster, async ({ verb, resource, options }, send) => {
      const line = `${options.subresource ?? verb} ${resource.kind}`;
      this.requests.push(line);
      return this.intercept(line, send, options);
    });
    const client = { ...api, logs: ({ name }, request) => this.logs(name, request) };
    const stop = new AbortController();
    const log = createLogger({}, { write() {} });
    void runControllers(trainingJobControllers([framework], options), {
      client,
      log,
      metrics: this.metrics,
      clock: this.clock,
      signal: stop.signal,
    });
    stops.push(() => (stop.abort(), this.clock.advance(10_000)));
  }

  /** Makes these requests fail with `error`, until `allow` is called. */
  refuse(pattern, error) {
    this.intercept = (line, send) => (pattern.test(line) ? Promise.reject(error) : send());
  }
  allow() {
    this.intercept = (_line, send) => send();
  }
  after(seconds) {
    return this.clock.advance(seconds * 1000);
  }
  count(pattern) {
    return this.requests.filter((line) => pattern.test(line)).length;
  }

  get job() {
    return this.cluster.get(this.jobs, { namespace: 'n', name: 'j' });
  }
  /** The last condition, which is what `kubectl get` shows. */
  get state() {
    return this.job.status?.conditions?.at(-1);
  }
  get pods() {
    return this.cluster.list(Pods).filter(({ metadata }) => !metadata.deletionTimestamp);
  }
  /** The series of a metric that are not 0, by the value of one label. */
  async metric(name, label) {
    const { values } = await this.metrics.registry.getSingleMetric(name).get();
    return Object.fromEntries(values.flatMap(({ labels, value }) => (value ? [[labels[label], value]] : [])));
  }
  /** The message of the job's Warning event with this reason. */
  warning(reason) {
    return this.cluster.list(Events).find((event) => event.type === 'Warning' && event.reason === reason)
      ?.message;
  }

  editJob(body) {
    this.cluster.patch(this.jobs, this.job.metadata, { type: 'merge', body });
  }
  /** `code` is the main container's exit code. */
  setPod(name, phase, { code, ...status } = {}) {
    const pod = this.cluster.get(Pods, { namespace: 'n', name });
    const state = code === undefined ? {} : { terminated: { exitCode: code } };
    const containerStatuses = [{ name: pod.spec.containers[0].name, restartCount: 0, state }];
    this.cluster.put(Pods, { ...pod, status: { phase, containerStatuses, ...status } });
  }
  async runAll() {
    await this.after(1);
    for (const { metadata } of this.pods) this.setPod(metadata.name, 'Running');
    await this.after(1);
    return this;
  }
}
