// Runs one PyTorchJob to its end, in the namespace given as the argument, with the controller inside this program.
// The cluster needs the CRDs, and no other training operator.
import process from 'node:process';
import { createLogger, runControllers } from '@muster/controller-runtime';
import { PyTorchJob, type PyTorchJobSpec, type TrainingJob } from '@muster/crd-schema';
import { connect, type Resource } from '@muster/kube-client';
import { pytorch, trainingJobControllers } from '@muster/training-job-controller';

const [namespace = 'default'] = process.argv.slice(2);
const client = connect({ env: process.env });
const Jobs: Resource<TrainingJob<PyTorchJobSpec>> = PyTorchJob;

const command = ['sh', '-c', 'echo worker ${HOSTNAME##*-} of $PET_NNODES'];
const Worker = {
  replicas: 2,
  template: { spec: { containers: [{ name: 'pytorch', image: 'busybox', command }] } },
};
const { name, resourceVersion } = await client.submit(Jobs, {
  metadata: { namespace, generateName: 'hello-' },
  spec: { pytorchReplicaSpecs: { Worker } },
});

const stop = new AbortController();
async function follow(): Promise<string> {
  const fieldSelector = `metadata.name=${name}`;
  for await (const event of client.watch(Jobs, { namespace, fieldSelector, resourceVersion })) {
    const state = event.type === 'MODIFIED' && event.object.status?.conditions?.at(-1)?.type;
    if (state === 'Succeeded' || state === 'Failed') return state;
  }
  return 'has not ended';
}

const log = createLogger({}, process.stderr);
const [outcome] = await Promise.all([
  follow().finally(() => stop.abort()),
  runControllers(trainingJobControllers([pytorch]), { client, namespace, log, signal: stop.signal }),
]);
client.close();
console.log(name, outcome);
process.exitCode = outcome === 'Succeeded' ? 0 : 1;
