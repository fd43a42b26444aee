import { JAXJob, PyTorchJob, type RunPolicy, TFJob, type TrainingKind } from '@muster/crd-schema';
import { Dice } from '../compare/dice.fixture.ts';
import type { Case } from './case.fixture.ts';
import type { Move } from './moves.fixture.ts';

type Roles = Record<string, readonly [replicas: number, restartPolicy: string]>;

/** The moves name pods without the job's name. */
function scripted(
  name: string,
  kind: TrainingKind,
  roles: Roles,
  moves: Move[],
  runPolicy?: RunPolicy,
): Case {
  const template = { spec: { containers: [{ name: kind.mainContainer, image: 'train' }] } };
  const specs = Object.entries(roles).map(
    ([type, [replicas, restartPolicy]]) => [type, { replicas, restartPolicy, template }] as const,
  );
  const spec = { runPolicy, [kind.replicaField]: Object.fromEntries(specs) };
  const script = moves.map((move) => {
    if ('names' in move) return { ...move, names: move.names.map((pod) => `${name}-${pod}`) };
    return 'name' in move ? { ...move, name: `${name}-${move.name}` } : move;
  });
  const manifest = { apiVersion: kind.apiVersion, kind: kind.kind, metadata: { name }, spec };
  return { manifest, dice: new Dice(name), script, moves: [{ verb: 'submit' }], ours: {}, theirs: {} };
}

const run = (...names: string[]): Move => ({ verb: 'run', names });
const exit = (name: string, code: number): Move => ({ verb: 'exit', name, code });
const killed = [run('worker-0'), exit('worker-0', 137)];

/** Histories that the dice seldom reach. */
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

export const PLANTED_FLAGS = [
  '--pytorch-init-container-image=planted',
  '--job-default=failure-rules=[{ action: Fail, exitCodes: [137] }]',
];

/** Those flags change a field of the first one's worker, the course of the second, and nothing of the third. */
export const plantedCases = (): Case[] => [
  scripted('image-1', PyTorchJob, { Master: [1, 'Never'], Worker: [1, 'Never'] }, []),
  scripted('course-1', JAXJob, { Worker: [1, 'ExitCode'] }, killed),
  scripted('untouched-1', JAXJob, { Worker: [1, 'Never'] }, killed),
];
