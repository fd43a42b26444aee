import { defineController, recordPatch } from '@muster/controller-runtime';
import { Sandbox } from '@muster/controller-runtime/sandbox';
import { SERVER_CONTAINER, SERVER_LABEL, ServerAnnotation, shuffleRecord } from '@muster/crd-schema';
import { Pods } from '@muster/kube-client';
import { isTerminating } from '@muster/labels';
import { serverPods } from '../server-source.ts';
import { shuffleServices } from '../shuffle-service-source.ts';
import { advanceEmptiestFirst, postponementsAfter } from './emptiest-first.ts';
import { advance } from './machine.ts';
import { exclusionsOf } from './replace.ts';

export const START = Date.parse('2030-01-01T00:00:00Z');
export const ID = '10.0.0.2-19997-17000';

/** Merge patches for a shuffle server's pod. */
const withState = (state) => ({ status: { containerStatuses: [{ name: SERVER_CONTAINER, state }] } });
export const runningSince = (ms) => withState({ running: { startedAt: new Date(ms).toISOString() } });
export const NOT_RUNNING = withState({ waiting: {} });
export const FORCED = { metadata: { annotations: { [ServerAnnotation.forceDelete]: 'true' } } };

/**
 * Runs the drain's state machine alone in a sandbox with three shuffle servers. It plays Uniffle's part: two
 * coordinators that answer as the given release does, and each shuffle server's load.
 */
export class DrainEnv {
  /** The cause of each requested drain, by pod uid. */
  wanted = new Map();
  /** By pod name. A shuffle server is idle by default, and `undefined` means that there is no poll result. */
  loads = new Map();
  /** By coordinator: the lines that it has loaded. */
  loaded = { a: [], b: [] };
  /** By pod name: the time of the last heartbeat, or `null` if there has been none. The default is now. */
  heartbeats = new Map();
  file = [];
  /** If set, the order is emptiest-first. Its `survey` is the result of that poll. */
  emptiestFirst = undefined;
  postponements = undefined;
  /** Inputs of the state machine to replace. */
  overrides = {};
  sandbox = new Sandbox(
    defineController({
      name: 'drains',
      owners: shuffleServices,
      watches: [serverPods],
      plan: (service, observed) => this.#plan(service.recollection, observed.children(serverPods)),
    }),
    { now: START },
  );

  constructor(release = '0.10') {
    this.release = release;
    this.sandbox.put(shuffleServices.resource, { metadata: { name: 'demo' } });
    for (const ordinal of [0, 1, 2])
      this.#putPod(`s-${ordinal}`, `uid-${ordinal}`, runningSince(START - 60_000));
  }

  get now() {
    return this.sandbox.now;
  }

  want(name, cause = 'Upgrade') {
    this.wanted.set(this.sandbox.get(Pods, name).metadata.uid, cause);
    return this;
  }
  edit(name, patch) {
    this.sandbox.edit(Pods, name, patch);
    return this;
  }
  /** Replaces the pod with a new one, which by default starts now. */
  replace(name, state = runningSince(this.now)) {
    this.#putPod(name, `${this.sandbox.get(Pods, name).metadata.uid}+`, state);
    return this;
  }
  /** The named coordinators, or all of them, load the exclude file. */
  loadFile(...names) {
    for (const name of names.length > 0 ? names : Object.keys(this.loaded)) this.loaded[name] = this.file;
    return this;
  }

  /** One reconcile, `ms` later. The exclude file is then written. */
  reconcile(ms = 0) {
    this.sandbox.now += ms;
    this.sandbox.reconcile();
    this.file = exclusionsOf(this.drains);
    return this;
  }
  /** Reconciles and loads the file until only time or the shuffle servers can move a drain on. */
  settle(ms = 0) {
    this.reconcile(ms);
    for (let round = 0; round < 5; round += 1) this.loadFile().reconcile();
    return this;
  }

  /** As the stored record has them. */
  get drains() {
    return this.sandbox.observe().find(shuffleServices, 'demo').recollection.record.drains;
  }
  get steps() {
    return this.drains.map(({ pod, step }) => `${pod} ${step}`);
  }
  get toDelete() {
    return this.outcome.progress
      .filter(({ shouldDelete }) => shouldDelete)
      .map(({ drain, releaseReason }) => `${drain.pod} ${releaseReason}`);
  }
  get waitingFor() {
    return this.outcome.progress[0].waitingFor;
  }

  #putPod(name, uid, { status }) {
    const annotations = { [ServerAnnotation.serviceName]: 'demo', [ServerAnnotation.rpcPort]: '19997' };
    this.sandbox.put(Pods, {
      metadata: { name, uid, labels: { [SERVER_LABEL]: 'true' }, annotations },
      status: { phase: 'Running', podIP: `10.0.0.${name.at(-1)}`, ...status },
    });
  }

  #plan(loadedRecord, pods) {
    const { now } = this;
    const load = ({ metadata: { name } }) => {
      const value = this.loads.has(name) ? this.loads.get(name) : { applications: 0, total: 5 };
      return value && { value, startedAt: now, endedAt: now };
    };
    const run = (drains, input) =>
      this.emptiestFirst
        ? advanceEmptiestFirst(drains, input, { ...this.emptiestFirst, postponements: this.postponements })
        : advance(drains, input);
    this.outcome = run(loadedRecord.record.drains, {
      servers: new Map(pods.map((pod) => [pod.metadata.name, pod])),
      requests: pods
        .filter((pod) => this.wanted.has(pod.metadata.uid) && !isTerminating(pod))
        .sort((a, b) => b.ordinal - a.ordinal)
        .map((server) => {
          const cause = this.wanted.get(server.metadata.uid);
          return { server, cause, toNewest: true, canWait: cause === 'Upgrade' };
        }),
      load,
      now,
      coordinators: {
        views: Object.entries(this.loaded).map(([name, lines]) => this.#view(name, lines, pods)),
      },
      file: this.file,
      maxDraining: 1,
      rpcPort: 19997,
      recordedExpiryMs: () => 60_000,
      isReplaced: () => true,
      wouldGetTemplate: () => true,
      ...this.overrides,
    });
    const upgrade = { postponements: this.postponements };
    this.postponements = postponementsAfter({ ...loadedRecord.record, upgrade }, this.outcome.progress);
    const drains = this.outcome.progress.map(({ drain }) => drain);
    return recordPatch(shuffleRecord, loadedRecord, { ...loadedRecord.record, drains });
  }

  #view(name, lines, pods) {
    const all = pods.flatMap(({ metadata, ip }) => {
      const heartbeatAt = this.heartbeats.has(metadata.name) ? this.heartbeats.get(metadata.name) : this.now;
      const id = this.release === '0.10' ? `${ip}-19997-17000` : `${ip}-19997`;
      const applications =
        this.release === '0.10' ? (this.loads.get(metadata.name)?.applications ?? 0) : undefined;
      return heartbeatAt === null
        ? []
        : [{ id, ip, port: 19997, heartbeatAt, status: 'ACTIVE', applications }];
    });
    const lists = {
      '0.8': { listed: all, excluded: [] },
      '0.9': {
        listed: all,
        excluded: lines.map((id) => ({ id, ip: '', port: 0, heartbeatAt: this.now, status: 'EXCLUDED' })),
      },
      '0.10': {
        listed: all.filter(({ id }) => !lines.includes(id)),
        excluded: all.filter(({ id }) => lines.includes(id)),
      },
    };
    return { name, lost: [], loaded: lines.length, ...lists[this.release] };
  }
}
