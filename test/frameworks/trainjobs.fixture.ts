import { afterAll, afterEach, beforeAll, expect } from '@jest/globals';
import { allKinds, crdsYaml, RECORD_ANNOTATION, trainerKinds, trainingRecord } from '@muster/crd-schema';
import {
  eventually,
  installRuntimes,
  type NodeCluster,
  type Operator,
  startOperator,
} from '@muster/local-cluster';
import { useNode } from './node.fixture.ts';

const JOB_TIMEOUT_MS = 300_000;

/** Gives a file a node with both operators and the chart's runtimes. Each test's jobs are deleted after it. */
export function useTrainJobs(images: readonly string[]): { node: NodeCluster } {
  const env = useNode({ crds: crdsYaml([...allKinds, ...trainerKinds]), images, syncFrequency: '1h' });
  let operator: Operator | undefined;
  beforeAll(async () => {
    await installRuntimes(env.node);
    operator = await startOperator(env.node, { app: 'trainjob-operator' });
  });
  afterEach(async () => {
    await env.node.kubectl(['delete', 'trainjobs,pytorchjobs,jaxjobs,xgboostjobs', '--all']);
    // The garbage collector may not know of the CRDs yet.
    await env.node.kubectl(['delete', 'pods', '--all', '--now']);
  });
  afterAll(() => operator?.kill());
  return env;
}

/** A TrainJob, with its record. */
export async function readTrainJob({ kubectl }: NodeCluster, name: string) {
  const job = JSON.parse(await kubectl(['get', 'trainjob', name, '--output=json']));
  const parsed = trainingRecord.parse(job.metadata.annotations?.[RECORD_ANNOTATION], job.metadata.uid);
  return { ...job, record: 'record' in parsed ? parsed.record : undefined };
}

export const logsOf = ({ kubectl }: NodeCluster, name: string): Promise<string> =>
  kubectl(['logs', `--selector=jobset.sigs.k8s.io/jobset-name=${name}`, '--tail=-1', '--ignore-errors']);

/** Waits for a TrainJob to end with this condition, and resolves to it. */
export async function ends(node: NodeCluster, name: string, type: 'Complete' | 'Failed') {
  try {
    const condition = await eventually(
      `${name} to end`,
      async () => {
        const last = (await readTrainJob(node, name)).status?.conditions?.at(-1);
        expect(['Complete', 'Failed']).toContain(last?.type);
        return last;
      },
      JOB_TIMEOUT_MS,
    );
    expect(condition).toMatchObject({ type, status: 'True' });
    return condition;
  } catch (error) {
    const { status, record } = await readTrainJob(node, name);
    const facts = [
      JSON.stringify({ status, record }),
      await node.kubectl(['get', 'pods,events']),
      await logsOf(node, name),
    ];
    throw new Error([String(error), ...facts].join('\n'), { cause: error });
  }
}

export const resultsIn = (log: string): string[] => (log.match(/rank \d+ of .*/g) ?? []).sort();

/** Waits for a TrainJob to complete, and resolves to the lines that its ranks printed, in order of rank. */
export async function resultsOf(node: NodeCluster, name: string): Promise<string[]> {
  await ends(node, name, 'Complete');
  return resultsIn(await logsOf(node, name));
}

/** The uid of each of a TrainJob's pods, by name. */
export async function podUids({ kubectl }: NodeCluster, name: string): Promise<Record<string, string>> {
  const { items } = JSON.parse(
    await kubectl(['get', 'pods', `--selector=jobset.sigs.k8s.io/jobset-name=${name}`, '--output=json']),
  );
  return Object.fromEntries(
    items.map(({ metadata }: { metadata: { name: string; uid: string } }) => [metadata.name, metadata.uid]),
  );
}
