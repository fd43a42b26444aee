import { type FleetItem, type FleetReport, plural, type UsageReport } from '@muster/command-line/page';
import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { count, hours, percent } from '../format.ts';
import { Facts } from '../parts/facts.tsx';
import { Notes, Unseen } from '../parts/notes.tsx';
import { NotLoaded, Placeholder } from '../parts/placeholder.tsx';
import { Staleness } from '../parts/staleness.tsx';
import type { Choices } from '../route.ts';
import type { Polled } from '../use-reply.ts';
import type { Choose } from '../use-route.ts';
import { filterFleet, needsAttention } from './filter.ts';
import { FleetTable } from './fleet-table.tsx';

/** Drawing thousands of rows again on every change would make typing slow. */
const PAGE_SIZE = 100;

interface Props {
  readonly fleet: Polled<FleetReport>;
  readonly usage: UsageReport | undefined;
  readonly choices: Choices;
  readonly choose: Choose;
}

export function FleetView({ fleet: { data, failure }, usage, choices, choose }: Props): VNode {
  const matching = useMemo(() => filterFleet(data?.items ?? [], choices), [data, choices]);
  if (!data) return <NotLoaded failure={failure} />;
  const { items, unseen, namespace, uncheckedForHangs } = data;
  const pages = Math.ceil(matching.length / PAGE_SIZE);
  const page = Math.max(1, Math.min(Math.floor(Number(choices.page)) || 1, pages));
  const rows = matching.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
  const turn = (to: number) => () => choose({ page: `${Math.max(1, Math.min(to, pages))}` });
  return (
    <>
      <h1 class="for-readers">Fleet</h1>
      <Staleness failure={failure} />
      <Unseen unseen={unseen} />
      {items.length === 0 ? (
        <Placeholder
          title={`No jobs or shuffle services in ${namespace ? `namespace ${namespace}` : 'any namespace'}`}
        >
          One will appear here as soon as it is created.
          {namespace && (
            <>
              {' '}
              For every namespace, run <code>kubectl muster ui -A</code>.
            </>
          )}
        </Placeholder>
      ) : (
        <>
          <Totals items={items} usage={usage} namespace={choices.namespace} />
          <section class="card flush" aria-label="Jobs and shuffle services">
            <div class="toolbar">
              <Filters
                items={items}
                choices={choices}
                choose={(changes) => choose({ ...changes, page: undefined })}
              />
              <span class="pager">
                <span role="status">
                  {pages > 1 &&
                    `${count((page - 1) * PAGE_SIZE + 1)}–${count((page - 1) * PAGE_SIZE + rows.length)} of `}
                  {count(matching.length)}
                  {pages <= 1 && ` of ${count(items.length)}`}
                </span>
                {pages > 1 && (
                  <>
                    <button aria-disabled={page === 1} onClick={turn(page - 1)}>
                      Previous
                    </button>
                    <button aria-disabled={page === pages} onClick={turn(page + 1)}>
                      Next
                    </button>
                  </>
                )}
              </span>
            </div>
            {rows.length > 0 ? (
              <FleetTable items={rows} usage={usage} />
            ) : (
              <Placeholder
                title={choices.attention && !choices.q ? 'Nothing needs attention' : 'Nothing matches'}
              >
                <a href="#/">Clear the filters</a>
              </Placeholder>
            )}
          </section>
          <Notes
            notes={[
              ...(usage?.notes.slice(0, 2) ?? []),
              uncheckedForHangs > 0 &&
                `A hang would go unnoticed here in ${plural(uncheckedForHangs, 'running job')} with no muster/stall-timeout. A job's own page reads its logs.`,
            ]}
          />
        </>
      )}
    </>
  );
}

interface Listed {
  readonly items: readonly FleetItem[];
}

function Totals({
  items: all,
  usage,
  namespace,
}: Listed & Pick<Props, 'usage'> & { namespace: string | undefined }): VNode {
  const items = filterFleet(all, { namespace });
  const needy = items.filter(needsAttention);
  const held = (some: readonly FleetItem[]): string =>
    count(some.reduce((sum, item) => sum + item.heldAccelerators, 0));
  const time = (namespace ? usage?.namespaces.find((each) => each.namespace === namespace) : usage?.total)
    ?.acceleratorSeconds;
  return (
    <Facts
      layout="tiles"
      facts={{
        'Need attention': (
          <>
            <b class={needy.length > 0 ? 'alarm' : ''}>{count(needy.length)}</b> of {count(items.length)} jobs
            and shuffle services
          </>
        ),
        'Accelerators held': (
          <>
            <b>{held(items)}</b> {needy.length > 0 && `${held(needy)} by jobs that need attention`}
          </>
        ),
        'Accelerator-hours lost': (
          <>
            <b>{time ? hours(time.lost) : '–'}</b>{' '}
            {time && `of ${hours(time.starting + time.running + time.lost)} held`}
          </>
        ),
        'Accelerator time running': (
          <>
            <b>{percent(time?.runningShare)}</b>{' '}
            {time?.runningShare !== undefined && 'the rest is starting or lost'}
          </>
        ),
      }}
    />
  );
}

function Filters({ items, choices, choose }: Listed & Pick<Props, 'choices' | 'choose'>): VNode {
  const { q = '', namespace = '', attention } = choices;
  const namespaces = [...new Set([namespace, ...items.map((item) => item.namespace ?? '')])]
    .filter(Boolean)
    .sort();
  return (
    <>
      <input
        type="search"
        aria-label="Filter"
        placeholder="Filter by name, kind, cause or error"
        value={q}
        onInput={(event) => choose({ q: event.currentTarget.value })}
      />
      <select
        aria-label="Namespace"
        value={namespace}
        onChange={(event) => choose({ namespace: event.currentTarget.value })}
      >
        <option value="">All namespaces</option>
        {namespaces.map((name) => (
          <option key={name} value={name}>
            {name}
          </option>
        ))}
      </select>
      <label>
        <input
          type="checkbox"
          checked={Boolean(attention)}
          onChange={(event) => choose({ attention: event.currentTarget.checked ? 'true' : undefined })}
        />
        Needs attention
      </label>
    </>
  );
}
