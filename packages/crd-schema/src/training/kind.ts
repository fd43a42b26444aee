import type { PodTemplateSpec } from '@muster/kubernetes-api/core/v1';
import type * as z from 'zod';
import { changeAt, type OpenApiSchema } from '../schema/open-api-schema.ts';
import type { PrinterColumn, ResourceDefinition } from '../schema/resource-definition.ts';
import { quote } from '../validation/json.ts';
import type { Rule } from '../validation/rule.ts';
import type { ReplicaLayout } from './layout.ts';
import { containerRules, containersAt } from './rules/containers.ts';
import { nameRules } from './rules/names.ts';
import { replicaMapRules } from './rules/replica-map.ts';
import { runPolicyRules } from './rules/run-policy.ts';
import { MAX_CONTAINERS, type JobSpec, type RestartPolicy } from './spec.ts';
import { jobStatus } from './status.ts';

/** The API group and version of the built-in kinds. */
export const KUBEFLOW_V1 = 'kubeflow.org/v1';

// The API server takes a CRD only if its group is a DNS name with a dot, and its version a DNS-1035 label.
const GROUP_VERSION =
  /^[a-z0-9]+(-+[a-z0-9]+)*(\.[a-z0-9]+(-+[a-z0-9]+)*)+\/[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/;

/** The replicas of one type, with every default filled in. */
export interface ReplicaGroup {
  readonly type: string;
  readonly replicas: number;
  readonly restartPolicy: RestartPolicy;
  readonly template: PodTemplateSpec;
}

export interface TrainingKind<
  Spec extends JobSpec = JobSpec,
  Type extends string = string,
  ApiVersion extends string = string,
>
  extends ResourceDefinition<Spec>, ReplicaLayout<Type> {
  /** `group/version`. */
  readonly apiVersion: ApiVersion;
  readonly port: { readonly name: string; readonly number: number };
  readonly defaultRestartPolicy: RestartPolicy;
  /** The exceptions to `defaultRestartPolicy`, by replica type. */
  readonly defaultRestartPolicies?: Readonly<Record<string, RestartPolicy>>;
  /** The limit for a job that sets none, and has no administrator's default. By default there is no limit. */
  readonly defaultBackoffLimit?: number;
  /** The value of `runPolicy.managedBy` that means this operator, if it is not `MANAGED_BY_OPERATOR`. */
  readonly managedBy?: string;
  /** The `operator-name` label on its pods, if that is not its controller's name. */
  readonly operatorName?: string;
  /** The stored kind has no `runPolicy`, so a job sets those fields by the annotations in `RunPolicyDefault`. */
  readonly takesRunPolicyAnnotations?: boolean;
  /** The value of the `framework` label on metrics. */
  readonly framework: string;
  /** Whether `kubectl scale` and autoscalers can set the number of workers. */
  readonly scalable: boolean;
  /** By replica type, the names of the volumes that the controller adds to its pods. A template may mount them. */
  readonly addedVolumes?: Readonly<Record<string, readonly string[]>>;
  /** Fills in the kind's own fields, without changing `spec`. */
  defaults?(spec: Spec, groups: readonly ReplicaGroup[]): Spec;
  warnings?(spec: Partial<Spec>): string[];
  /**
   * If the job is elastic, which means that it goes on while its workers come and go, the fewest replicas with which it
   * makes progress. `spec` has the kind's own defaults.
   */
  elasticMinimum?(spec: Spec): number | undefined;
}

export interface TrainingKindOptions<
  Spec extends JobSpec,
  Type extends string,
  ApiVersion extends string = typeof KUBEFLOW_V1,
>
  extends
    Pick<
      TrainingKind,
      'kind' | 'description' | 'mainContainer' | 'port' | 'defaultRestartPolicy' | 'framework'
    >,
    Partial<
      Pick<
        TrainingKind<NoInfer<Spec>>,
        | 'plural'
        | 'scalable'
        | 'anyReplicaType'
        | 'ignoresOtherTypes'
        | 'defaultRestartPolicies'
        | 'defaultBackoffLimit'
        | 'managedBy'
        | 'operatorName'
        | 'defaultReplicas'
        | 'hasServices'
        | 'addedVolumes'
        | 'columns'
        | 'defaults'
        | 'warnings'
        | 'elasticMinimum'
        | 'adjustSchema'
      >
    > {
  /** The API group and version, such as `ray.example.com/v1alpha1`. Default: `kubeflow.org/v1`. */
  readonly apiVersion?: ApiVersion;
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
export function defineTrainingKind<
  Spec extends JobSpec,
  const Type extends string,
  const ApiVersion extends string = typeof KUBEFLOW_V1,
>(options: TrainingKindOptions<Spec, Type, ApiVersion>): TrainingKind<Spec, Type, NoInfer<ApiVersion>> {
  const { apiVersion = KUBEFLOW_V1 as ApiVersion, replicaField, replicaTypes, scalable = false } = options;
  if (!GROUP_VERSION.test(apiVersion)) {
    throw new RangeError(
      `The apiVersion of ${options.kind} must be a lower-case API group with a dot in it, "/" and a version, ` +
        `such as ${KUBEFLOW_V1}, not ${quote(apiVersion)}`,
    );
  }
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
    apiVersion,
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
