import { World } from '../world.fixture.ts';

export const iso = (ms) => new Date(ms).toISOString().replace(/\.\d+/, '');

/** A job with `muster/` annotations, given without that prefix, whose children exist. */
export function annotated(framework, replicas, annotations, spec = {}, options = {}) {
  const world = new World(framework, replicas, spec, options);
  annotate(world, annotations);
  return world.settle();
}

export function annotate(world, annotations) {
  const entries = Object.entries(annotations).map(([key, value]) => [
    `muster/${key}`,
    typeof value === 'string' ? value : JSON.stringify(value),
  ]);
  world.job.metadata.annotations = { ...world.job.metadata.annotations, ...Object.fromEntries(entries) };
  return world;
}

const main = (world, name, status) => [
  { name: world.pod(name).spec.containers[0].name, restartCount: 0, ...status },
];
const end = (world, { code, ago = 10, ...rest }) => ({
  terminated: { exitCode: code, finishedAt: iso(world.now - ago * 1000), ...rest },
});

/** The pod fails. By default that was long enough ago for every report to be in. */
export const fail = (world, name, exit) =>
  world.set(name, 'Failed', { containerStatuses: main(world, name, { state: end(world, exit) }) });

/** The main container has failed, and the kubelet has started it again. */
export const crash = (world, name, { restarts = 1, ...exit }) =>
  world.set(name, 'Running', {
    containerStatuses: main(world, name, {
      restartCount: restarts,
      lastState: end(world, exit),
      state: { running: { startedAt: iso(world.now - (exit.ago ?? 10) * 1000) } },
    }),
  });

export const preempt = (world, name) =>
  world
    .set(name, 'Running', {
      conditions: [
        {
          type: 'DisruptionTarget',
          status: 'True',
          reason: 'PreemptionByScheduler',
          lastTransitionTime: iso(world.now - 20_000),
        },
      ],
    })
    .terminate(name);

/** Lets time pass until the next thing that the job waits for. */
export function wait(world) {
  world.now = world.settle().plan().wakeAt;
  return world.settle();
}

export const uids = (world) => world.all('pods').map(({ metadata }) => metadata.uid);
export const place = (world, name, nodeName) => world.edit('pods', `j-${name}`, { spec: { nodeName } });
