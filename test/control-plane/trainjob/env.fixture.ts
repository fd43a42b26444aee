import { expect } from '@jest/globals';
import { RECORD_ANNOTATION, TrainingRuntime, TrainJob } from '@muster/crd-schema';
import { FakeKubelet } from '@muster/fake-kubelet';
import { Events, Pods } from '@muster/kube-client';
import { eventually, startOperator } from '@muster/local-cluster';
import { TRAINJOB_USER } from '../clusters/rbac.fixture.ts';
import { TestEnv } from '../clusters/use-cluster.fixture.ts';
import { runtime, trainJob } from '../crd-trainjobs.fixture.ts';

/** The TrainJobs of one file, in its namespace, under an operator that has only the role that we ship. */
export class TrainJobEnv extends TestEnv {
  async startOperator() {
    const kubeconfig = await this.cluster.kubeconfigFor(TRAINJOB_USER);
    const args = [`--namespace=${this.namespace}`, '--keep-failure-logs=false'];
    const operator = await startOperator({ kubeconfig }, { app: 'trainjob-operator', args });
    this.onClose(async () => {
      await operator.kill();
      expect(operator.logs()).not.toMatch(/cannot \w+ resource|is forbidden: User/);
    });
    return operator;
  }

  /** Creates the job `name`, of two nodes, and unless `jobSet` is null, a runtime of the same name. */
  async submit(name, { jobSet = {}, runtimeSpec = {}, annotations = {}, spec = {} } = {}) {
    const job = new Job(this.client, { namespace: this.namespace, name });
    if (jobSet) await this.client.create(TrainingRuntime, runtime(job.ref, runtimeSpec, jobSet));
    const own = { runtimeRef: { name, kind: 'TrainingRuntime' }, trainer: { numNodes: 2 }, ...spec };
    await this.client.create(TrainJob, trainJob({ ...job.ref, annotations }, own));
    return job;
  }
}

class Job {
  constructor(client, ref) {
    this.client = client;
    this.ref = ref;
    this.kubelet = new FakeKubelet(client);
  }

  async read() {
    const { metadata, status = {} } = await this.client.get(TrainJob, this.ref);
    const conditions =
      status.conditions?.map(({ type, status, reason }) => `${type}=${status} ${reason}`) ?? [];
    const counts = Object.fromEntries(status.jobsStatus?.map(({ name, ...each }) => [name, each]) ?? []);
    return { conditions, counts, record: JSON.parse(metadata.annotations?.[RECORD_ANNOTATION] ?? '{}') };
  }

  until(expected) {
    return eventually(`${this.ref.name} to match`, async () =>
      expect(await this.read()).toMatchObject(expected),
    );
  }

  patch(spec) {
    return this.client.patch(TrainJob, this.ref, { type: 'merge', body: { spec } });
  }

  /** Waits until these pods exist and have not started. Their names lack the job's. */
  newPods(...names) {
    const get = (name) => this.client.get(Pods, { ...this.ref, name: `${this.ref.name}-${name}` });
    return eventually(`new pods ${names}`, async () => {
      const pods = await Promise.all(names.map(get));
      expect(pods.map((pod) => pod?.status.phase)).toEqual(names.map(() => 'Pending'));
      return pods;
    });
  }

  async run(...names) {
    const pods = await this.newPods(...names);
    for (const pod of pods) await this.kubelet.run(pod);
    return pods;
  }

  async eventReasons() {
    const fieldSelector = `involvedObject.kind=TrainJob,involvedObject.name=${this.ref.name}`;
    return (await this.client.list(Events, { namespace: this.ref.namespace, fieldSelector })).map(
      ({ reason }) => reason,
    );
  }
}
