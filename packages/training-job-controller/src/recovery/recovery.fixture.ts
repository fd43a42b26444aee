import { timestamp } from '@muster/controller-runtime';
import { TestEnv } from '../test-env.fixture.ts';

/** A job with `muster/` annotations, given without that prefix, whose children exist. */
export function annotated(framework, replicas, annotations, spec = {}, options = {}) {
  const env = new TestEnv(framework, replicas, spec, options);
  annotate(env, annotations);
  return env.settle();
}

export function annotate(env, annotations) {
  const entries = Object.entries(annotations).map(([key, value]) => [
    `muster/${key}`,
    typeof value === 'string' ? value : JSON.stringify(value),
  ]);
  env.job.metadata.annotations = { ...env.job.metadata.annotations, ...Object.fromEntries(entries) };
  return env;
}

const main = (env, name, status) => [
  { name: env.pod(name).spec.containers[0].name, restartCount: 0, ...status },
];
const end = (env, { code, ago = 10, ...rest }) => ({
  terminated: { exitCode: code, finishedAt: timestamp(env.now - ago * 1000), ...rest },
});

/** The pod fails. By default that was long enough ago that the operator does not wait for other reports. */
export const fail = (env, name, exit) =>
  env.setPod(name, 'Failed', { containerStatuses: main(env, name, { state: end(env, exit) }) });

/** The main container has failed, and the kubelet has started it again. */
export const crash = (env, name, { restarts = 1, ...exit }) =>
  env.setPod(name, 'Running', {
    containerStatuses: main(env, name, {
      restartCount: restarts,
      lastState: end(env, exit),
      state: { running: { startedAt: timestamp(env.now - (exit.ago ?? 10) * 1000) } },
    }),
  });

export const preempt = (env, name) =>
  env
    .setPod(name, 'Running', {
      conditions: [
        {
          type: 'DisruptionTarget',
          status: 'True',
          reason: 'PreemptionByScheduler',
          lastTransitionTime: timestamp(env.now - 20_000),
        },
      ],
    })
    .terminate(name);

/** Moves the clock to the job's next timer, and settles. */
export function wait(env) {
  env.now = env.settle().plan().requeueAt;
  return env.settle();
}

export const uids = (env) => env.all('pods').map(({ metadata }) => metadata.uid);
export const bind = (env, name, nodeName) => env.edit('pods', `j-${name}`, { spec: { nodeName } });
