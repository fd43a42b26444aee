// `main.ts crd` prints the CRD. Otherwise this is an operator, with the usual flags, metrics and probes.
import process from 'node:process';
import { runProgram, serverFlags } from '@muster/controller-runtime';
import { crdFor } from '@muster/crd-schema';
import { Sweep, sweepController } from './sweep.ts';

if (process.argv[2] === 'crd') console.log(JSON.stringify(crdFor(Sweep)));
else {
  process.exitCode = await runProgram(
    {
      name: 'sweep-operator',
      version: '1.0.0',
      summary: 'Runs one training job for each value of a Sweep.',
      flags: serverFlags,
      setUp: ({ namespace }) => ({ controllers: [sweepController], namespace }),
    },
    process,
  );
}
