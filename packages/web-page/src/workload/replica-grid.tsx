import type { ReplicaReply } from '@muster/command-line/page';
import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { move, rowsOf } from './grid-layout.ts';
import { describeReplica, nameOf, toneOfState } from './replica.ts';

/** Up to this many replicas, each cell is large and shows its index. */
const MAX_NUMBERED = 64;
const COLUMN_COUNTS = [50, 40, 25, 20, 10, 5];
/** In pixels, as in replicas.css. */
const WIDTHS = { padding: 8, small: 20, numbered: 50 };
/** The row labels grow with the longest replica type, such as `dataset-initializer`, between these limits. */
const LABEL = { least: 84, most: 160, perCharacter: 6.5 };

interface Props {
  readonly replicas: readonly ReplicaReply[];
  readonly chosen: string | undefined;
  onChoose(replica: string): void;
}

/** One tab stop. The arrow keys move a cursor, and only Enter reads a log, so that holding a key reads none. */
export function ReplicaGrid({ replicas, chosen, onChoose }: Props): VNode {
  const grid = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  const [cursorName, setCursor] = useState(chosen);
  const [hovered, setHovered] = useState<string>();
  useLayoutEffect(() => {
    const measure = (): void => setWidth(grid.current?.clientWidth ?? 0);
    measure();
    addEventListener('resize', measure);
    return () => removeEventListener('resize', measure);
  }, []);
  useEffect(() => setCursor(chosen), [chosen]);

  const size = replicas.length <= MAX_NUMBERED ? 'numbered' : 'small';
  const longestType = useMemo(
    () => replicas.reduce((most, { type }) => Math.max(most, type.length), 0),
    [replicas],
  );
  const label = Math.min(Math.max(LABEL.least, longestType * LABEL.perCharacter), LABEL.most);
  const columns = COLUMN_COUNTS.find((each) => WIDTHS.padding + label + each * WIDTHS[size] <= width) ?? 4;
  const rows = useMemo(() => rowsOf(replicas, columns), [replicas, columns]);
  // A long grid scrolls by itself. `scrollIntoView` would move the whole page too.
  useEffect(() => {
    const [box, cell] = [grid.current, document.getElementById(chosen ?? '')];
    if (!box || !cell) return;
    const below = cell.offsetTop - box.scrollTop;
    if (below < 0 || below + cell.offsetHeight > box.clientHeight)
      box.scrollTop = cell.offsetTop - box.clientHeight / 2;
  }, [chosen, columns]);
  const named = (name: string | undefined): ReplicaReply | undefined =>
    replicas.find((each) => nameOf(each) === name);
  const cursor = named(cursorName) ?? replicas[0];
  const described = named(hovered) ?? cursor;

  function onKeyDown(event: KeyboardEvent): void {
    if (!cursor || event.altKey || event.metaKey) return;
    const next = move(rows, cursor, event.key, event.ctrlKey);
    if (next) {
      setCursor(nameOf(next));
      setHovered(undefined);
      document.getElementById(nameOf(next))?.scrollIntoView({ block: 'nearest' });
    } else if (event.key === 'Enter' || event.key === ' ') onChoose(nameOf(cursor));
    else return;
    event.preventDefault();
  }
  const cellOf = ({ target }: Event): string | undefined => (target as Element).closest('.cell')?.id;
  function onClick(event: Event): void {
    const name = cellOf(event);
    if (!name) return;
    setCursor(name);
    onChoose(name);
  }

  return (
    <>
      <div
        ref={grid}
        class={`grid ${size}`}
        style={{ '--columns': columns, '--label': `${label}px` }}
        role="grid"
        aria-label="Replicas"
        aria-activedescendant={cursor && nameOf(cursor)}
        tabIndex={0}
        onKeyDown={onKeyDown}
        onClick={onClick}
        onMouseOver={(event) => setHovered(cellOf(event))}
        onMouseLeave={() => setHovered(undefined)}
      >
        {rows.map((row) => (
          <Row
            row={row}
            isNumbered={size === 'numbered'}
            chosen={row.find((each) => nameOf(each) === chosen)}
            cursor={row.find((each) => each === cursor)}
          />
        ))}
      </div>
      <p class="caption">
        <span>{described && describeReplica(described)}</span>
        <span class="muted wide-only">
          Click a replica, or use the arrow keys and Enter, to read its log.
        </span>
      </p>
    </>
  );
}

interface RowProps {
  readonly row: readonly ReplicaReply[];
  readonly isNumbered: boolean;
  readonly chosen: ReplicaReply | undefined;
  readonly cursor: ReplicaReply | undefined;
}

/** A job can have 20,000 replicas, so a row is drawn again only if something in it has changed. */
function Row({ row, isNumbered, chosen, cursor }: RowProps): VNode {
  return useMemo(
    () => (
      <div role="row">
        <span role="rowheader">{isNumbered ? row[0]?.type : row[0] && nameOf(row[0])}</span>
        {row.map((replica) => (
          <span
            id={nameOf(replica)}
            class={`cell ${toneOfState(replica.state)} ${replica === cursor ? 'cursor' : ''}`}
            role="gridcell"
            aria-label={describeReplica(replica)}
            aria-selected={replica === chosen}
          >
            {isNumbered && replica.index}
          </span>
        ))}
      </div>
    ),
    [row, isNumbered, chosen, cursor],
  );
}
