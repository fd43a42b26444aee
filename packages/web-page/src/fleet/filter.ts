import type { FleetItem } from '@muster/command-line/page';
import type { Choices } from '../route.ts';

/** As in `why -A`, a job that failed long ago and holds nothing no longer asks for anyone. */
export const needsAttention = ({ attention }: FleetItem): boolean =>
  attention !== undefined && attention !== 'failed-earlier';

/** Every word of `q` must be somewhere in a row. */
export function filterFleet(
  items: readonly FleetItem[],
  { q = '', namespace, attention }: Choices,
): FleetItem[] {
  const words = q.toLowerCase().split(/\s+/);
  return items.filter((item) => {
    if ((namespace && item.namespace !== namespace) || (attention && !needsAttention(item))) return false;
    const text = [item.name, item.namespace, item.kind, item.state, item.cause, item.summary]
      .join(' ')
      .toLowerCase();
    return words.every((word) => text.includes(word));
  });
}
