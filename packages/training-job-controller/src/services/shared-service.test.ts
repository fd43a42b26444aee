import { describe, expect, test } from '@jest/globals';
import { jax, pytorch, tensorflow } from '../frameworks/all.ts';
import { annotate, annotated, uids } from '../recovery/recovery.fixture.ts';
import { running } from '../test-env.fixture.ts';

describe('one Service per job', () => {
  test('names each pod under it, and the addresses follow', () => {
    const env = annotated(pytorch, { Master: 1, Worker: 2 }, { services: 'per-job' });
    expect(env.all('services')).toMatchObject([
      {
        metadata: { name: 'j' },
        spec: { clusterIP: 'None', selector: { 'training.kubeflow.org/job-name': 'j' } },
      },
    ]);
    expect(env.pod('worker-1').spec).toMatchObject({ hostname: 'j-worker-1', subdomain: 'j' });
    expect(env.variables('worker-1')).toContain('MASTER_ADDR=j-master-0.j');
    expect(env.pod('worker-1').spec.initContainers[0].command[2]).toContain(
      'nslookup j-master-0.j || getent hosts j-master-0.j;',
    );
    expect(annotated(tensorflow, { Worker: 2 }, { services: 'per-job' }).variables('worker-0')[0]).toContain(
      '"j-worker-1.j.n.svc:2222"',
    );
  });

  test('waits, when asked for late, until no pod has the old addresses', () => {
    const env = running(jax, { Worker: 2 });
    const before = uids(env);
    expect([annotate(env, { services: 'per-job' }).reconcile(), uids(env)]).toEqual([0, before]);
    expect(annotate(env, { 'restart-requested': 'x' }).settle().names('services')).toEqual(['j']);
  });
});
