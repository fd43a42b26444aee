import type { Unreadable } from '@muster/command-line/page';
import type { VNode } from 'preact';

export function Unseen({ unseen }: { unseen: readonly Unreadable[] }): VNode | null {
  const things = [...new Set(unseen.map(({ what, why }) => `${what} (${why})`))];
  if (things.length === 0) return null;
  return (
    <p class="notice">
      <strong>Could not see:</strong> {things.join('; ')}.
    </p>
  );
}

/** What the figures above leave out. */
export function Notes({ notes }: { notes: readonly (string | false)[] }): VNode {
  return <ul class="notes">{notes.map((note) => note && <li key={note}>{note}</li>)}</ul>;
}
