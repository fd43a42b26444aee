import process from 'node:process';
import { type Program, runProgram, serverFlags } from '@muster/controller-runtime';
import { nodeLabels } from './node-labels.ts';

const program: Program<typeof serverFlags> = {
  name: 'node-labels',
  version: '1.0.0',
  summary: 'Labels each Node with the number of training jobs that failed first on it.',
  flags: serverFlags,
  setUp: ({ namespace }) => ({ controllers: [nodeLabels], namespace }),
};

process.exitCode = await runProgram(program, process);
