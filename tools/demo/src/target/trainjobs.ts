import { fileURLToPath } from 'node:url';
import { formatFieldErrors, missingRuntimeError } from '@muster/crd-schema';
import {
  type Cluster,
  installRuntimes,
  installTrainerSdk,
  SetupError,
  type StartOptions,
} from '@muster/local-cluster';
import type { Manifest } from '../manifest/manifest.ts';
import { resolveLocally, runtimeOf } from '../manifest/trainjobs.ts';
import { say, shellQuote } from '../terminal.ts';

const SDK_EXAMPLE = fileURLToPath(new URL('../../../../docs/examples/trainjob-sdk.py', import.meta.url));

/** The image of `torch-distributed`, which the SDK uses when it is given no runtime. */
export const SDK_IMAGE = 'pytorch/pytorch';

/** Throws `SetupError` for a TrainJob that would wait for its runtime for ever on the local cluster. */
export function requireRuntimes({ trainJobs, objects }: Manifest): void {
  const job = trainJobs.find((each) => !runtimeOf(each, objects));
  if (!job) return;
  throw new SetupError(
    `TrainJob ${job.metadata?.name ?? job.metadata?.generateName}: ${formatFieldErrors([missingRuntimeError(job)])}. ` +
      'The local cluster has the runtimes of this file and of tools/chart/files/runtimes.',
  );
}

/** Adds the chart's runtimes, and a volume for each claim that the TrainJobs will make, since there is no StorageClass. */
export async function prepareForTrainJobs(cluster: Cluster, { trainJobs, objects }: Manifest): Promise<void> {
  await installRuntimes(cluster);
  const claims = trainJobs.flatMap((job) => resolveLocally(job, objects)?.claims ?? []);
  for (const [position, { volumeName, spec }] of claims.entries()) {
    say(`Adding a hostPath volume for the claim ${volumeName}`);
    const name = `trainjob-claim-${position}`;
    const volume = {
      apiVersion: 'v1',
      kind: 'PersistentVolume',
      metadata: { name },
      spec: {
        capacity: spec.resources?.requests,
        accessModes: spec.accessModes,
        storageClassName: spec.storageClassName,
        hostPath: { path: `/var/lib/${name}`, type: 'DirectoryOrCreate' },
      },
    };
    await cluster.kubectl(['create', '--filename=-'], { input: JSON.stringify(volume) });
  }
}

/** Installs Kubeflow's SDK, and resolves to what to type in a terminal that has the cluster's KUBECONFIG. */
export async function offerSdk(options: StartOptions): Promise<string> {
  const python = await installTrainerSdk(options);
  return `To train with Kubeflow's SDK, run there: ${shellQuote(python)} ${shellQuote(SDK_EXAMPLE)}`;
}
