import { UsageError } from '@muster/controller-runtime';
import { trainingFlags } from '@muster/training-job-controller';
import { TakeoverError } from '../error.ts';
import { type Deployment, isMusters } from './deployment.ts';
import { type Invocation, invocationOf } from './invocation.ts';

export const OLD_PROGRAMS = ['training-operator', 'rss-controller', 'rss-webhook'] as const;
export type OldProgram = (typeof OLD_PROGRAMS)[number];

/** `OldProgram` is a released type that programs may switch over, so mpi-operator is not added to it. */
export const GO_PROGRAMS = [...OLD_PROGRAMS, 'mpi-operator'] as const;
export type GoProgram = (typeof GO_PROGRAMS)[number];

export interface OldName {
  readonly program: OldProgram;
  readonly namespace: string;
  readonly name: string;
}

/** The Go programs' Deployments, where the search finds the wrong ones or none. */
export interface OldNames {
  readonly old?: readonly OldName[] | undefined;
  readonly mpiOperators?: readonly Omit<OldName, 'program'>[] | undefined;
}

export type GoName = Omit<OldName, 'program'> & { readonly program: GoProgram };

export const goNamesOf = ({ old = [], mpiOperators = [] }: OldNames): GoName[] => [
  ...old,
  ...mpiOperators.map(({ namespace, name }) => ({ program: 'mpi-operator' as const, namespace, name })),
];

/** A Deployment of one of the Go programs. */
export interface OldDeployment {
  readonly program: GoProgram;
  readonly deployment: Deployment;
  /** What a rollback scales it to. */
  readonly wanted: number;
}

/** The labels that each one's manifests or Helm charts give its pods. Any one of them identifies it. */
const POD_LABELS: Readonly<Record<GoProgram, Readonly<Record<string, string>>>> = {
  'training-operator': { 'control-plane': 'kubeflow-training-operator' },
  'rss-controller': { app: 'rss-controller' },
  'rss-webhook': { app: 'rss-webhook' },
  'mpi-operator': { app: 'mpi-operator', 'app.kubernetes.io/name': 'mpi-operator' },
};

/** Which Go program a Deployment runs, going by its pods' label or the name of an image. */
export function programOf({ metadata, spec }: Deployment): GoProgram | undefined {
  if (isMusters(metadata)) return undefined;
  const labels = spec?.template.metadata?.labels;
  const images = (spec?.template.spec?.containers ?? []).map(
    ({ image = '' }) => image.split('@')[0]?.split('/').at(-1)?.split(':')[0],
  );
  return GO_PROGRAMS.find(
    (program) =>
      Object.entries(POD_LABELS[program]).some(([key, value]) => labels?.[key] === value) ||
      images.includes(program),
  );
}

export const isNamed = ({ metadata }: Deployment, { namespace, name }: GoName): boolean =>
  metadata.namespace === namespace && metadata.name === name;

/** Finds the Go programs' Deployments. A program that is in `named` is not searched for. */
export function findOld(
  deployments: readonly Deployment[],
  named: readonly GoName[],
): Omit<OldDeployment, 'wanted'>[] {
  const given = named.map((each) => {
    const deployment = deployments.find((candidate) => isNamed(candidate, each));
    const where = `Deployment ${each.namespace}/${each.name}`;
    if (!deployment) throw new TakeoverError(`--old names ${where}, which does not exist`);
    if (isMusters(deployment.metadata)) throw new TakeoverError(`--old names ${where}, which is Muster's`);
    return { program: each.program, deployment };
  });
  const found = deployments.flatMap((deployment) => {
    const program = programOf(deployment);
    const isReplaced = named.some((each) => each.program === program || isNamed(deployment, each));
    return program && !isReplaced ? [{ program, deployment }] : [];
  });
  return [...given, ...found];
}

/** Reads `PROGRAM=NAMESPACE/NAME`, for any program but mpi-operator. */
export const parseOldName = (text: string): OldName => parseName(text, OLD_PROGRAMS);

/** Reads any number of `PROGRAM=NAMESPACE/NAME` into the options of `planTakeover`. */
export function parseOldNames(texts: readonly string[]): OldNames {
  const names = texts.map((text) => parseName(text, GO_PROGRAMS));
  return {
    old: names.filter((each): each is OldName => each.program !== 'mpi-operator'),
    mpiOperators: names.filter(({ program }) => program === 'mpi-operator'),
  };
}

function parseName<Program extends GoProgram>(
  text: string,
  programs: readonly Program[],
): GoName & { readonly program: Program } {
  const [, word, namespace, name] = /^([^=]+)=([^/]+)\/([^/]+)$/.exec(text) ?? [];
  const program = programs.find((each) => each === word);
  if (program && namespace && name) return { program, namespace, name };
  throw new TakeoverError(
    `--old must be PROGRAM=NAMESPACE/NAME, where PROGRAM is one of ${programs.join(', ')}; not '${text}'`,
  );
}

/**
 * Muster accepts every flag of the Go operator, so Muster's parser can read them. It gives an error for a wrapper
 * script.
 */
export function trainingInvocation(deployment: Deployment): Invocation<typeof trainingFlags> | UsageError {
  try {
    return invocationOf(deployment, 'training-operator', trainingFlags);
  } catch (error) {
    if (error instanceof UsageError) return error;
    throw error;
  }
}
