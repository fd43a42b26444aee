import { RemoteShuffleService } from '@muster/crd-schema';
import { ConfigMaps, Deployments, Pods } from '@muster/kube-client';
import { trimCoordinator } from '../coordinator-source.ts';
import { PODS_POLL } from '../readiness.ts';
import { putServer, reconcile, recordOf, running } from '../running.fixture.ts';
import { INFOS_POLL } from './holders.ts';
import { LISTED_POLL, WATCHED_POLL } from './observe-coordinators.ts';

export const BASE = 'rss-coordinator-demo';

/** A RemoteShuffleService with coordinator pods `a` and `b`, which have no label but `app`, as any new one. */
export class CoordinatorsEnv {
  cluster = running({});
  sandbox = this.cluster.sandbox;
  /** Pods whose coordinator has not loaded the exclude file. */
  stale = new Set();
  /** Pods that a list finds although the operator's watch has not reported them. */
  unreported = [];
  /** By Deployment name: a generation that a list finds although the operator's watch has not reported it. */
  unreportedGenerations = {};
  load = { applications: 1, total: 1 };
  /** What the shuffle server and the coordinators say of its applications. */
  applicationIds = [];
  applicationInfos = new Map();

  constructor() {
    this.sandbox.put(Pods, pod('a', 0));
    this.sandbox.put(Pods, pod('b', 1));
  }

  get polls() {
    return this.sandbox.polls.map(({ key }) => key).filter((key) => key.includes('coordinator'));
  }
  get step() {
    return recordOf(this.cluster).drains[0]?.step;
  }
  get reason() {
    return this.sandbox.get(RemoteShuffleService, 'demo').status.reason;
  }

  drain() {
    putServer(this.cluster, 1, { 'muster/drain': 'true' });
    this.run();
    return this;
  }

  wait(ms) {
    this.sandbox.now += ms;
    this.run();
    return this;
  }

  /** Reconciles and answers every poll but `unanswered`, until nothing changes any more. Returns the writes. */
  run(unanswered) {
    return Array.from({ length: 12 }).flatMap(() => {
      const writes = reconcile(this.cluster);
      this.answerPolls(unanswered);
      return writes;
    });
  }

  answerPolls(unanswered) {
    for (const poll of this.sandbox.polls)
      if (poll.key !== unanswered) this.sandbox.setPollResult(poll.key, this.#answer(poll));
  }

  #answer({ key, target }) {
    const stored = this.sandbox.list(Pods).filter(({ metadata }) => metadata.labels.app);
    const byName = new Map([...stored, ...this.unreported].map((each) => [each.metadata.name, each]));
    const pods = [...byName.values()].map(trimCoordinator).filter(({ app }) => target.apps?.includes(app));
    const deployments = this.sandbox.list(Deployments).map(({ metadata: { name, uid, generation } }) => ({
      uid,
      generation: this.unreportedGenerations[name] ?? generation,
    }));
    if (key === INFOS_POLL) return this.applicationInfos;
    if (key.startsWith('applications of ')) return this.applicationIds;
    if (key === PODS_POLL) return pods;
    if (key === WATCHED_POLL) return target.map(({ name }) => this.#reply(name));
    if (key === LISTED_POLL)
      return { pods, deployments, replies: pods.map(({ metadata }) => this.#reply(metadata.name)) };
    return this.load;
  }

  #reply(name) {
    const lines = this.sandbox.get(ConfigMaps, BASE)?.data.exclude_nodes.split('\n').filter(Boolean) ?? [];
    return {
      name,
      servers: { listed: [], excluded: [], lost: [], loaded: this.stale.has(name) ? 0 : lines.length },
    };
  }
}

export function pod(name, index, labels = {}) {
  return {
    metadata: {
      namespace: 'spark',
      name,
      uid: `uid-${name}`,
      labels: { app: `${BASE}-${index}`, ...labels },
    },
    status: { phase: 'Running', podIP: `10.0.1.${index}` },
  };
}
