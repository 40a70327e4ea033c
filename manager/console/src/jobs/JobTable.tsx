// The list of jobs. Only the rows in view exist, and the whole table is one stop for the Tab key.
import { functionalUpdate, getCoreRowModel, useReactTable, type Row } from "@tanstack/react-table";
import { useVirtualizer } from "@tanstack/react-virtual";
import { ChevronDown, ChevronRight } from "lucide-react";
import { memo, useMemo, useRef, useState, type KeyboardEvent } from "react";
import { useLocation, useSearchParams } from "wouter";
import { pathOf, type Job } from "../api/jobList";
import { Cells, HeaderCell } from "../components/Table";
import { count } from "../format";
import { COLUMNS } from "./columns";
import { isGroup, type Group, type Line, type Order } from "./listing";
import { useVisibleColumns } from "./useVisibleColumns";

// As in screens.css.
const ROW_HEIGHT = 40;

const STEPS = new Map(
  Object.entries({
    ArrowDown: 1,
    j: 1,
    ArrowUp: -1,
    k: -1,
    PageDown: 15,
    PageUp: -15,
    End: Infinity,
    Home: -Infinity,
  }),
);

interface Props {
  lines: Line[];
  /** All that match, also those of closed groups. */
  jobs: Job[];
  hasNamespaces: boolean;
  order: Order;
  onOrder: (order: Order) => void;
  selected: ReadonlySet<string>;
  onSelect: (keys: ReadonlySet<string>) => void;
}

const jobsOf = (line: Line) => (isGroup(line) ? line.jobs : [line]);

function GroupHeading({ group, span, onOpen }: { group: Group; span: number; onOpen: () => void }) {
  return (
    <td colSpan={span}>
      <button tabIndex={-1} aria-expanded={group.isOpen} onClick={onOpen}>
        {group.isOpen ? <ChevronDown size={16} /> : <ChevronRight size={16} />}
        <b>{group.name || "None"}</b>
        <span className="muted">
          {count(group.jobs.length, "job")}
          {group.gpus > 0 && ` · ${count(group.gpus, "GPU")}`}
        </span>
      </button>
    </td>
  );
}

// Scrolling makes new row objects for the same jobs, and those need not be drawn again.
const JobCells = memo(
  ({ row }: { row: Row<Job>; columns: number }) => <Cells row={row} />,
  (before, after) => before.row.original === after.row.original && before.columns === after.columns,
);

function useOpen() {
  const [, navigate] = useLocation();
  const [params, setParams] = useSearchParams();
  return (line: Line) => {
    if (!isGroup(line)) return navigate(pathOf(line));
    const next = new URLSearchParams(params);
    if (line.isOpen) next.delete("open", line.name);
    else next.append("open", line.name);
    setParams(next, { replace: true });
  };
}

export function JobTable({
  lines,
  jobs,
  hasNamespaces,
  order,
  onOrder,
  selected,
  onSelect,
}: Props) {
  const scroller = useRef<HTMLDivElement>(null);
  const open = useOpen();
  // By key, so that it stays on its job when others come and go.
  const [cursorKey, setCursorKey] = useState("");
  const cursor = useMemo(
    () =>
      Math.max(
        0,
        lines.findIndex((line) => line.key === cursorKey),
      ),
    [lines, cursorKey],
  );
  const virtualizer = useVirtualizer({
    count: lines.length,
    getScrollElement: () => scroller.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 8,
    useFlushSync: false,
    // The header lies over the first row's place.
    scrollPaddingEnd: ROW_HEIGHT,
  });
  const items = virtualizer.getVirtualItems();
  const first = items[0]?.index ?? 0;
  const inView = useMemo(
    () => lines.slice(first, first + items.length),
    [lines, first, items.length],
  );
  const table = useReactTable({
    data: useMemo(() => inView.filter((line): line is Job => !isGroup(line)), [inView]),
    columns: COLUMNS,
    getRowId: (job) => job.key,
    getCoreRowModel: getCoreRowModel(),
    manualSorting: true,
    enableSortingRemoval: false,
    enableMultiSort: false,
    autoResetPageIndex: false,
    state: { sorting: [order], columnVisibility: useVisibleColumns(hasNamespaces) },
    onSortingChange: (update) => onOrder(functionalUpdate(update, [order])[0] ?? order),
  });

  const hasAll = (some: Job[]) => some.every((job) => selected.has(job.key));
  const toggle = (some: Job[]) => {
    const next = new Set(selected);
    const removes = hasAll(some);
    for (const job of some) next[removes ? "delete" : "add"](job.key);
    onSelect(next);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.target !== event.currentTarget || event.ctrlKey || event.metaKey || event.altKey)
      return;
    const step = STEPS.get(event.key);
    if (step) {
      const index = Math.min(lines.length - 1, Math.max(0, cursor + step));
      setCursorKey(lines[index]!.key);
      virtualizer.scrollToIndex(index);
    } else if (event.key === " " || event.key === "x") toggle(jobsOf(lines[cursor]!));
    else if (event.key === "Enter") open(lines[cursor]!);
    else if (event.key === "Escape") onSelect(new Set());
    else return;
    event.preventDefault();
  };

  const headers = table.getHeaderGroups()[0]!.headers;
  return (
    <div className="job-scroll" ref={scroller}>
      <table
        className="jobs"
        role="grid"
        aria-label="Jobs"
        aria-multiselectable
        aria-rowcount={lines.length + 1}
        aria-activedescendant={`line-${cursor}`}
        tabIndex={0}
        onKeyDown={onKeyDown}
      >
        <thead>
          <tr>
            <th className="column-select">
              <input
                type="checkbox"
                aria-label="Select all"
                checked={hasAll(jobs)}
                onChange={() => toggle(jobs)}
              />
            </th>
            {headers.map((header) => (
              <HeaderCell key={header.id} header={header} />
            ))}
          </tr>
        </thead>
        <tbody>
          <tr aria-hidden style={{ height: first * ROW_HEIGHT }} />
          {inView.map((line, offset) => {
            const index = first + offset;
            const isSelected = hasAll(jobsOf(line));
            return (
              <tr
                key={line.key}
                id={`line-${index}`}
                className={isGroup(line) ? "line group" : "line"}
                data-cursor={index === cursor || undefined}
                aria-rowindex={index + 2}
                aria-selected={isSelected}
                onClick={() => setCursorKey(line.key)}
              >
                <td className="column-select">
                  <input
                    type="checkbox"
                    tabIndex={-1}
                    aria-label={`Select ${isGroup(line) ? line.name : line.job}`}
                    checked={isSelected}
                    onChange={() => toggle(jobsOf(line))}
                  />
                </td>
                {isGroup(line) ? (
                  <GroupHeading group={line} span={headers.length} onOpen={() => open(line)} />
                ) : (
                  <JobCells row={table.getRow(line.key)} columns={headers.length} />
                )}
              </tr>
            );
          })}
          <tr aria-hidden style={{ height: (lines.length - first - inView.length) * ROW_HEIGHT }} />
        </tbody>
      </table>
    </div>
  );
}
