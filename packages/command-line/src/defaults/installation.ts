import { UsageError } from '@muster/controller-runtime';
import { trainingKinds } from '@muster/crd-schema';
import type { Unreadable } from '@muster/diagnosis';
import type { Stored } from '@muster/kube-client';
import type { Deployment } from '@muster/kubernetes-api/apps/v1';
import { invocationOf } from '@muster/takeover';
import { parseJobDefaults, trainingFlags, watchedNamespace } from '@muster/training-job-controller';
import type { Context } from '../context.ts';
import { findOperators, OPERATORS } from '../operators.ts';

const PROGRAM = 'training-operator';

/** What one Deployment of the training operator says about defaults. */
export interface OperatorDefaults {
  /** The Deployment's `namespace/name`. */
  readonly deployment: string;
  /** The one namespace that it watches, if it does not watch all. */
  readonly namespace: string | undefined;
  readonly kinds: readonly string[];
  readonly readsNamespaces: boolean;
  readonly values: Readonly<Record<string, string>>;
  /** A bad `--job-default`, with which the operator does not start. */
  readonly problem: string | undefined;
}

export interface Installation {
  readonly operators: readonly OperatorDefaults[];
  readonly unseen: readonly Unreadable[];
}

export async function readInstallation(context: Context): Promise<Installation> {
  const { deployments, whyNone } = await findOperators(
    context,
    `${OPERATORS},app.kubernetes.io/component=${PROGRAM}`,
  );
  const read = deployments.map(operatorDefaultsOf);
  return {
    operators: read.filter((each) => 'values' in each),
    unseen: whyNone
      ? [{ what: "the installation's defaults", why: whyNone }]
      : read.filter((each) => 'why' in each),
  };
}

function operatorDefaultsOf(object: Stored<Deployment>): OperatorDefaults | Unreadable {
  const deployment = `${object.metadata.namespace}/${object.metadata.name}`;
  const invocation = orUsageError(() => invocationOf(object, PROGRAM, trainingFlags));
  if (invocation instanceof UsageError)
    return {
      what: `the defaults of ${deployment}`,
      why: `${invocation.message}; use the plugin of its version`,
    };
  const { flags, env } = invocation;
  const values = orUsageError(() => parseJobDefaults(flags['job-default']));
  return {
    deployment,
    namespace: watchedNamespace(flags, env),
    kinds: flags['enable-scheme'] ?? trainingKinds.map(({ kind }) => kind),
    readsNamespaces: flags['namespace-defaults'],
    ...(values instanceof UsageError
      ? { values: {}, problem: values.message }
      : { values, problem: undefined }),
  };
}

function orUsageError<T>(read: () => T): T | UsageError {
  try {
    return read();
  } catch (error) {
    if (error instanceof UsageError) return error;
    throw error;
  }
}
