import { JAXJob, PyTorchJob, type RunPolicy, TFJob, type TrainingKind } from '@muster/crd-schema';
import { scriptedCase } from '../compare/case.fixture.ts';
import type { Case } from './case.fixture.ts';
import type { Action } from './actions.fixture.ts';

type Roles = Record<string, readonly [replicas: number, restartPolicy: string]>;

/** The actions name pods without the job's name. */
function scripted(
  name: string,
  kind: TrainingKind,
  roles: Roles,
  actions: Action[],
  runPolicy?: RunPolicy,
): Case {
  const template = { spec: { containers: [{ name: kind.mainContainer, image: 'train' }] } };
  const specs = Object.entries(roles).map(
    ([type, [replicas, restartPolicy]]) => [type, { replicas, restartPolicy, template }] as const,
  );
  const spec = { runPolicy, [kind.replicaField]: Object.fromEntries(specs) };
  return scriptedCase({ apiVersion: kind.apiVersion, kind: kind.kind, metadata: { name }, spec }, actions);
}

const run = (...names: string[]): Action => ({ verb: 'run', names });
const exit = (name: string, code: number): Action => ({ verb: 'exit', name, code });
const killed = [run('worker-0'), exit('worker-0', 137)];

/** Sequences of actions that random choice seldom produces. */
export const rareCases = (): Case[] => [
  scripted('rare-1', TFJob, { Chief: [1, 'ExitCode'], PS: [1, 'Never'] }, [
    run('chief-0', 'ps-0'),
    exit('chief-0', 137),
    exit('ps-0', 1),
  ]),
  scripted('rare-2', JAXJob, { Worker: [1, 'ExitCode'] }, [...killed, ...killed], { backoffLimit: 1 }),
  scripted('rare-3', JAXJob, { Worker: [1, 'ExitCode'] }, [
    ...killed,
    { verb: 'suspend' },
    { verb: 'resume' },
  ]),
  scripted('rare-4', JAXJob, { Worker: [2, 'Never'] }, [
    run('worker-0', 'worker-1'),
    exit('worker-0', 0),
    { verb: 'scale', replicas: 1 },
  ]),
  scripted('rare-5', TFJob, { PS: [1, 'OnFailure'], Worker: [1, 'OnFailure'] }, [
    run('ps-0', 'worker-0'),
    { verb: 'drain', name: 'ps-0', code: 143 },
  ]),
];

export const INJECTED_FLAGS = [
  '--pytorch-init-container-image=injected',
  '--job-default=failure-rules=[{ action: Fail, exitCodes: [137] }]',
];

/** Those flags change a field of the first one's worker, the outcome of the second, and nothing of the third. */
export const injectedCases = (): Case[] => [
  scripted('image-1', PyTorchJob, { Master: [1, 'Never'], Worker: [1, 'Never'] }, []),
  scripted('outcome-1', JAXJob, { Worker: [1, 'ExitCode'] }, killed),
  scripted('untouched-1', JAXJob, { Worker: [1, 'Never'] }, killed),
];
