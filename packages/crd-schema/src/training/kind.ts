import type { PodTemplateSpec } from '@muster/kubernetes-api/core/v1';
import type * as z from 'zod';
import { changeAt, type OpenApiSchema } from '../schema/open-api-schema.ts';
import type { PrinterColumn, ResourceDefinition } from '../schema/resource-definition.ts';
import type { Rule } from '../validation/rule.ts';
import type { ReplicaLayout } from './layout.ts';
import { containerRules, containersAt } from './rules/containers.ts';
import { nameRules } from './rules/names.ts';
import { replicaMapRules } from './rules/replica-map.ts';
import { runPolicyRules } from './rules/run-policy.ts';
import { MAX_CONTAINERS, type JobSpec, type RestartPolicy } from './spec.ts';
import { jobStatus } from './status.ts';

/** The replicas of one type, with every default filled in. */
export interface ReplicaGroup {
  readonly type: string;
  readonly replicas: number;
  readonly restartPolicy: RestartPolicy;
  readonly template: PodTemplateSpec;
}

export interface TrainingKind<Spec extends JobSpec = JobSpec, Type extends string = string>
  extends ResourceDefinition<Spec>, ReplicaLayout<Type> {
  readonly apiVersion: 'kubeflow.org/v1';
  readonly port: { readonly name: string; readonly number: number };
  readonly defaultRestartPolicy: RestartPolicy;
  /** The value of the `framework` label on metrics. */
  readonly framework: string;
  /** Whether `kubectl scale` and autoscalers can set the number of workers. */
  readonly scalable: boolean;
  /** Fills in the kind's own fields, without changing `spec`. */
  defaults?(spec: Spec, groups: readonly ReplicaGroup[]): Spec;
  warnings?(spec: Partial<Spec>): string[];
}

type Essential = 'kind' | 'description' | 'mainContainer' | 'port' | 'defaultRestartPolicy' | 'framework';
type Optional =
  | 'plural'
  | 'scalable'
  | 'anyReplicaType'
  | 'defaultReplicas'
  | 'hasServices'
  | 'columns'
  | 'defaults'
  | 'warnings'
  | 'adjustSchema';

export interface TrainingKindOptions<Spec extends JobSpec, Type extends string>
  extends Pick<TrainingKind, Essential>, Partial<Pick<TrainingKind<NoInfer<Spec>>, Optional>> {
  /** An object with `runPolicy`, a field made by `replicaSpecs`, and the kind's own fields. */
  readonly spec: z.ZodType<Spec>;
  readonly replicaField: keyof NoInfer<Spec> & string;
  readonly replicaTypes: readonly Type[];
  /** Default: all of `replicaTypes`. */
  readonly caseCorrected?: readonly NoInfer<Type>[];
  /** Rules beyond those that all kinds share. */
  readonly rules?: readonly Rule[];
}

export const STATE_COLUMN: PrinterColumn = {
  name: 'State',
  type: 'string',
  jsonPath: '.status.conditions[-1:].type',
};
export const AGE_COLUMN: PrinterColumn = {
  name: 'Age',
  type: 'date',
  jsonPath: '.metadata.creationTimestamp',
};

/** Makes a kind that `applyDefaults`, `validateJob` and `crdFor` take like the built-in ones. */
export function defineTrainingKind<Spec extends JobSpec, const Type extends string>(
  options: TrainingKindOptions<Spec, Type>,
): TrainingKind<Spec, Type> {
  const { replicaField, replicaTypes, scalable = false } = options;
  const singular = options.kind.toLowerCase();
  const layout: ReplicaLayout<Type> = {
    replicaField,
    replicaTypes,
    anyReplicaType: options.anyReplicaType ?? false,
    caseCorrected: options.caseCorrected ?? replicaTypes,
    defaultReplicas: options.defaultReplicas ?? {},
    mainContainer: options.mainContainer,
    hasServices: options.hasServices ?? true,
  };
  const adjustSchema = (schema: OpenApiSchema) => {
    const bounded = changeAt(schema, containersAt(layout), (list) => ({ ...list, maxItems: MAX_CONTAINERS }));
    return options.adjustSchema?.(bounded) ?? bounded;
  };
  return {
    ...options,
    ...layout,
    apiVersion: 'kubeflow.org/v1',
    singular,
    plural: options.plural ?? `${singular}s`,
    namespaced: true,
    status: jobStatus,
    columns: options.columns ?? [STATE_COLUMN, AGE_COLUMN],
    scalable,
    scale: scalable
      ? {
          specReplicasPath: `.spec.${replicaField}.Worker.replicas`,
          statusReplicasPath: '.status.replicaStatuses.Worker.active',
          labelSelectorPath: '.status.replicaStatuses.Worker.selector',
        }
      : undefined,
    rules: [
      ...nameRules(layout),
      ...replicaMapRules(layout),
      ...containerRules(layout),
      ...runPolicyRules(),
      ...(options.rules ?? []),
    ],
    adjustSchema,
  };
}
