import { scriptedCase } from '../compare/case.fixture.ts';
import type { Job } from '../compare/view.fixture.ts';
import type { Action, Case } from './actions.fixture.ts';
import { KIND, workersOf } from './jobs.fixture.ts';

const LAUNCHER = 'launcher-live-0';
const run = (...names: string[]): Action => ({ verb: 'run', names });
const exit = (name: string, code: number): Action => ({ verb: 'exit', name, code });
const scale = (replicas: number): Action => ({ verb: 'scale', replicas });
const finishDeletion: Action = { verb: 'finishDeletion' };
const suspend: Action[] = [{ verb: 'suspend' }, finishDeletion];
const resume: Action = { verb: 'resume' };
const runAll = run('worker-0', 'worker-1', LAUNCHER);

/** The actions name pods without the job's name. */
function withScript(name: string, job: Omit<Job, 'metadata'> & Partial<Job>, actions: Action[]): Case {
  return scriptedCase({ ...job, metadata: { ...job.metadata, name } }, actions);
}

/** A job of two workers, whose pods are never restarted in place. */
function scripted(name: string, fields: object, actions: Action[]): Case {
  const template = { spec: { containers: [{ name: 'main', image: 'mpi' }] } };
  const group = (replicas: number) => ({ replicas, restartPolicy: 'Never', template });
  const spec = { mpiReplicaSpecs: { Launcher: group(1), Worker: group(2) }, ...fields };
  return withScript(name, { apiVersion: KIND.apiVersion, kind: KIND.kind, spec }, actions);
}

/** Each example runs, grows by a worker, is suspended and resumed, and succeeds. */
export function exampleCases(examples: readonly Job[]): Case[] {
  return examples.map((job, index) => {
    const workers = Array.from({ length: workersOf(job) + 1 }, (_, each) => `worker-${each}`);
    return withScript(`example-${index}`, job, [
      run(...workers.slice(0, -1), LAUNCHER),
      scale(workers.length),
      run(...workers.slice(-1)),
      ...suspend,
      resume,
      run(...workers, LAUNCHER),
      exit(LAUNCHER, 0),
      finishDeletion,
    ]);
  });
}

const waits = { launcherCreationPolicy: 'WaitForWorkersReady' };

/** Sequences of actions that random choice seldom produces. */
export const rareCases = (): Case[] => [
  scripted('rare-1', { runPolicy: { ttlSecondsAfterFinished: 1, cleanPodPolicy: 'None' } }, [
    runAll,
    exit(LAUNCHER, 0),
  ]),
  scripted('rare-2', waits, [run('worker-0'), exit('worker-0', 1)]),
  scripted('rare-3', { ...waits, runPolicy: { activeDeadlineSeconds: 1 } }, []),
  scripted('rare-4', { runPolicy: { activeDeadlineSeconds: 1 } }, []),
  scripted('rare-5', { runPolicy: { cleanPodPolicy: 'Running' } }, [
    runAll,
    exit('worker-0', 1),
    ...suspend,
    resume,
  ]),
  scripted('rare-6', { runPolicy: { backoffLimit: 1 } }, [
    runAll,
    exit(LAUNCHER, 1),
    ...suspend,
    resume,
    runAll,
    exit(LAUNCHER, 1),
  ]),
  scripted('rare-7', { runLauncherAsWorker: true }, [runAll, scale(1)]),
  scripted('rare-8', {}, [runAll, ...suspend, { verb: 'editSlots' }, resume]),
  scripted('rare-9', {}, [
    runAll,
    { verb: 'drain', name: 'worker-0' },
    finishDeletion,
    run('worker-0'),
    exit(LAUNCHER, 0),
  ]),
];

export const INJECTED_FLAGS = ['--job-default=startup-deadline=1s'];

/** That flag fails the first, whose pods never start, and changes nothing of the second. */
export const injectedCases = (): Case[] => [
  scripted('outcome-1', {}, []),
  scripted('untouched-1', { runPolicy: { suspend: true } }, []),
];
