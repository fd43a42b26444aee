import { type Controller, defineController, warning } from '@muster/controller-runtime';
import { isTerminating } from '@muster/labels';
import { summarizeErrors } from '@muster/training-job-controller/engine';
import { type CachedRuntime, runtimeSources } from './sources.ts';

/** Trainer 2.2 and earlier put this on a runtime that had jobs. Nothing else would now remove it. */
const IN_USE_FINALIZER = 'trainer.kubeflow.org/resource-in-use';

/**
 * For each kind of runtime: reports an invalid one before any job fails for it, and removes Trainer's old finalizer. Give
 * the `namespace` of an operator that serves only one. It must not write to the runtimes that all namespaces share.
 */
export function runtimeControllers(namespace?: string): Controller<CachedRuntime>[] {
  return [...runtimeSources]
    .filter(([{ namespaced }]) => namespaced || !namespace)
    .map(([{ singular }, owners]) =>
      defineController({
        name: `${singular}-controller`,
        auxiliary: true,
        owners,
        watches: [],
        plan(cached) {
          const { errors, runtime } = cached;
          const { finalizers = [] } = runtime.metadata ?? {};
          const others = finalizers.filter((each) => each !== IN_USE_FINALIZER);
          const isReported = errors.length > 0 && !isTerminating(cached);
          return {
            patch:
              others.length < finalizers.length ? { value: { metadata: { finalizers: others } } } : undefined,
            events: isReported
              ? [
                  warning(
                    'FailedValidation',
                    `New jobs that use this runtime will fail: ${summarizeErrors(errors)}`,
                  ),
                ]
              : [],
          };
        },
      }),
    );
}
