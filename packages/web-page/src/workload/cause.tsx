import type { Diagnosis } from '@muster/command-line/page';
import type { VNode } from 'preact';
import { toneOf } from '../parts/badge.tsx';
import { ErrorText } from '../parts/error-text.tsx';

export function Cause({ why, error }: { why: Diagnosis; error: Diagnosis['error'] }): VNode {
  const { summary, evidence, next } = why;
  return (
    <section class={`card verdict ${toneOf(why)}`} aria-label="Cause">
      <p class="summary">{summary}</p>
      {error && <ErrorText error={error} />}
      {next.length > 0 && (
        <>
          <h2>What to do</h2>
          <ul>
            {next.map((line) => (
              <Advice line={line} />
            ))}
          </ul>
        </>
      )}
      {evidence.length > 0 && (
        <>
          <h2>Evidence</h2>
          <ul class="muted">
            {evidence.map((line) => (
              <li>{line}</li>
            ))}
          </ul>
        </>
      )}
    </section>
  );
}

/** Advice often ends with a command, which is set apart so that it is easy to copy. */
function Advice({ line }: { line: string }): VNode {
  const [, words = line, command] = /^(.*?: |)(kubectl .*)$/.exec(line) ?? [];
  return (
    <li>
      {words}
      {command && <code>{command}</code>}
    </li>
  );
}
