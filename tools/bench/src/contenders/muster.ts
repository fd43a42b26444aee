import { startOperator } from '@muster/local-cluster';
import { Jobs } from '../scenarios/writes.ts';
import type { Contender } from './contender.ts';

/** The built operator with its default flags. Creating the job is on its clock. */
export const muster: Contender = {
  name: 'muster',
  isLimit: false,
  async prepare({ cluster, client }, { job }, { signal, defer }) {
    const operator = await startOperator(cluster, { signal });
    defer(() => operator.kill());
    return {
      pid: operator.pid,
      died: operator.exited.then(() => operator.logs().trimEnd().split('\n').slice(-8).join('\n')),
      go: () => client.submit(Jobs, job, { signal }),
    };
  },
};
