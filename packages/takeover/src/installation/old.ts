import { UsageError } from '@muster/controller-runtime';
import { trainingFlags } from '@muster/training-job-controller';
import { TakeoverError } from '../error.ts';
import { type Deployment, isMusters } from './deployment.ts';
import { type Invocation, invocationOf } from './invocation.ts';

export const OLD_PROGRAMS = ['training-operator', 'rss-controller', 'rss-webhook'] as const;
export type OldProgram = (typeof OLD_PROGRAMS)[number];

export interface OldName {
  readonly program: OldProgram;
  readonly namespace: string;
  readonly name: string;
}

/** A Deployment of one of the Go programs. */
export interface OldDeployment {
  readonly program: OldProgram;
  readonly deployment: Deployment;
  /** What a rollback scales it to. */
  readonly wanted: number;
}

/** The label that each one's own manifests give its pods. */
const POD_LABELS: Readonly<Record<OldProgram, readonly [string, string]>> = {
  'training-operator': ['control-plane', 'kubeflow-training-operator'],
  'rss-controller': ['app', 'rss-controller'],
  'rss-webhook': ['app', 'rss-webhook'],
};

/** Which Go program a Deployment runs, going by its pods' label or the name of an image. */
export function programOf({ metadata, spec }: Deployment): OldProgram | undefined {
  if (isMusters(metadata)) return undefined;
  const labels = spec?.template.metadata?.labels;
  const images = (spec?.template.spec?.containers ?? []).map(
    ({ image = '' }) => image.split('@')[0]?.split('/').at(-1)?.split(':')[0],
  );
  return OLD_PROGRAMS.find((program) => {
    const [key, value] = POD_LABELS[program];
    return labels?.[key] === value || images.includes(program);
  });
}

export const isNamed = ({ metadata }: Deployment, { namespace, name }: OldName): boolean =>
  metadata.namespace === namespace && metadata.name === name;

/** Finds the Go programs' Deployments. A program that is in `named` is not searched for. */
export function findOld(
  deployments: readonly Deployment[],
  named: readonly OldName[],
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

/** Reads `PROGRAM=NAMESPACE/NAME`. */
export function parseOldName(text: string): OldName {
  const [, word, namespace, name] = /^([^=]+)=([^/]+)\/([^/]+)$/.exec(text) ?? [];
  const program = OLD_PROGRAMS.find((each) => each === word);
  if (program && namespace && name) return { program, namespace, name };
  throw new TakeoverError(
    `--old must be PROGRAM=NAMESPACE/NAME, where PROGRAM is one of ${OLD_PROGRAMS.join(', ')}; not '${text}'`,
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
