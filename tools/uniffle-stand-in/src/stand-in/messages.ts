import type { Release } from '../release.ts';

export type ServerStatus = 'ACTIVE' | 'DECOMMISSIONING' | 'DECOMMISSIONED' | 'UNHEALTHY';

/** What a server reports about itself. */
export interface Heartbeat {
  readonly id: string;
  readonly ip: string;
  readonly grpcPort: number;
  readonly nettyPort: number;
  readonly jettyPort: number;
  readonly startTime: number;
  readonly tags: readonly string[];
  readonly status: ServerStatus;
  /** Its `app_num_with_node`. */
  readonly gauge: number;
}

export interface Registration extends Omit<Heartbeat, 'status'> {
  readonly status: ServerStatus | 'LOST' | 'EXCLUDED';
  /** When the last heartbeat came, by the coordinator's clock. */
  readonly timestamp: number;
}

export const success = (data: unknown): object => ({ code: 0, data, errMsg: 'success' });

export const failure = (errMsg: string): object => ({ code: -1, data: null, errMsg });

export function confReply(properties: Iterable<readonly [string, string]>): object {
  return success([...properties].map(([argumentKey, argumentValue]) => ({ argumentKey, argumentValue })));
}

export interface Sample {
  readonly name: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly value: number;
}

export function samplesOf(values: Readonly<Record<string, number>>, labels: Sample['labels'] = {}): Sample[] {
  return Object.entries(values).map(([name, value]) => ({ name, labels, value }));
}

export function metricsReply(samples: readonly Sample[], query: URLSearchParams): object {
  const wanted = query.getAll('name[]');
  const metrics = samples
    .filter(({ name }) => wanted.length === 0 || wanted.includes(name))
    .map(({ name, labels, value }) => ({
      name,
      labelNames: Object.keys(labels),
      labelValues: Object.values(labels),
      value,
      timestampMs: null,
    }));
  return { metrics, timeStamp: Date.now() };
}

const MEMORY = 64 * 2 ** 20;

export function nodeReply({ jettyPort, startTime, gauge, ...node }: Registration, release: Release): object {
  const load = {
    usedMemory: 0,
    preAllocatedMemory: 0,
    availableMemory: MEMORY,
    totalMemory: MEMORY,
    eventNumInFlush: 0,
    storageInfo: {},
  };
  if (release !== '0.10') return { ...node, ...load };
  // Despite its name, this moves with every heartbeat.
  const registrationTime = node.timestamp;
  const build = { version: '0.10.0', gitCommitId: 'stand-in' };
  const displayMetrics = { app: gauge.toFixed(1), partition: gauge.toFixed(1) };
  return { ...node, ...load, registrationTime, jettyPort, startTime, displayMetrics, ...build };
}

export interface RegisteredApplication {
  readonly id: string;
  readonly user: string;
  readonly at: number;
}

export function appInfoReply({ id, user, at }: RegisteredApplication, release: Release): object {
  // Uniffle 0.10.0 really gives the id as the user's name.
  return release === '0.10'
    ? { appId: id, userName: id, updateTime: at, registrationTime: at }
    : { appId: id, userName: user, updateTime: at };
}

export function userTotalsReply(applications: readonly RegisteredApplication[]): object[] {
  const users = applications.map(({ user }) => user);
  return [...new Set(users)].map((userName) => ({
    userName,
    appNum: users.filter((each) => each === userName).length,
  }));
}
