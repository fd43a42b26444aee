// `main.ts crd` prints the CRD. Otherwise this is an operator for DaskJob alone, which can run beside Muster's.
import process from 'node:process';
import { runProgram, serverFlags } from '@muster/controller-runtime';
import { crdFor } from '@muster/crd-schema';
import { trainingJobControllers } from '@muster/training-job-controller';
import { dask, DaskJob } from './dask.ts';

if (process.argv[2] === 'crd') console.log(JSON.stringify(crdFor(DaskJob)));
else {
  process.exitCode = await runProgram(
    {
      name: 'dask-operator',
      version: '1.0.0',
      summary: 'Runs DaskJobs.',
      flags: serverFlags,
      setUp: ({ namespace }) => ({ controllers: trainingJobControllers([dask]), namespace }),
    },
    process,
  );
}
