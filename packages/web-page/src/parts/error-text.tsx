import type { JobReport } from '@muster/command-line/page';
import type { VNode } from 'preact';

export function ErrorText({ error }: { error: NonNullable<JobReport['error']> }): VNode {
  const { kind, text, pod, rank, file, line } = error;
  const place = [
    kind === 'LastLines' ? `The last lines of ${pod}` : pod,
    rank !== undefined && `rank ${rank}`,
    file && (line === undefined ? file : `${file}:${line}`),
    kind === 'PeerFailure' && "usually a consequence of another rank's failure",
  ];
  return (
    <figure class={kind === 'LastLines' ? 'error last-lines' : 'error'}>
      <pre>{text}</pre>
      <figcaption>{place.filter(Boolean).join(' · ')}</figcaption>
    </figure>
  );
}
