// Advice for the init container that copies the restart wrapper into a pod. Its image is the operator's, not the job's.

import { TrainingAnnotation } from '@muster/crd-schema';
import { WRAPPER_NAME } from '@muster/training-job-controller';
import { lines } from '../text.ts';
import { describePod } from './commands.ts';
import type { AdviceSubject } from './subject.ts';
import { fieldsOf } from './trainjob.ts';

/** The record of a missed startup deadline has the kubelet's message, which names the image and no container. */
export function isOfWrapperImage({ container, detail = '', spec, job }: AdviceSubject): boolean {
  if (container !== undefined) return container === WRAPPER_NAME;
  const image = spec?.initContainers?.find(({ name }) => name === WRAPPER_NAME)?.image ?? '/restart-wrapper';
  return job?.policy.restartStrategy === 'in-place' && detail.includes(image);
}

export function forWrapperImage(subject: AdviceSubject): string[] {
  const { job } = subject;
  const strategy = `${TrainingAnnotation.restartStrategy}=recreate`;
  return lines(
    `That is Muster's own image for restarts in place. Have an administrator push it where the nodes can pull it, for their architecture, and name it in the operator's --restart-wrapper-image, or the chart's ${fieldsOf(job).chartSection}.restartWrapper.image.`,
    ...(job && !job.hasFailed
      ? [
          `To do without it: kubectl annotate ${job.kubectlArgs} --overwrite ${strategy}`,
          `Either change reaches only new pods, so after it: kubectl muster restart ${job.kubectlArgs}`,
        ]
      : []),
    ...describePod(subject),
  );
}
