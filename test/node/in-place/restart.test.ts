import { expect, test } from '@jest/globals';
import { describeOnNode } from '../describe-on-node.ts';
import { restricted } from '../jobs.ts';
import { useSharedNode } from '../shared-node/client.ts';
import { EXTRA_NODE_TAINT } from '../shared-node/protocol.ts';
import { InPlaceJob, MASTER, rankScript, WORKER } from './job.fixture.ts';

/** An extra node's kubelet has a `syncFrequency` of an hour. */
const NODE = 'in-place';
const ARGUMENTS = [`it's "quoted"`, ' two  spaces ', 'a\nb', '', '--', '--state-dir=*', '$HOME `id`; \\'];

/** The rank, a child and a daemon in a session of its own all ignore SIGTERM. */
const STUBBORN = `
printf '<%s>' "$@"; echo
trap '' TERM
note_until child never &
(setsid sh -c 'while :; do echo "$MUSTER_ATTEMPT $RANK daemon" >>"$FOLDER/journal"; sleep 0.2; done' >/dev/null 2>&1 &)
[ ! -e /var/run/secrets/kubernetes.io ] && [ "$(id -u)" = 1000 ] && ! touch /tmp/file 2>/dev/null && note confined
echo "$MUSTER_ATTEMPT" >>/scratch/attempts; echo "has run" $(cat /scratch/attempts)`;

describeOnNode('a restart in place', () => {
  const env = useSharedNode('in-place');

  test('keeps the pods and ends every old process, with no privilege, no token and a kubelet that rarely syncs', async () => {
    await env.node.addNode(NODE);
    await env.kubectl('label', 'namespace', env.namespace, 'pod-security.kubernetes.io/enforce=restricted');
    const job = await InPlaceJob.start(env, 'confined', {
      annotations: { 'restart-grace': '2s' },
      container: {
        command: ['sh', '-c', rankScript(STUBBORN), 'sh', ...ARGUMENTS.slice(0, 3)],
        args: ARGUMENTS.slice(3),
        volumeMounts: [{ name: 'scratch', mountPath: '/scratch' }],
      },
      pod: {
        nodeSelector: { 'kubernetes.io/hostname': NODE },
        tolerations: [{ ...EXTRA_NODE_TAINT, operator: 'Exists' }],
        automountServiceAccountToken: false,
        terminationGracePeriodSeconds: 3600,
        volumes: [{ name: 'scratch', emptyDir: {} }],
      },
      edit: restricted,
    });
    await job.notes(...['confined', 'child', 'daemon'].flatMap((what) => [`1 0 ${what}`, `1 1 ${what}`]));
    const before = await job.places();

    job.exit(1, WORKER, 42);
    await job.runs(2);
    expect(await job.places()).toEqual(before);
    for (const rank of [MASTER, WORKER]) {
      await job.logs(rank, 'has run 1 2\n');
      await job.logs(rank, `${ARGUMENTS.map((each) => `<${each}>`).join('')}\n`);
    }

    const first = { pod: 'confined-worker-0', exitCode: 42 };
    expect(await job.succeeds(2)).toMatchObject({
      replacements: 1,
      history: [{ keepsPods: true, first, error: { text: 'ValueError: bad batch in attempt 1' } }],
    });
    expect(await job.muster('logs', '--attempt=1')).toContain('ValueError: bad batch in attempt 1');
  });
});
