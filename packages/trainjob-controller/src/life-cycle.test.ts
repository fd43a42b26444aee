import { describe, expect, test } from '@jest/globals';
import { Pods } from '@muster/kube-client';
import { NEVER, replicatedJob, running, started, trainer, withInitializer } from './test-env.fixture.ts';

describe('a job that goes well', () => {
  test("has JobSet's pods and Service, and no condition until it is complete", () => {
    const env = started();
    expect(env.pods).toEqual(['node-0-0', 'node-0-1']);
    expect(env.pod('node-0-1').spec).toMatchObject({
      hostname: 'j-node-0-1',
      subdomain: 'j',
      restartPolicy: 'OnFailure',
    });
    expect(env.all('services').map(({ metadata, spec }) => [metadata.name, spec])).toEqual([
      [
        'j',
        {
          clusterIP: 'None',
          selector: { 'jobset.sigs.k8s.io/jobset-name': 'j' },
          publishNotReadyAddresses: true,
        },
      ],
    ]);
    expect([env.conditions, env.counts]).toEqual([[], { node: { active: 1 } }]);

    env.run('node-0-0');
    expect(env.counts).toEqual({ node: { active: 1 } });
    env.run('node-0-1');
    expect([env.conditions, env.counts]).toEqual([[], { node: { active: 1, ready: 1 } }]);
    env.exit(0, 'node-0-0');
    expect([env.conditions, env.counts]).toEqual([[], { node: { active: 1, ready: 1 } }]);
    env.exit(0, 'node-0-1');
    expect([env.conditions, env.counts]).toEqual([
      ['Complete=True AllJobsCompleted'],
      { node: { succeeded: 1 } },
    ]);
    expect(env.pods).toHaveLength(2);
  });

  test('is counted once as created, and its time to running is measured once', () => {
    const { reports } = running().wait(60).sandbox;
    expect(
      reports.filter(({ counter }) => counter?.name === 'training_operator_jobs_created_total'),
    ).toHaveLength(1);
    expect(reports.filter(({ histogram }) => histogram?.name.includes('time_to_running'))).toHaveLength(1);
  });

  test('causes no write when the operator is restarted', () => {
    const { sandbox } = running({ runtime: { replicatedJobs: withInitializer() } });
    sandbox.restart();
    expect(sandbox.settle()).toEqual([]);
  });

  test('is left to MultiKueue if managedBy says so', () => {
    expect(started({ spec: { managedBy: 'kueue.x-k8s.io/multikueue' } }).sandbox.writes).toEqual([]);
  });
});

describe('replicated jobs', () => {
  test('the trainer starts once the initializer is complete, however long that takes', () => {
    const env = running({ runtime: { replicatedJobs: withInitializer() } }).wait(3600);
    expect([env.pods, env.record.waits]).toEqual([['dataset-initializer-0-0'], undefined]);
    env.exit(0, 'dataset-initializer-0-0');
    expect(env.pods).toEqual(['dataset-initializer-0-0', 'node-0-0', 'node-0-1']);
    expect(env.counts).toEqual({ 'dataset-initializer': { succeeded: 1 }, node: { active: 1 } });
  });

  const mpi = {
    mlPolicy: { mpi: {} },
    successPolicy: { operator: 'All', targetReplicatedJobs: ['launcher'] },
    replicatedJobs: [
      replicatedJob('node'),
      replicatedJob('launcher', { step: 'trainer', dependsOn: [{ name: 'node', status: 'Ready' }] }),
    ],
  };

  test("an MPI launcher waits for its nodes to be ready, and its success ends the job and the nodes' pods", () => {
    const env = started({ runtime: mpi }).run('node-0-0').wait(90);
    expect(env.pods).toEqual(['node-0-0', 'node-0-1']);
    expect(env.record.waits).toEqual(['The launcher pods start once node is ready.']);
    expect(env.all('secrets')).toMatchObject([{ immutable: true, type: 'kubernetes.io/ssh-auth' }]);
    env.run('node-0-1').run('launcher-0-0');
    expect(env.record.waits).toBeUndefined();

    env.exit(0, 'launcher-0-0');
    expect([env.conditions, env.pods]).toEqual([['Complete=True AllJobsCompleted'], ['launcher-0-0']]);
    expect(env.counts.node.active).toBe(1);
    expect(env.wait().counts).toEqual({ node: {}, launcher: { succeeded: 1 } });
  });

  test.each([
    ['pod', 'j-launcher-0-0.j'],
    ['job', 'j-launcher-0-0'],
  ])('under restart-scope %s, a launcher that is a node is in the hostfile as %s', (scope, host) => {
    const runtime = { ...mpi, mlPolicy: { mpi: { runLauncherAsNode: true } } };
    const env = started({ runtime, annotations: { 'muster/restart-scope': scope } });
    expect(env.all('configmaps').map(({ data }) => data.hostfile)).toContain(
      `j-node-0-0.j slots=1\n${host} slots=1\n`,
    );
  });

  const servers = (fields) => ({
    replicatedJobs: [replicatedJob('server', { replicas: 2, job: { parallelism: 2 } }), trainer()],
    ...fields,
  });

  test('each replica is counted as one Job', () => {
    const env = started({ runtime: servers() }).run('server-1-0', 'server-1-1', 'server-0-0');
    expect(env.pod('server-1-0').metadata.labels).toMatchObject({
      'jobset.sigs.k8s.io/job-index': '1',
      'batch.kubernetes.io/job-completion-index': '0',
      'muster/replica-index': '2',
    });
    expect(env.counts.server).toEqual({ active: 2, ready: 1 });
  });

  test('under the operator Any, one whole Job is enough, and pods of two Jobs are not', () => {
    const env = running({ runtime: servers({ successPolicy: { operator: 'Any' } }) });
    expect(env.exit(0, 'server-0-1', 'server-1-0').conditions).toEqual([]);
    expect(env.exit(0, 'server-1-1').conditions).toEqual(['Complete=True AllJobsCompleted']);
  });

  test("a template's own muster/replica-index does not confuse one pod with another", () => {
    const node = trainer();
    node.template.spec.template.metadata = { labels: { 'muster/replica-index': '0' } };
    expect(running({ runtime: { replicatedJobs: [node] } }).counts).toEqual({
      node: { active: 1, ready: 1 },
    });
  });
});

describe('a step that follows the training', () => {
  const evaluate = replicatedJob('evaluate', { dependsOn: [{ name: 'node', status: 'Complete' }] });
  const report = replicatedJob('a-report', { dependsOn: [{ name: 'evaluate', status: 'Ready' }] });
  const runtime = { replicatedJobs: [trainer(), evaluate, report] };

  test('does not keep the job from counting as running, nor from meeting its startup deadline', () => {
    const env = running({ runtime, annotations: { 'muster/startup-deadline': '10m' } }).wait(7200);
    expect([env.conditions, env.record.time.phase]).toEqual([[], 'running']);
  });

  test('is retried without the training', () => {
    const env = running({ runtime, annotations: { 'muster/restart-scope': 'job' } }).exit(
      0,
      'node-0-0',
      'node-0-1',
    );
    const [failed, ...ranks] = env.uids('evaluate-0-0', 'node-0-0', 'node-0-1');
    env.run().exit(137, 'evaluate-0-0').wait().wait(10);
    expect(env.pods).toEqual(['evaluate-0-0', 'node-0-0', 'node-0-1']);
    expect(env.uids('evaluate-0-0', 'node-0-0', 'node-0-1')).toEqual([
      expect.not.stringMatching(failed),
      ...ranks,
    ]);
  });
});

describe('suspension', () => {
  const suspend = (env, value = true) => env.edit({ spec: { suspend: value } });

  test('a job that is created suspended has its snapshot and no pod', () => {
    const env = started({ runtime: { replicatedJobs: withInitializer() }, spec: { suspend: true } });
    expect([env.conditions, env.pods]).toEqual([['Suspended=True Suspended'], []]);
    expect(env.counts).toEqual({ 'dataset-initializer': { suspended: 1 }, node: {} });
    expect(env.all('configmaps').map(({ metadata }) => metadata.name)).toEqual(['j-runtime-snapshot']);
  });

  test('a Job is active until its last pod has stopped', () => {
    const env = suspend(running());
    expect([env.pods, env.counts]).toEqual([[], { node: { active: 1, suspended: 1 } }]);
    expect(env.wait().counts).toEqual({ node: { suspended: 1 } });
  });

  test('new pods have the new patches, and the condition goes once they are ready', () => {
    const env = suspend(running()).wait();
    const pod = { spec: { template: { spec: { nodeSelector: { pool: 'b' } } } } };
    const template = { spec: { replicatedJobs: [{ name: 'node', template: pod }] } };
    env.edit({
      spec: {
        suspend: false,
        runtimePatches: [{ manager: 'example.com/queue', trainingRuntimeSpec: { template } }],
      },
    });
    expect(env.pod('node-0-0').spec.nodeSelector).toEqual({ pool: 'b' });
    expect(env.conditions).toEqual(['Suspended=False Resumed']);
    expect(env.run().conditions).toEqual([]);
    expect(env.record.history).toBeUndefined();
  });

  test.each([
    ['pod', ['dataset-initializer-0-0', 'node-0-0']],
    ['job', ['dataset-initializer-0-0']],
  ])('under restart-scope %s, these do not run again: %j', (scope, kept) => {
    const annotations = { 'muster/restart-scope': scope };
    const env = running({ runtime: { replicatedJobs: withInitializer() }, annotations });
    env.exit(0, 'dataset-initializer-0-0').run().exit(0, 'node-0-0');
    const before = Object.fromEntries(env.pods.map((name) => [name, env.pod(name).metadata.uid]));
    suspend(suspend(env).wait(), false).wait().wait();
    expect(env.pods).toEqual(['dataset-initializer-0-0', 'node-0-0', 'node-0-1']);
    expect(env.pods.filter((name) => env.pod(name).metadata.uid === before[name])).toEqual(kept);
  });

  test.each([['pod'], ['job']])(
    'that comes together with the last success completes the job, under restart-scope %s',
    (scope) => {
      const env = running({ annotations: { 'muster/restart-scope': scope } });
      for (const name of env.pods) env.setStatus(name, { phase: 'Succeeded' });
      expect(suspend(env).conditions).toEqual(['Complete=True AllJobsCompleted']);
    },
  );

  test('records a success that comes together with it', () => {
    const env = suspend(running().setStatus('node-0-0', { phase: 'Succeeded' })).wait();
    env.sandbox.remove(Pods, 'j-node-0-0');
    env.sandbox.restart();
    expect(suspend(env, false).pods).toEqual(['node-0-1']);
  });

  test('a pod from before it does not show that the dependencies are met', () => {
    const replicatedJobs = [
      replicatedJob('server'),
      trainer({ dependsOn: [{ name: 'server', status: 'Ready' }] }),
    ];
    const env = suspend(running({ runtime: { replicatedJobs } }).run());
    for (const name of ['j-server-0-0', 'j-node-0-0']) env.sandbox.remove(Pods, name);
    expect(suspend(env, false).pods).toEqual(['server-0-0']);
  });

  test('an initializer whose pod has been deleted does not run again either', () => {
    const env = running({ runtime: { replicatedJobs: withInitializer() } }).exit(
      0,
      'dataset-initializer-0-0',
    );
    suspend(env).wait().sandbox.remove(Pods, 'j-dataset-initializer-0-0');
    expect(suspend(env.settle(), false).pods).toEqual(['node-0-0', 'node-0-1']);
  });
});

describe('the deadline', () => {
  test('stops the unfinished pods, and deletes nothing', () => {
    const env = running({ spec: { activeDeadlineSeconds: 100 } }).exit(0, 'node-0-0');
    expect(env.wait(95).conditions).toEqual([]);
    expect(env.wait(5).conditions).toEqual(['Failed=True DeadlineExceeded']);
    expect(env.pods.map((name) => env.pod(name).spec.activeDeadlineSeconds)).toEqual([undefined, 1]);
  });

  test('counts from the resume, also after the condition has gone and the operator has restarted', () => {
    const env = started({ spec: { activeDeadlineSeconds: 100, suspend: true } }).wait(500);
    env
      .edit({ spec: { suspend: false } })
      .run()
      .sandbox.restart();
    expect(env.wait(99).conditions).toEqual([]);
    expect(env.wait(1).conditions).toEqual(['Failed=True DeadlineExceeded']);
  });
});

describe('after the end', () => {
  const claim = (name) => ({
    metadata: { name },
    spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
  });
  const volumeMounts = ['scratch', 'kept'].map((name) => ({ name, mountPath: `/${name}` }));

  test("the runtime's time to live deletes the children but a retained claim, and the job does not run again", () => {
    const env = running({
      runtime: {
        replicatedJobs: [trainer({ ...NEVER, job: { backoffLimit: 0 }, container: { volumeMounts } })],
        ttlSecondsAfterFinished: 60,
        volumeClaimPolicies: [
          { templates: [claim('scratch')] },
          { templates: [claim('kept')], retentionPolicy: { whenDeleted: 'Retain' } },
        ],
      },
    });
    const claims = () =>
      env
        .all('persistentvolumeclaims')
        .map(({ metadata }) => [metadata.name, metadata.ownerReferences?.[0].kind]);
    env.exit(137, 'node-0-0').wait(50);
    expect([env.pods, claims().sort()]).toEqual([
      ['node-0-0'],
      [
        ['kept-j', undefined],
        ['scratch-j', 'TrainJob'],
      ],
    ]);
    env.wait(10).wait(600);
    expect([env.pods, env.all('services'), claims()]).toEqual([[], [], [['kept-j', undefined]]]);
    expect([env.conditions, env.counts]).toEqual([['Failed=True FailedJobs'], { node: { failed: 1 } }]);
  });

  test('muster/ttl-after-finished deletes the job', () => {
    const env = running({ annotations: { 'muster/ttl-after-finished': '1m' } }).exit(
      0,
      'node-0-0',
      'node-0-1',
    );
    expect(env.wait(50).job).toBeDefined();
    expect(env.wait(10).job).toBeUndefined();
  });

  test('a job that Trainer has finished keeps its status, and gets no child', () => {
    const status = {
      conditions: [
        {
          type: 'Complete',
          status: 'True',
          reason: 'AllJobsCompleted',
          message: '',
          lastTransitionTime: '2029-01-01T00:00:00Z',
        },
      ],
      jobsStatus: [{ name: 'node', ready: 0, succeeded: 1, failed: 0, active: 0, suspended: 0 }],
    };
    expect(started({ status }).sandbox.writes).toEqual([]);
  });
});
