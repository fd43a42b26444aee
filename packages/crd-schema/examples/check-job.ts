// Run with: npx tsx packages/crd-schema/examples/check-job.ts
import { applyDefaults, formatFieldErrors, PyTorchJob, validateJob } from '../src/index.ts';

const template = { spec: { containers: [{ name: 'pytorch', image: 'train:1' }] } };
const job = {
  metadata: { name: 'mnist' },
  spec: { pytorchReplicaSpecs: { Master: { replicas: 2, template }, Worker: { template } } },
};

console.log(formatFieldErrors(validateJob(PyTorchJob, job).errors));
// spec.pytorchReplicaSpecs[Master].replicas: must be set to 1

job.spec.pytorchReplicaSpecs.Master.replicas = 1;
for (const { type, replicas, restartPolicy } of applyDefaults(PyTorchJob, job).groups) {
  console.log(type, replicas, restartPolicy);
}
// Master 1 OnFailure
// Worker 1 OnFailure
