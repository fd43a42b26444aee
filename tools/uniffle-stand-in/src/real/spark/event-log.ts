/** What one application's event log says, which Spark writes itself. */
export interface SparkRecord {
  readonly shuffleManager: string | undefined;
  /** Tasks that could not read shuffle data. */
  readonly fetchFailures: number;
  /** Tasks that failed for any reason, including that one. */
  readonly failedTasks: number;
  /** How often a stage was submitted again, or the shuffle was written again by a new stage. */
  readonly stageRetries: number;
  readonly bytesWritten: number;
  /** Shuffle data that came over the network. With Spark's own shuffle, a local application reads none that way. */
  readonly remoteBytesRead: number;
  readonly localBytesRead: number;
}

/** The fields that are read, from events of several kinds. */
interface SparkEvent {
  readonly Event: string;
  readonly 'Spark Properties'?: Readonly<Record<string, string>>;
  readonly 'Stage Info'?: { readonly 'Stage Attempt ID': number };
  readonly 'Stage ID'?: number;
  readonly 'Task Type'?: string;
  readonly 'Task End Reason'?: { readonly Reason: string; readonly 'Full Stack Trace'?: string };
  readonly 'Task Metrics'?: {
    readonly 'Shuffle Read Metrics': {
      readonly 'Remote Bytes Read': number;
      readonly 'Local Bytes Read': number;
    };
    readonly 'Shuffle Write Metrics': { readonly 'Shuffle Bytes Written': number };
  };
}

/** Reads the event log of an application that has one shuffle. */
export function parseEventLog(text: string): SparkRecord {
  const events = text
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line) as SparkEvent);
  const named = (name: string) => events.filter(({ Event }) => Event === `SparkListener${name}`);
  const tasks = named('TaskEnd');
  const metrics = tasks.flatMap((task) => task['Task Metrics'] ?? []);
  const resubmitted = named('StageSubmitted').filter(
    (stage) => stage['Stage Info']?.['Stage Attempt ID'] !== 0,
  );
  const mapStages = new Set(
    tasks.filter((task) => task['Task Type'] === 'ShuffleMapTask').map((task) => task['Stage ID']),
  );
  return {
    shuffleManager: named('EnvironmentUpdate')[0]?.['Spark Properties']?.['spark.shuffle.manager'],
    fetchFailures: tasks.filter(isFetchFailure).length,
    failedTasks: tasks.filter((task) => task['Task End Reason']?.Reason !== 'Success').length,
    stageRetries: resubmitted.length + Math.max(mapStages.size - 1, 0),
    bytesWritten: total(metrics.map((each) => each['Shuffle Write Metrics']['Shuffle Bytes Written'])),
    remoteBytesRead: total(metrics.map((each) => each['Shuffle Read Metrics']['Remote Bytes Read'])),
    localBytesRead: total(metrics.map((each) => each['Shuffle Read Metrics']['Local Bytes Read'])),
  };
}

const total = (numbers: readonly number[]) => numbers.reduce((sum, each) => sum + each, 0);

/** Unless it is set to resubmit stages, Uniffle's client reports a failed fetch as an exception of its own. */
function isFetchFailure({ 'Task End Reason': end }: SparkEvent): boolean {
  return (
    end?.Reason === 'FetchFailed' || (end?.['Full Stack Trace'] ?? '').includes('RssFetchFailedException')
  );
}
