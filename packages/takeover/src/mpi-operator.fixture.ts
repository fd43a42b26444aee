import { memoryClient, Sandbox } from '@muster/controller-runtime/sandbox';
import { Deployments, Jobs, type KubeClient, Pods } from '@muster/kube-client';
import { mpiV2beta1, trainingJobControllers } from '@muster/training-job-controller';
import { deploymentOf } from './installation/deployments.fixture.ts';
import { MpiJobs } from './workloads.ts';

const [controller] = trainingJobControllers([mpiV2beta1]);
export const RELEASE = { namespace: 'ns', name: 'muster' };

/** A Deployment of the chart. */
export function musterDeployment(name, args, labels = {}) {
  const metadata = {
    labels: {
      'app.kubernetes.io/name': 'muster',
      'app.kubernetes.io/instance': RELEASE.name,
      'app.kubernetes.io/component': 'training-operator',
      ...labels,
    },
    annotations: { 'muster/replicas': '1' },
  };
  const deployment = deploymentOf({ name, metadata, container: { args } });
  return { ...deployment, spec: { ...deployment.spec, replicas: 0 } };
}

/** A cluster in memory with mpi-operator, Muster's paused Deployment for MPIJob, and the running MPIJob `j`. */
export class MpiCluster {
  sandbox = new Sandbox(controller, { now: Date.now() });
  served = ['v2beta1'];
  requests = [];

  constructor({ spec = {}, theirs = {}, ours = [] } = {}) {
    const { sandbox } = this;
    const args = ['--enable-scheme=MPIJob', '--mpi-job-version=v2beta1', ...ours];
    sandbox.put(Deployments, musterDeployment('ours', args, { 'muster/mpi-job-version': 'v2beta1' }));
    sandbox.put(
      Deployments,
      deploymentOf({ name: 'theirs', podLabels: { app: 'mpi-operator' }, container: theirs }),
    );

    const template = { spec: { nodeName: 'n', containers: [{ name: 'main', image: 'mpi' }] } };
    sandbox.put(MpiJobs, {
      metadata: { name: 'j', uid: 'u' },
      spec: { mpiReplicaSpecs: { Launcher: { template }, Worker: { replicas: 2, template } }, ...spec },
    });
    sandbox.settle();
    const job = sandbox.get(Jobs, 'j-launcher');
    const owner = {
      apiVersion: 'batch/v1',
      kind: 'Job',
      name: 'j-launcher',
      uid: job.metadata.uid,
      controller: true,
    };
    const { metadata, spec: podSpec } = job.spec.template;
    sandbox.put(Pods, {
      metadata: { ...metadata, name: 'j-launcher-x', ownerReferences: [owner] },
      spec: podSpec,
    });
    for (const name of sandbox.names(Pods)) sandbox.edit(Pods, name, { status: { phase: 'Running' } });
    sandbox.settle();
  }

  get client(): KubeClient {
    const client = memoryClient(this.sandbox.cluster, async (request, send) => {
      this.requests.push(request);
      return send();
    });
    const serves = async ({ kind, apiVersion }) =>
      kind !== 'MPIJob' || this.served.includes(apiVersion.split('/')[1]);
    return { ...client, serves };
  }
}
