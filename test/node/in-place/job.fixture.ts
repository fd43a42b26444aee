import { chmodSync, mkdtempSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from '@jest/globals';
import { PyTorchJob, type RunPolicy, type TrainingJob } from '@muster/crd-schema';
import { Events, type KubeClient, Pods } from '@muster/kube-client';
import type { Container, PodSpec } from '@muster/kubernetes-api/core/v1';
import { eventually, type NodeCluster, runPlugin } from '@muster/local-cluster';
import { recordOf } from '../recovery.fixture.ts';

export interface JobEnv {
  readonly node: Pick<NodeCluster, 'kubeconfig' | 'directory' | 'share' | 'kubectl'>;
  readonly client: KubeClient;
  readonly namespace: string;
}

export interface JobOptions {
  /** Without the prefix `muster/`. */
  readonly annotations?: Readonly<Record<string, string>>;
  readonly runPolicy?: RunPolicy;
  /** Shell lines that each rank runs first. They may call `note` and `note_until`, and replace the traps. */
  readonly setUp?: string;
  readonly container?: Partial<Container>;
  readonly pod?: Partial<PodSpec>;
  readonly workerPod?: Partial<PodSpec>;
  /** Changes the finished manifest. */
  readonly edit?: (job: TrainingJob) => TrainingJob;
}

export const MASTER = 0;
export const WORKER = 1;
const WAIT_MS = 240_000;

/**
 * Every process of a rank appends to one file, the journal, for as long as it lives. So the order of its lines is the
 * order in which things happened in all pods, with no clock involved.
 */
export const rankScript = (setUp = ''): string => `
note() { echo "$MUSTER_ATTEMPT $RANK $1" >>"$FOLDER/journal"; }
note_until() { until [ -e "$FOLDER/$2" ]; do note "$1"; sleep 0.2; done; }
trap 'note terminated; exit 143' TERM
trap 'note checkpoint; exit 0' USR1
${setUp}
note starts
echo "rank $RANK trains in attempt $MUSTER_ATTEMPT"
note_until runs "exit-$MUSTER_ATTEMPT-$RANK"
code=$(cat "$FOLDER/exit-$MUSTER_ATTEMPT-$RANK")
[ "$code" = 0 ] || echo "ValueError: bad batch in attempt $MUSTER_ATTEMPT"
exit "$code"`;

/** A PyTorchJob of a master and a worker that restarts in place, and whose ranks do what the test tells them. */
export class InPlaceJob {
  readonly name: string;
  readonly #env: JobEnv;
  readonly #folder: string;

  private constructor(env: JobEnv, name: string) {
    this.name = name;
    this.#env = env;
    this.#folder = mkdtempSync(join(env.node.directory, 'ranks-'));
    writeFileSync(join(this.#folder, 'journal'), '');
    chmodSync(join(this.#folder, 'journal'), 0o666);
  }

  static async create(env: JobEnv, name: string, options: JobOptions = {}): Promise<InPlaceJob> {
    const { runPolicy = {}, setUp, container, pod, workerPod, edit = (same) => same } = options;
    const job = new InPlaceJob(env, name);
    const variables = [{ name: 'FOLDER', value: await env.node.share(job.#folder, { writable: true }) }];
    const command = ['sh', '-c', rankScript(setUp)];
    const containers = [{ name: 'pytorch', image: 'busybox', command, env: variables, ...container }];
    const replica = (own?: Partial<PodSpec>) => ({
      replicas: 1,
      template: {
        spec: {
          containers,
          ...pod,
          ...own,
          ...(own?.initContainers && {
            initContainers: own.initContainers.map((each) => ({ ...each, env: variables })),
          }),
        },
      },
    });
    const manifest = {
      apiVersion: 'kubeflow.org/v1',
      kind: 'PyTorchJob',
      metadata: {
        ...job.#ref,
        annotations: prefixed({ 'restart-strategy': 'in-place', ...options.annotations }),
      },
      spec: { runPolicy, pytorchReplicaSpecs: { Master: replica(), Worker: replica(workerPod) } },
    };
    await env.client.create<TrainingJob>(PyTorchJob, edit(manifest));
    return job;
  }

  /** Resolves once both ranks run their first attempt. */
  static async start(env: JobEnv, name: string, options?: JobOptions): Promise<InPlaceJob> {
    const job = await InPlaceJob.create(env, name, options);
    await job.runs(1);
    return job;
  }

  get #ref() {
    return { namespace: this.#env.namespace, name: this.name };
  }

  podRef(rank: number) {
    return { ...this.#ref, name: `${this.name}-${rank === MASTER ? 'master' : 'worker'}-0` };
  }

  // What the ranks do

  /** Creates a file in the ranks' folder, all at once. */
  put(file: string, content = ''): void {
    writeFileSync(join(this.#folder, 'new'), content);
    renameSync(join(this.#folder, 'new'), join(this.#folder, file));
  }

  exit(attempt: number, rank: number, code: number): void {
    this.put(`exit-${attempt}-${rank}`, String(code));
  }

  /** Each line is `ATTEMPT RANK WHAT`. */
  journal(): string[] {
    return readFileSync(join(this.#folder, 'journal'), 'utf8').split('\n').slice(0, -1);
  }

  count(line: string): number {
    return this.journal().filter((each) => each === line).length;
  }

  /** Waits until the journal has this line so many more times than it has now. */
  async notesAgain(line: string, times: number): Promise<void> {
    const wanted = this.count(line) + times;
    await eventually(`${this.name} to go on noting "${line}"`, () =>
      expect(this.count(line)).toBeGreaterThanOrEqual(wanted),
    );
  }

  notes(...lines: string[]): Promise<void> {
    return this.#eventually(`note ${lines.join(', ')}`, () =>
      expect([...new Set(this.journal())]).toEqual(expect.arrayContaining(lines)),
    );
  }

  /** Waits until both ranks have started this attempt, and the operator has seen that they run. */
  async runs(attempt: number): Promise<void> {
    await this.notes(`${attempt} ${MASTER} starts`, `${attempt} ${WORKER} starts`);
    await this.reaches({ state: 'Running', active: 2 });
  }

  /** No rank has started an attempt twice, and nothing of an attempt has run after a later one had begun. */
  expectNoOverlap(): void {
    const journal = this.journal();
    const attempts = journal.map((line) => parseInt(line)).filter((each, at, all) => each !== all[at - 1]);
    expect(attempts).toEqual([...new Set(attempts)].sort((a, b) => a - b));
    const starts = journal.filter((line) => line.endsWith(' starts'));
    expect(starts).toEqual([...new Set(starts)]);
  }

  /** Lets this attempt succeed, and resolves to the job's facts. */
  async succeeds(attempt: number) {
    await this.runs(attempt);
    for (const rank of [WORKER, MASTER]) this.exit(attempt, rank, 0);
    const facts = await this.reaches({ state: 'Succeeded' });
    this.expectNoOverlap();
    return facts;
  }

  // What the cluster says

  async facts() {
    const job = await this.#env.client.get<TrainingJob>(PyTorchJob, this.#ref);
    if (!job) throw new Error(`There is no job ${this.name}`);
    const { type: state, message } = job.status?.conditions?.at(-1) ?? {};
    const active = Object.values(job.status?.replicaStatuses ?? {}).reduce(
      (sum, each) => sum + (each.active ?? 0),
      0,
    );
    const record = recordOf(job);
    return { state, message, active, ...record, isRestarting: !!record.restarting };
  }

  reaches(wanted: Record<string, unknown>) {
    return this.#eventually(`have ${JSON.stringify(wanted)}`, async () => {
      const facts = await this.facts();
      expect(facts).toMatchObject(wanted);
      return facts;
    });
  }

  async pod(rank: number) {
    const pod = await this.#env.client.get(Pods, this.podRef(rank));
    if (!pod) throw new Error(`There is no pod ${this.podRef(rank).name}`);
    return pod;
  }

  /** What a restart in place keeps of each rank's pod. */
  places() {
    return Promise.all(
      [MASTER, WORKER].map(async (rank) => {
        const { metadata, spec, status } = await this.pod(rank);
        return { uid: metadata.uid, node: spec?.nodeName, address: status?.podIP };
      }),
    );
  }

  /** For each rank, whether its pod is still the one of `before`. */
  async kept(before: readonly { uid: string }[]): Promise<boolean[]> {
    return (await this.places()).map(({ uid }, rank) => uid === before[rank]?.uid);
  }

  log(rank: number): Promise<string> {
    const { namespace, name } = this.podRef(rank);
    return this.#env.node.kubectl(['logs', `--namespace=${namespace}`, name, '--container=pytorch']);
  }

  logs(rank: number, text: string): Promise<void> {
    return this.#eventually(`log "${text}"`, async () => expect(await this.log(rank)).toContain(text));
  }

  /** Waits for an event with this reason, and resolves to its message. */
  event(reason: string): Promise<string | undefined> {
    return this.#eventually(`have the event ${reason}`, async () => {
      const fieldSelector = `involvedObject.name=${this.name},reason=${reason}`;
      const [event] = await this.#env.client.list(Events, { namespace: this.#ref.namespace, fieldSelector });
      if (!event) throw new Error('There is none');
      return event.message;
    });
  }

  // What a user does

  muster(command: string, ...args: string[]): Promise<string> {
    return runPlugin(this.#env.node.kubeconfig, [
      command,
      this.name,
      ...args,
      `--namespace=${this.#ref.namespace}`,
    ]);
  }

  async annotate(annotations: Readonly<Record<string, string | null>>): Promise<void> {
    const body = { metadata: { annotations: prefixed(annotations) } };
    await this.#env.client.patch(PyTorchJob, this.#ref, { type: 'merge', body });
  }

  async deletePod(rank: number): Promise<void> {
    await this.#env.client.delete(Pods, this.podRef(rank));
  }

  async evict(rank: number): Promise<void> {
    const metadata = this.podRef(rank);
    const file = join(this.#folder, 'eviction.json');
    writeFileSync(file, JSON.stringify({ apiVersion: 'policy/v1', kind: 'Eviction', metadata }));
    const path = `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}/eviction`;
    await this.#env.node.kubectl(['create', `--raw=${path}`, `--filename=${file}`]);
  }

  async #eventually<T>(what: string, check: () => T | Promise<T>): Promise<T> {
    try {
      return await eventually(`the job ${this.name} to ${what}`, check, WAIT_MS);
    } catch (cause) {
      const logs = await Promise.all([MASTER, WORKER].map((rank) => this.log(rank).catch(String)));
      throw new Error([String(cause), JSON.stringify(await this.facts()), ...logs].join('\n'), { cause });
    }
  }
}

const prefixed = <T>(annotations: Readonly<Record<string, T>>): Record<string, T> =>
  Object.fromEntries(Object.entries(annotations).map(([key, value]) => [`muster/${key}`, value]));
