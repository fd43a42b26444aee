import { formatFieldErrors, validateRuntime, validateTrainJob } from '@muster/crd-schema';
import type { Finding } from '../finding.ts';
import type { Facts } from '../job/facts.ts';
import { quoted, sentence } from '../text.ts';
import { runtimeTitleOf } from './runtime.ts';

export function invalidTrainJob({ trainJob, kubectlArgs }: Facts): Finding | undefined {
  if (!trainJob) return undefined;
  const { object, runtime } = trainJob;
  const options = { stored: true, acceptNewerFields: true };
  const ofRuntime = runtime ? validateRuntime(runtime, options).errors : [];
  const [whose, errors, remedy] =
    ofRuntime.length > 0
      ? [
          `Its runtime, ${runtimeTitleOf(object)},`,
          ofRuntime,
          `Correct the runtime. A job keeps the runtime that it first had, so then: kubectl muster rerun ${kubectlArgs}`,
        ]
      : [
          'Its spec',
          validateTrainJob(object, { ...options, runtime }).errors,
          'Correct the manifest, check it with kubectl muster validate --served -f, and create the job again.',
        ];
  if (errors.length === 0) return undefined;
  const summary = sentence(quoted(`${whose} is invalid: ${formatFieldErrors(errors)}`));
  return { cause: 'InvalidSpec', summary, evidence: [], next: [remedy] };
}
