import type { ComponentChildren, VNode } from 'preact';

interface Props {
  /** `tiles` are large figures, `row` is a line of small ones, and `list` has one on each line. */
  readonly layout: 'tiles' | 'row' | 'list';
  /** By label. One with no value is left out. */
  readonly facts: Readonly<Record<string, ComponentChildren>>;
}

export function Facts({ layout, facts }: Props): VNode {
  return (
    <dl class={`facts ${layout}`}>
      {Object.entries(facts)
        .filter(([, value]) => value || value === 0)
        .map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
